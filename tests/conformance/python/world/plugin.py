"""The conformance World, as tests/conformance/README.md describes it."""

import asyncio
import json
import logging
from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal

import insula
from insula import cognition, conversations, events, history, http, mount, secrets, state, timers, websocket


@dataclass
class Settings:
    server: str | None = None
    word: str = "plain"


@dataclass
class Place:
    x: int
    y: int


KEY = insula.Secret(
    "key", place=[insula.Placement("header", to=["setting:server"], name="Authorization", template="Bearer {{secret}}")]
)
LOGIN = insula.Secret("login", readable=True, writable=True)

world = insula.World(
    "conformance",
    description="Exercises an SDK: naïve 世界 🌍.",
    settings=Settings,
    grants=insula.Grants(cognition=True, network=["setting:server"]),
    secrets=[KEY, LOGIN],
    guests="own",
    prompt="The word is {{word}}.",
    guest_prompt="Guests hear {{word}}.",
)

noted: list[str] = []
signals: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
tasks: list[asyncio.Task[None]] = []


def note_event(text: str, **details: Any) -> insula.NewEvent:
    return insula.NewEvent("conformance.note", text, trigger="flush", **details)


@world.prompt_variables
def variables() -> dict[str, str]:
    return {"word": world.settings.word}


@world.on_start
def start() -> None:
    noted.append("start python")


@world.background
async def run() -> None:
    await signals["go"].wait()
    await events.push(note_event("from the background"))
    await asyncio.Future()


@world.on_settings_changed
def settings_changed() -> None:
    noted.append(f"word {world.settings.word}")
    mount.description_changed()


@world.on_stop
async def stop() -> None:
    await state.set("stopped", "python")


@world.on_timer
async def timer_due(timer: insula.Timer) -> insula.WakeUp:
    text = timer.payload["text"]
    if text == "survey":
        await asyncio.sleep(0.01)
        text = await surveyed()
    return insula.WakeUp([note_event(text)])


async def surveyed() -> str:
    ids = [timer.id for timer in await timers.all()]
    return json.dumps({"timers": ids, "history": [event.text for event in await history.range(limit=10)]})


@world.tool(tags=["read"])
def echo(text: str) -> str:
    """Gives the text back.

    Args:
        text: What to give back.
    """
    return text


@world.tool
def quote(text: str) -> str:
    """Quotes the text."""
    return insula.quote(text)


@world.tool
def shapes(
    count: int,
    ratio: float,
    loud: bool,
    tags: list[str],
    mood: Literal["calm", "cross"],
    place: Place,
    note: str | None = None,
) -> dict[str, object]:
    """Gives its arguments back."""
    return {"count": count, "ratio": ratio, "loud": loud, "tags": tags, "mood": mood, "place": place, "note": note}


@world.tool(barrier=True, ends_turn=True)
def finish() -> str:
    """Ends the turn."""
    return "ok"


@world.tool
def picture() -> insula.ToolResult:
    """Shows a picture."""
    attachment = insula.NewAttachment(insula.Blob("image/png", b"\x00\xff\x80"), "three bytes")
    return insula.ToolResult("a picture", attachments=[attachment])


@world.tool
def notes() -> list[str]:
    """Lists what this instance has noted."""
    return noted


@world.tool
def refuse(text: str) -> str:
    """Fails on purpose."""
    raise insula.Invalid(text)


@world.tool
def crash(text: str) -> str:
    """Parses JSON carelessly."""
    json.loads(text)
    return "ok"


@world.tool
def trespass(caught: bool) -> str:
    """Opens a secret that is not declared."""
    try:
        secrets.open("absent")
    except insula.Error as error:
        if caught:
            return error.kind
        raise
    return "ok"


@world.tool
async def nap(ms: int) -> str:
    """Sleeps."""
    await asyncio.sleep(ms / 1000)
    return "ok"


@world.tool
def signal(name: str) -> str:
    """Raises a signal."""
    signals[name].set()
    return "ok"


@world.tool
async def wait(name: str) -> str:
    """Waits for a signal."""
    noted.append(f"waiting {name}")
    await signals[name].wait()
    return "ok"


