"""Puts events before the bot."""

# mypy: disable-error-code="empty-body"
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

from ._host import imported, within
from ._wire import U32, Json
from .records import Event, NewEvent, Origin, Trigger
from .state import _Write, _writes


@dataclass
class Receipt:
    """What became of a pushed event. For a `duplicate`, the cursor is the first event's."""

    cursor: int
    duplicate: bool


@dataclass
class Deferred:
    """An event whose text is made at delivery, by `on_render`."""

    key: str
    payload: Json = None
    _: KW_ONLY
    origin: Origin = "external"
    trigger: Trigger | None = None


@dataclass
class Candidate:
    """Events that are archived now, and chosen or merged at delivery by `on_project`, which gets `value`."""

    projector: str
    sources: Sequence[NewEvent]
    value: Json = None
    _: KW_ONLY
    gate_text: str = ""
    origin: Origin = "external"
    trigger: Trigger | None = None


@dataclass
class QueuedCandidate:
    sources: Sequence[Event]
    value: Json


@dataclass
class Projection:
    """One event that stands for the candidates at these positions. Each may be claimed once."""

    candidates: Sequence[U32]
    event: NewEvent


@dataclass
class _DrainFilter:
    kinds: Sequence[str]
    senders: Sequence[str]
    meta: Json | None


@imported("events.push")
async def _push(events: Sequence[NewEvent], writes: list[_Write]) -> list[Receipt]: ...


@imported("events.push-candidate")
async def _push_candidate(candidate: Candidate, writes: list[_Write]) -> list[Receipt]: ...


@imported("events.drain")
async def _drain(filter: _DrainFilter, within: int | None) -> list[Event]: ...


async def push(event: NewEvent, *, state: Mapping[str, object] | None = None) -> int:
    """Stores an event and changes `state` in one transaction. Returns its cursor once both are on disk."""
    return (await push_all([event], state=state))[0].cursor


async def push_all(events: Sequence[NewEvent], *, state: Mapping[str, object] | None = None) -> list[Receipt]:
    """Stores events and changes `state` in one transaction."""
    return await _push(events, _writes(state))


@imported("events.push-deferred")
async def push_deferred(event: Deferred) -> None:
    """Queues a deferred event. It is not stored until it is rendered, so a restart drops it."""


async def push_candidate(candidate: Candidate, *, state: Mapping[str, object] | None = None) -> list[Receipt]:
    """Archives a candidate's sources and changes `state` in one transaction, then queues it."""
    return await _push_candidate(candidate, _writes(state))


async def drain(
    *, kinds: Sequence[str] = (), senders: Sequence[str] = (), meta: Mapping[str, object] | None = None
) -> list[Event]:
    """Takes the mount's pending external events off the bus. In a tool they go back if the call has no result."""
    return await _drain(_DrainFilter(kinds, senders, meta), within())


@imported("events.withdraw")
async def withdraw(cursor: int) -> bool:
    """Takes back one of the mount's events, and says whether it was still pending."""


@imported("events.promote")
async def promote(cursor: int, trigger: Trigger) -> bool:
    """Makes one of the mount's events more urgent, and says whether it was still pending."""
