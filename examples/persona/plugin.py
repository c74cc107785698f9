"""A small Persona. It keeps a diary in Memory, and writes an entry whenever its session has to make room."""

from dataclasses import dataclass
from typing import Annotated

import insula
from insula import Entry, Segment, Session, clock, memory, mind, moments, mount

DIARY = "diary.md"
# The newest part of the diary that the prefix shows.
SHOWN_CHARACTERS = 4000


@dataclass
class Settings:
    """
    Attributes:
        handoff_tokens: The size of the session at which it is summed up in the diary and begun again.
    """

    handoff_tokens: Annotated[int, insula.Field(minimum=1000)] = 50_000


persona = insula.Persona(
    "diarist",
    description="Keeps a diary, and starts each session from it.",
    settings=Settings,
    protected=[DIARY],
    prompts=[
        insula.Prompt(
            "self",
            "You are {{name}}. Note what is worth keeping with `write_diary`.\n\n"
            "Your diary:\n{{diary | It is empty so far.}}",
            description="Opens the system prompt.",
        ),
        insula.Prompt(
            "sum-up",
            "This session is about to end. In a few sentences, say what happened and what is still open.",
            description="Asks for the entry that ends a session.",
        ),
    ],
)


async def read_diary() -> str:
    try:
        return await memory.read_text(DIARY)
    except insula.NotFound:
        return ""


@persona.tool(tags=["write"])
async def write_diary(entry: str) -> str:
    """Adds an entry to your diary, which you will see in later sessions.

    Args:
        entry: What to remember.
    """
    today = clock.to_local(clock.now())
    await memory.write(DIARY, f"{await read_diary()}- {today:%Y-%m-%d %H:%M} {entry}\n")
    return "Written."


@persona.sessions
def sessions() -> list[Session]:
    return [Session("main", "Main", main=True, soft_rounds=12, hard_rounds=16), Session("summary", "Summing up")]


@persona.prefix
async def prefix(worlds: list[insula.WorldPrompt]) -> list[Segment]:
    diary = (await read_diary())[-SHOWN_CHARACTERS:]
    own = Segment("Self", await mount.render_prompt("self", name=mount.bot(), diary=diary), prompt="self")
    return [own, *(Segment(world.id, world.text) for world in worlds)]


@persona.on_moment
def watch_size(moment: moments.Moment) -> None:
    if isinstance(moment, moments.BatchEnded):
        size = mind.session("main")
        # A handoff cannot shrink the prefix and the tools, so they do not count.
        if (size.estimated_tokens or 0) - (size.fixed_tokens or 0) > persona.settings.handoff_tokens:
            mind.request_handoff()


@persona.on_handoff
async def hand_off(request: insula.HandoffRequest) -> insula.Tail:
    question = Entry.message("user", await mount.render_prompt("sum-up"))
    summary = await mind.complete("summary", [*request.snapshot, question])
    await write_diary(summary)
    return insula.Tail([Entry.message("user", "A new session begins. Your diary says where you left off.")])