@world.tool
async def push(text: str, until: str | None = None) -> str:
    """Pushes an event, and may then wait for a signal."""
    await events.push(note_event(text, sender="tester", meta={"text": text}))
    if until is not None:
        await signals[until].wait()
    return "ok"


@world.tool
def later(text: str) -> str:
    """Leaves a task that pushes an event."""

    async def push_later() -> None:
        await signals["later"].wait()
        await asyncio.sleep(0.01)
        await events.push(note_event(text))

    tasks.append(asyncio.create_task(push_later()))
    return "ok"


@world.tool(name="hasty", deadline=0.5)
@world.tool(interruptible=True)
async def stall() -> str:
    """Sleeps until it is cancelled."""
    noted.append("stalling")
    try:
        await asyncio.sleep(3600)
    except asyncio.CancelledError:
        noted.append("stall cancelled")
        raise
    return "ok"


@world.tool(interruptible=True, deadline=2)
async def think(brief: str) -> str:
    """Asks the Persona to think."""
    return await cognition.think(brief, tools=["echo", "nap"])


@world.tool
async def remember(key: str, value: str | None = None) -> str:
    """Stores a value, or deletes it."""
    await (state.delete(key) if value is None else state.set(key, value))
    return "ok"


@world.tool
async def recall(key: str) -> str:
    """Reads a stored value."""
    return str(await state.get(key, "nothing"))


@world.tool
def word() -> str:
    """Tells the word."""
    return world.settings.word


@world.tool
def prefix() -> str:
    """Tells the tool prefix."""
    return f"[{mount.tool_prefix()}]"


@world.tool
async def past(kind: str, text: str | None = None, oldest: bool | None = None) -> list[int]:
    """Finds stored events."""
    filter = history.Filter(kind=kind, keep="oldest") if oldest else history.Filter(kind=kind)
    if text is None:
        return [event.cursor for event in await history.range(filter, limit=2)]
    return [hit.cursor for hit in await history.grep(text, filter, limit=2)]


@world.tool
async def login(value: str | None = None) -> str:
    """Stores and reveals a secret."""
    if value is not None:
        await LOGIN.store(value)
    return LOGIN.reveal()


@world.tool(interruptible=True)
async def fetch(url: str, body: str | None = None, signed: bool = False) -> str:
    """Sends an HTTP request."""
    send = http.get if body is None else http.post
    response = await send(url, body=body, headers={"x-guest": "conformance"}, secrets=[KEY] if signed else [])
    return f"{response.status} {response.text}"


@world.tool
async def socket(url: str, text: str) -> str:
    """Exchanges one message over a WebSocket."""
    async with websocket.connect(url) as connection:
        await connection.send(text)
        return str(await connection.recv())


@world.tool
async def timer(id: str, ms: int, text: str) -> str:
    """Sets a stored timer."""
    await timers.set(id, timedelta(milliseconds=ms), {"text": text})
    return "ok"


@world.tool
def log(text: str) -> str:
    """Logs a warning."""
    logging.getLogger().warning(text)
    return "ok"


@world.tool
async def route(text: str, key: str | None = None) -> str:
    """Pushes an event to a conversation."""
    event = note_event(text)
    await events.push(event.in_main() if key is None else event.in_conversation(key, f"Room {key}"))
    return "ok"


@world.tool
async def survey(mark: str, until: str) -> str:
    """Leaves a mark, and looks around."""
    await wait(until)
    await events.push(note_event(mark, store_only=True))
    await timers.set(mark, timedelta(hours=1))
    return await surveyed()


@world.tool
def audience() -> str:
    """Tells whom the call is for."""
    whom = conversations.of_call()
    return json.dumps(whom.keys) if isinstance(whom, conversations.Guest) else whom


@world.tool(tags=["speak"])
def tell(room: str, text: str) -> str:
    """Speaks in a room."""
    noted.append(f"told {room}: {text}")
    return "ok"


@world.tool
def own(room: str | None = None) -> str:
    """Names the owner's chat."""
    conversations.set_owner_chats([] if room is None else [conversations.OwnerChat("tell", {"room": room})])
    return "ok"
