"""Time, and the bot's time zone. To wait, use `asyncio.sleep`."""

# mypy: disable-error-code="empty-body"
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

from ._host import imported
from ._wire import Signed


@dataclass
class _LocalTime:
    year: int
    month: int
    day: int
    hour: int
    minute: int
    second: int


@dataclass
class _ZonedTime:
    offset_seconds: Signed


@imported("clock.now")
def now() -> datetime:
    """The host's time, in UTC. Unlike `datetime.now`, it follows a fake host's clock."""


@imported("clock.time-zone")
def time_zone() -> str:
    """The bot's zone, such as `Europe/Berlin`."""


@imported("clock.to-local")
def _to_local(time: datetime) -> _ZonedTime: ...


@imported("clock.from-local")
def _from_local(time: _LocalTime) -> datetime: ...


def to_local(time: datetime) -> datetime:
    """The same instant, as the wall clock of the bot's zone shows it."""
    return time.astimezone(timezone(timedelta(seconds=_to_local(time).offset_seconds)))


def from_local(time: datetime) -> datetime:
    """The instant at which the bot's wall clock shows this: the first of two, or after a gap that skips it."""
    return _from_local(_LocalTime(*time.timetuple()[:6])) + timedelta(microseconds=time.microsecond)
