"""The host's services."""

import asyncio
from datetime import UTC, datetime
from typing import Any

import insula
from insula import ask, clock, events, folders, history, http, model, process, tcp, websocket

from .declaration import LINE, world

sockets: list[websocket.WebSocket] = []


@world.tool
async def lines(port: int) -> list[str]:
    """Logs in over TCP, and leaves while a read is waiting."""
    async with tcp.connect("127.0.0.1", port) as connection:
        await connection.write_secret(LINE)
        await connection.write("é\n")
        got = [(await connection.readline()).decode() for _ in range(2)]
        try:
            await asyncio.wait_for(connection.read(1), 0.01)
        except TimeoutError:
            got.append("silence")
    return got


@world.tool(deadline=0.5)
async def listen(url: str) -> str:
    """Waits for a message on a WebSocket that outlives the call."""
    if not sockets:
        sockets.append(await websocket.connect(url))
    return str(await sockets[0].recv())


@world.tool
async def first_piece(url: str) -> str:
    """Reads the start of a response that never ends."""
    async with http.stream("GET", url) as response:
        return (await response.readexactly(5)).decode()


@world.tool
async def shell(script: str, time_limit: float = 20) -> list[Any]:
    """Runs a script."""
    done = await process.run("sh", "-c", script, input="fed", environment={"X": "é"}, time_limit=time_limit)
    return [done.stdout.decode(), done.stderr.decode(), done.returncode]


@world.tool
async def question(text: str) -> str:
    """Asks the operator."""
    return repr(await ask.wait(text, options=["red"], timeout=30))


@world.tool
async def facts() -> dict[str, Any]:
    """Tries the small services."""
    (folders.path() / "note").write_text("kept")
    cursor = await events.push(insula.NewEvent("fact", "Needle", meta={"n": 1}, store_only=True), state={"at": 1})
    (hit,) = await history.grep("needle", history.Filter(from_cursor=cursor, to_time=clock.now()))
    await model.report_usage(model.UsageReport("own", insula.Usage(input=3), cost=model.Cost("USD", "0.01")))
    local = clock.to_local(datetime(2030, 7, 1, tzinfo=UTC))
    return {
        "folder": (folders.path() / "note").read_text(),
        "found": [hit.events[0].meta, await insula.state.get("at")],
        "times": [local, clock.from_local(local)],
        "model": [model.facts() is not None, model.estimate_tokens("some words") > 0, model.recent_failures(60)],
    }


@world.tool
async def postpone() -> None:
    """Pushes a deferred event and a candidate."""
    await events.push_deferred(events.Deferred("weather", {"sky": "clear"}, trigger="piggyback"))
    await events.push_candidate(events.Candidate("sum", [insula.NewEvent("raw", "raw")], 7, trigger="flush"))
