"""A fake host's events, and the state that is stored together with them."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from datetime import datetime
from typing import Any

from ..errors import Denied, Invalid, NotFound
from ..events import Candidate, Deferred, Receipt, _DrainFilter
from ..history import Filter, Hit
from ..manifest import Manifest
from ..records import _ROUTE, Attachment, Blob, Event, NewAttachment, NewEvent, Trigger
from ..state import _Write

_COPIED = {field.name for field in fields(Event)} & {field.name for field in fields(NewEvent)} - {"attachments"}
_KEY_BYTES = 256


def _route_of(event: NewEvent) -> Any:
    route = event.meta.get(_ROUTE) if isinstance(event.meta, dict) else None
    key = route.get("key") if isinstance(route, dict) else None
    if route not in (None, "main") and not (isinstance(key, str) and 1 <= len(key.encode()) <= _KEY_BYTES):
        raise Invalid(f"a route needs a key of 1 to {_KEY_BYTES} bytes")
    return route


def _within(value: Any, first: Any, last: Any) -> bool:
    return (first is None or first <= value) and (last is None or value <= last)


def _matches(event: Event, filter: Filter) -> bool:
    exact = ("sender", "source", "origin", "kind")
    return (
        _within(event.cursor, filter.from_cursor, filter.to_cursor)
        and _within(event.time, filter.from_time, filter.to_time)
        and all(getattr(filter, name) in (None, getattr(event, name)) for name in exact)
    )


def _choose(events: list[Event], filter: Filter, limit: int) -> list[Event]:
    found = [event for event in events if _matches(event, filter)]
    return found[:limit] if filter.keep == "oldest" else found[max(0, len(found) - limit) :]


class EventLog:
    """
    Attributes:
        events: All that the plugin has pushed, in order. An event's cursor is its position from 1.
        deferred: The deferred events, for the test to pass to `on_render`.
        candidates: The candidates, for the test to pass to `on_project`.
        stored: The mount's state, as bytes.
    """

    manifest: Manifest

    def __init__(self, now: Callable[[], datetime]) -> None:
        self.events: list[NewEvent] = []
        self.deferred: list[Deferred] = []
        self.candidates: list[Candidate] = []
        self.stored: dict[str, bytes] = {}
        self.clock_now = now
        self._history: list[Event] = []
        self._pending: set[int] = set()
        self._deduplicated: dict[str, int] = {}
        self._blobs: dict[str, Blob] = {}

    @property
    def state(self) -> dict[str, Any]:
        """A copy of the mount's state, with JSON values parsed."""

        def parsed(value: bytes) -> Any:
            try:
                return json.loads(value)
            except ValueError:
                return value

        return {key: parsed(value) for key, value in self.stored.items()}

    @property
    def routes(self) -> list[Any]:
        """The route of each of `events`: None, `"main"`, or a dict with `key` and `name`."""
        return [_route_of(event) for event in self.events]

    def mount_id(self) -> str:
        return "persona" if self.manifest.kind == "persona" else self.manifest.id

    def state_get(self, key: str) -> bytes | None:
        return self.stored.get(key)

    def state_keys(self, prefix: str) -> list[str]:
        return sorted(key for key in self.stored if key.startswith(prefix))

    def state_write(self, writes: list[_Write]) -> None:
        for write in writes:
            if write.value is None:
                self.stored.pop(write.key, None)
            else:
                self.stored[write.key] = write.value

    def events_push(self, events: Sequence[NewEvent], writes: list[_Write]) -> list[Receipt]:
        trusted = self.manifest.kind == "persona" or self.manifest.grants.operator
        if not trusted and any(event.origin == "internal" for event in events):
            raise Denied("an internal event needs the `operator` grant")
        routes = [_route_of(event) for event in events]
        if any(routes) and self.manifest.kind == "persona":
            raise Denied("a Persona cannot route an event")
        self.state_write(writes)
        return [self._store(event) for event in events]

    def events_push_deferred(self, event: Deferred) -> None:
        self.deferred.append(event)

    def events_push_candidate(self, candidate: Candidate, writes: list[_Write]) -> list[Receipt]:
        receipts = self.events_push([replace(source, store_only=True) for source in candidate.sources], writes)
        self.candidates.append(candidate)
        return receipts

    def events_drain(self, filter: _DrainFilter, within: int | None) -> list[Event]:
        drained = [
            event
            for event in self._history
            if event.cursor in self._pending
            and event.origin == "external"
            and (not filter.kinds or event.kind in filter.kinds)
            and (not filter.senders or event.sender in filter.senders)
            and (filter.meta or {}).items() <= (event.meta or {}).items()
        ]
        self._pending -= {event.cursor for event in drained}
        return drained

    def events_withdraw(self, cursor: int) -> bool:
        was_pending = cursor in self._pending
        self._pending.discard(cursor)
        return was_pending

    def events_promote(self, cursor: int, trigger: Trigger) -> bool:
        if cursor in self._pending:
            self.events[cursor - 1].trigger = trigger
        return cursor in self._pending

    def history_get(self, cursor: int) -> Event | None:
        return self._history[cursor - 1] if 1 <= cursor <= len(self._history) else None

    def history_latest(self) -> int:
        return len(self._history)

    def history_range(self, filter: Filter, limit: int) -> list[Event]:
        return _choose(self._history, filter, limit)

    def history_around(self, cursor: int, before: int, after: int) -> list[Event]:
        cursor = max(1, min(cursor, len(self._history)))
        return self._history[max(0, cursor - 1 - before) : cursor + after]

    def history_grep(self, keyword: str, filter: Filter, context: int, limit: int) -> list[Hit]:
        found = _choose([event for event in self._history if keyword.lower() in event.text.lower()], filter, limit)
        return [Hit(event.cursor, self.history_around(event.cursor, context, context)) for event in found]

    def attachments_read(self, handle: str) -> Blob:
        if handle not in self._blobs:
            raise NotFound(f"there is no attachment {handle!r}")
        return self._blobs[handle]

    def _store(self, event: NewEvent) -> Receipt:
        if event.dedupe_key in self._deduplicated:
            return Receipt(self._deduplicated[event.dedupe_key], duplicate=True)
        cursor = len(self._history) + 1
        copied = {name: getattr(event, name) for name in _COPIED}
        copied |= {"attachments": list(map(self._attach, event.attachments)), "archive_only": event.store_only}
        if _route_of(event):
            copied["meta"] = {name: value for name, value in copied["meta"].items() if name != _ROUTE} or None
        self._history.append(Event(cursor, time=self.clock_now(), source=self.mount_id(), **copied))
        self.events.append(event)
        if event.dedupe_key is not None:
            self._deduplicated[event.dedupe_key] = cursor
        if not event.store_only:
            self._pending.add(cursor)
        return Receipt(cursor, duplicate=False)

    def _attach(self, new: NewAttachment) -> Attachment:
        blob = new.content if isinstance(new.content, Blob) else self.attachments_read(new.content)
        handle = f"log:{hashlib.sha256(blob.data).hexdigest()}"
        self._blobs[handle] = blob
        return Attachment(handle, blob.mime, new.fallback, new.name)
