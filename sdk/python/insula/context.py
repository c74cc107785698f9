"""A model's context, in a form that no provider owns."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import Literal, Self, TypeAlias

from ._wire import U32, Case
from .records import Attachment, EventTag

Role: TypeAlias = Literal["system", "user", "assistant"]


@dataclass
class Message:
    role: Role
    text: str


@dataclass
class Reasoning(Case):
    """The readable part of the model's reasoning."""

    text: str


@dataclass
class Call:
    """A call that the model made. `arguments` is what it wrote, which need not be valid JSON."""

    id: str
    name: str
    arguments: str


@dataclass
class CallResult:
    call_id: str
    text: str
    failed: bool = False


@dataclass
class EventSpan:
    """Where one event stands in an entry's text. `start` and `length` count UTF-8 bytes."""

    cursor: int
    time: datetime
    kind: str
    source: str
    tags: Sequence[EventTag]
    start: U32
    length: U32


@dataclass
class Entry:
    """One record of a context. `head` marks the session head, and `notes` are the host's, to be left as they are."""

    item: Message | Reasoning | Call | CallResult
    _: KW_ONLY
    time: datetime | None = None
    attachments: Sequence[Attachment] = ()
    events: Sequence[EventSpan] = ()
    head: bool = False
    notes: str | None = None

    @classmethod
    def message(cls, role: Role, text: str) -> Self:
        return cls(Message(role, text))
