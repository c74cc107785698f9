"""The values that several parts of the host share."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from datetime import datetime
from typing import Annotated, Literal, Self, TypeAlias

from ._text import to_json
from ._wire import Json, Named

Origin: TypeAlias = Literal["external", "internal"]
Trigger: TypeAlias = Literal["piggyback", "debounce", "flush", "preempt", "interrupt"]
EventTag: TypeAlias = Literal["snapshot", "speak"]
ToolTag: TypeAlias = Literal["read", "write", "speak", "act", "flow", "snapshot"]

# The member of an event's `meta` that routes it.
_ROUTE = "insula:conversation"


@dataclass
class Blob:
    """Bytes with their media type."""

    mime: str
    data: Annotated[bytes, Named("bytes")]

    @classmethod
    def json(cls, value: object) -> Self:
        return cls("application/json", to_json(value).encode())


@dataclass
class NewAttachment:
    """New bytes, or the handle of a stored attachment. A model that cannot take the bytes reads `fallback`."""

    content: Annotated[Blob, Named("fresh")] | Annotated[str, Named("stored")]
    fallback: str
    name: str | None = None


@dataclass
class Attachment:
    """A stored attachment, which `attachments.read` fetches by its handle."""

    handle: str
    mime: str
    fallback: str
    name: str | None = None


@dataclass
class NewEvent:
    """An event to store. The host adds the cursor, the time and the source.

    Attributes:
        kind: What happened, such as `chat.message`.
        text: What the model reads. Put outside text through `quote`.
        origin: Who vouches for the text. A World needs the `operator` grant for `internal`.
        trigger: How soon it wakes the bot: by default `debounce` if external, and `flush` if internal.
        tags: How a Persona should treat it later.
        sender: A stable key for the sender, to filter history by.
        meta: A JSON object for the plugin's own use. It never reaches the model.
        attachments: Files that go with the text.
        dedupe_key: A later push with the same key stores nothing.
        store_only: Keep it in history and never deliver it.
        durable: Deliver it after a restart even though it is internal.
        ephemeral: It leaves the context when the next turn starts.
        operator_line: The operator typed this.
    """

    kind: str
    text: str
    _: KW_ONLY
    origin: Origin = "external"
    trigger: Trigger | None = None
    tags: Sequence[EventTag] = ()
    sender: str | None = None
    meta: Json | None = None
    attachments: Sequence[NewAttachment] = ()
    dedupe_key: str | None = None
    store_only: bool = False
    durable: bool = False
    ephemeral: bool = False
    operator_line: bool = False

    @classmethod
    def speech(cls, kind: str, text: str) -> Self:
        """A record of something that the bot said, which is kept and not delivered."""
        return cls(kind, text, store_only=True, tags=["speak"])

    def in_conversation(self, key: str, name: str = "") -> Self:
        """A copy for a person's or a room's private conversation, by the World's own key. The operator sees `name`."""
        return replace(self, meta={**(self.meta or {}), _ROUTE: {"key": key, "name": name}})

    def in_main(self) -> Self:
        """A copy for the owner's conversation, even from within a guest's call."""
        return replace(self, meta={**(self.meta or {}), _ROUTE: "main"})


@dataclass
class Event:
    """A stored event. `source` is the id of the mount that pushed it, or `persona` or `core`."""

    cursor: int
    kind: str
    text: str
    time: datetime
    source: str
    _: KW_ONLY
    run: str = ""
    origin: Origin = "external"
    tags: Sequence[EventTag] = ()
    sender: str | None = None
    meta: Json | None = None
    attachments: Sequence[Attachment] = ()
    archive_only: bool = False
    ephemeral: bool = False
    operator_line: bool = False


@dataclass
class ToolCall:
    """One call of a tool. A tool gets it by having a parameter of this type. `arguments` is JSON text."""

    id: int
    name: str
    arguments: str
    session: str
    turn: int | None
    round: int | None
    model_call_id: str


@dataclass
class ToolResult:
    """A tool's answer in full. `hand_back` lists events drained during the call that should still be delivered."""

    text: str
    _: KW_ONLY
    attachments: Sequence[NewAttachment] = ()
    failed: bool = False
    hand_back: Sequence[int] = ()


@dataclass(kw_only=True)
class Usage:
    """Token counts. A count that the provider did not report is None, not zero."""

    input: int | None = None
    cached_input: int | None = None
    uncached_input: int | None = None
    cache_write: int | None = None
    output: int | None = None
    reasoning: int | None = None


@dataclass
class Turn:
    """A finished turn. `usage` has one entry for each call to the model.

    `final_text` and `tools` are empty for a World without the `observe` grant.
    """

    id: int
    outcome: Literal["completed", "capped", "stopped", "failed"]
    final_text: str
    tools: Sequence[str]
    usage: Sequence[Usage]
    cursors: Sequence[int]


@dataclass
class OutsideCheck:
    """What a stopping plugin found when it checked that something outside, such as a broadcast, has ended."""

    label: str
    status: Literal["ended", "still-live", "unknown"]
    detail: str = ""
    manual_action: str = ""
