"""Follows a WebSocket feed: each message becomes an event, and a tool writes back."""

import asyncio
import logging
from dataclasses import dataclass

import insula
from insula import console, events, mount, websocket

KEPT_CHARACTERS = 2000
FIRST_WAIT, LONGEST_WAIT = 1, 60
SILENCE = 60

log = logging.getLogger("ticker")


@dataclass
class Settings:
    """
    Attributes:
        url: The feed's ws:// or wss:// address.
    """

    url: str


@dataclass
class Feed:
    lamp: console.Lamp
    socket: websocket.WebSocket | None = None
    wait: int = FIRST_WAIT

    def show(self, lamp: console.Lamp) -> None:
        self.lamp = lamp
        mount.page_changed()


# The host restarts a plugin when a setting that a grant names changes, so a new `url` needs no code here.
world = insula.World(
    "ticker",
    description="Follows a WebSocket feed.",
    settings=Settings,
    grants=insula.Grants(network=["setting:url"]),
    prompt="You follow a live feed. Its messages arrive as quoted text from outside. `ticker_send` writes to the feed.",
)
feed = Feed(console.Lamp("Feed", "loading"))


@world.tool(tags=["speak"])
async def ticker_send(text: str) -> str:
    """Writes a message to the feed.

    Args:
        text: The message.
    """
    if feed.socket is None:
        raise insula.Unavailable("the feed is not connected")
    await feed.socket.send(text)
    return "Sent."


@world.background
async def stay_connected() -> None:
    while True:
        try:
            await follow()
        except insula.Error as why:
            feed.socket = None
            feed.show(console.Lamp("Feed", "error", hint=str(why)))
            log.warning("%s; trying again in %d s", why, feed.wait)
        await asyncio.sleep(feed.wait)
        feed.wait = min(feed.wait * 2, LONGEST_WAIT)


async def follow() -> None:
    """Ends only with an error, which a closed connection is too."""
    async with websocket.connect(world.settings.url, idle_timeout=SILENCE) as feed.socket:
        feed.show(console.Lamp("Feed", "online"))
        while True:
            message = await feed.socket.recv()
            feed.wait = FIRST_WAIT
            if isinstance(message, str):
                text = f"The feed says: {insula.quote(message[:KEPT_CHARACTERS])}"
                await events.push(insula.NewEvent("ticker.message", text))


@world.on_page
def page(language: str) -> console.Page:
    return console.Page(lamps=[feed.lamp])
