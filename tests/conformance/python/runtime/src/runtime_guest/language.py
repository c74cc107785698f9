"""Python itself: imports, asyncio and failures."""

import asyncio
import json
import logging
import random
import sys
import time
from datetime import datetime
from typing import Any

import humanize
import insula

from .declaration import LINE, world

logging.basicConfig(level=logging.INFO)


@world.tool
def imports() -> list[Any]:
    """Uses a dependency, and modules that nothing has imported yet."""
    import statistics

    from .late import WORD

    day = datetime.strptime("2030-02-03 +0000", "%Y-%m-%d %z").day
    return [humanize.intcomma(1234567), WORD, statistics.median([1, 2, 9]), day, "bücher".encode("idna").decode()]


@world.tool
def dice() -> int:
    """Draws a random number."""
    return random.getrandbits(50)


@world.tool
async def coordinate() -> list[Any]:
    """Uses queues, task groups, timeouts and async generators."""
    queue: asyncio.Queue[int] = asyncio.Queue(1)

    async def produce() -> None:
        for number in range(3):
            await asyncio.sleep(0.005)
            await queue.put(number)

    async with asyncio.TaskGroup() as group:
        group.create_task(produce())
        taken: list[Any] = [number async for number in (await queue.get() for _ in range(3))]
    try:
        async with asyncio.timeout(0.01):
            await asyncio.sleep(3600)
    except TimeoutError:
        taken.append(await asyncio.to_thread(str, "timed out"))
    return taken


stopped = asyncio.Event()


@world.tool
def stop_spinning() -> str:
    """Lets `spin` end."""
    stopped.set()
    return "told"


@world.tool(interruptible=True)
async def spin() -> str:
    """Stays busy, pausing only with `sleep(0)`, until a timer and a call to the host have ended and it is told to."""
    logging.getLogger("guest").info("spinning")
    waited = asyncio.gather(asyncio.sleep(0.05), insula.state.keys())
    while not (waited.done() and stopped.is_set()):
        await asyncio.sleep(0)
    return "spun"


@world.tool
async def churn(times: int) -> float:
    """Takes and drops handles, sets and cancels timers, and calls the host. Gives the seconds that it took."""
    began = time.monotonic()
    for _ in range(times):
        LINE.is_set()
        await asyncio.wait_for(insula.timers.all(), 3600)
    return time.monotonic() - began


@world.tool
async def misbehave(how: str) -> object:
    """Does something that must fail no more than this call."""
    match how:
        case "exit":
            sys.exit(3)
        case "recurse":
            return await misbehave(how)
        case "nest":
            return json.loads("[" * 200_000)
        case "type":
            return await insula.state.keys(5)  # type: ignore[arg-type]
        case "memory":
            return await insula.memory.files()
        case "socket":
            return await asyncio.open_connection("127.0.0.1", 1)
    return {"present": 1}[how]


@world.tool
def nested(depth: int) -> Any:
    """Takes nested JSON through the interpreter's recursive parts."""
    return json.loads(repr(json.loads("[" * depth + "]" * depth)))


@world.tool
def speak(text: str) -> str:
    """Prints and logs."""
    print("printed", text)
    logging.getLogger("guest").info("logged %s", text)
    return "\ud83d"
