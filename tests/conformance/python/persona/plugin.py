"""The conformance Persona, as tests/conformance/README.md describes it."""

import asyncio
from collections.abc import Sequence

import insula
from insula import Entry, Segment, Session, conversations, memory, mind

persona = insula.Persona("conformance-persona")


async def aside(message: str, tools: Sequence[str]) -> str:
    return await mind.run_fork(mind.Fork("side", [Entry.message("user", message)], tools=tools))


@persona.sessions
def sessions() -> list[Session]:
    return [Session("main", main=True, text_is_reply=True), Session("side", hard_rounds=4)]


@persona.prefix
def prefix(worlds: list[insula.WorldPrompt]) -> list[Segment]:
    own = "I conform. 世界" if conversations.is_main() else "I receive guests."
    return [Segment("self", own), *(Segment(world.id, world.text) for world in worlds)]


@persona.on_delivery
def delivery(events: list[insula.Event]) -> list[insula.NewEvent]:
    if any("boom" in event.text for event in events):
        raise RuntimeError("boom")
    return [insula.NewEvent("conformance.pong", "pong", origin="internal") for event in events if "ping" in event.text]


@persona.on_handoff
async def handoff(request: insula.HandoffRequest) -> insula.Tail:
    summary = await aside(f"Sum up {len(request.snapshot)} entries.", ["jot"])
    return insula.Tail([Entry.message("user", summary)])


@persona.think
async def think(task: insula.Task) -> str:
    return await aside(task.brief, task.tools)


@persona.tool
async def jot(text: str) -> str:
    """Writes a note into Memory, and reads it back."""
    await asyncio.sleep(0.01)
    await memory.write("jot.md", text)
    return await memory.read_text("jot.md")
