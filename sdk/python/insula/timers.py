"""One-shot timers that outlive restarts. A due timer calls the plugin's `on_timer`."""

# mypy: disable-error-code="empty-body"
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from . import clock
from ._host import imported
from ._wire import U32, Json
from .records import NewEvent


@dataclass
class Timer:
    id: str
    at: datetime
    payload: Json = None


@dataclass
class WakeUp:
    """What a due timer leads to, stored in one transaction: events to push, and when it is due `again`, if ever."""

    events: Sequence[NewEvent] = ()
    again: datetime | None = None


@imported("timers.set")
async def _set(timer: Timer) -> None: ...


async def set(id: str, when: datetime | timedelta, payload: object = None) -> None:
    """Sets a timer for a time, or for so long from now. It replaces one with the same id."""
    await _set(Timer(id, clock.now() + when if isinstance(when, timedelta) else when, payload))


@imported("timers.cancel")
async def cancel(id: str) -> bool:
    """Cancels a timer, and says whether there was one."""


@imported("timers.all")
async def all() -> list[Timer]:
    """This mount's timers, soonest first."""


@imported("timers.clear")
async def clear() -> U32:
    """Cancels all of this mount's timers, and says how many there were."""
