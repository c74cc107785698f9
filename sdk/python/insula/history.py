"""Reads stored events. Without the `history` grant a World sees only its own."""

# mypy: disable-error-code="empty-body"
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from ._host import imported
from ._wire import U32
from .records import Event, Origin


@dataclass(frozen=True, kw_only=True)
class Filter:
    """Narrows a query. Bounds are inclusive. `keep` chooses among more matches than the query's `limit`."""

    from_cursor: int | None = None
    to_cursor: int | None = None
    from_time: datetime | None = None
    to_time: datetime | None = None
    sender: str | None = None
    source: str | None = None
    origin: Origin | None = None
    kind: str | None = None
    keep: Literal["oldest", "newest"] = "newest"


@dataclass
class Hit:
    """The cursor of an event that matched, and that event with its neighbours."""

    cursor: int
    events: Sequence[Event]


_EVERYTHING = Filter()


@imported("history.get")
async def get(cursor: int) -> Event | None:
    """One event."""


@imported("history.latest")
async def latest() -> int:
    """The highest cursor given out, or 0."""


@imported("history.range")
async def range(filter: Filter = _EVERYTHING, limit: U32 = 100) -> list[Event]:
    """Events that match, oldest first."""


@imported("history.around")
async def around(cursor: int, before: U32 = 5, after: U32 = 5) -> list[Event]:
    """An event and its neighbours. A cursor outside the log means its nearest end."""


@imported("history.grep")
async def grep(keyword: str, filter: Filter = _EVERYTHING, context: U32 = 0, limit: U32 = 100) -> list[Hit]:
    """Events whose text has the keyword in any letter case, oldest first, with `context` neighbours on either side."""
