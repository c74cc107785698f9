import insula
from insula import Segment, Session, memory, mount

persona = insula.Persona(
    "plugin-name",
    description="Keeps one page of notes.",
    prompts=[insula.Prompt("self", "You are {{name}}.\n\nYour notes:\n{{notes | None yet.}}")],
)


@persona.sessions
def sessions() -> list[Session]:
    return [Session("main", main=True, hard_rounds=16)]


@persona.prefix
async def prefix(worlds: list[insula.WorldPrompt]) -> list[Segment]:
    try:
        notes = await memory.read_text("notes.md")
    except insula.NotFound:
        notes = ""
    own = Segment("Self", await mount.render_prompt("self", name=mount.bot(), notes=notes), prompt="self")
    return [own, *(Segment(world.id, world.text) for world in worlds)]


@persona.tool(tags=["write"])
async def write_notes(text: str) -> str:
    """Replaces your notes, which you will see in later sessions.

    Args:
        text: The whole of the new notes.
    """
    await memory.write("notes.md", text)
    return "Written."
