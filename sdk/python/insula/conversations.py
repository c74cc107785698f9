"""Whose conversation a plugin is serving. `NewEvent.in_conversation` routes an event."""

# mypy: disable-error-code="empty-body"
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from ._host import imported, served
from ._wire import Case, Json, misfit
from .errors import NotFound


@dataclass
class Guest(Case):
    """The keys by which this World routes into the guest's conversation: several if linked, none if only others do."""

    keys: Sequence[str]


Audience: TypeAlias = Literal["owner"] | Guest


@dataclass
class OwnerChat:
    """A call to one of the World's tools that is tagged `speak`. The host adds `text` to the arguments."""

    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict)


@imported("conversations.of-call")
def _of_call(call: int) -> Audience: ...


@imported("conversations.set-owner-chats")
def _set_owner_chats(ways: list[Json]) -> None: ...


def of_call() -> Audience:
    """For whom the running tool was called. Raises `NotFound` in code that is part of no call."""
    if (call := served.get()) is None:
        raise NotFound("this code is part of no call")
    return _of_call(call)


def may_use(key: str) -> bool:
    """Whether the running tool may read or speak in the room that this World routes by `key`."""
    audience = of_call()
    return not isinstance(audience, Guest) or key in audience.keys


@imported("conversations.is-main")
def is_main() -> bool:
    """Whether this instance of a Persona serves the owner. It is always true for a World, which asks `of_call`."""


def set_owner_chats(chats: Sequence[OwnerChat]) -> None:
    """Names up to 16 chats in which the host tells the owner of trouble. Name them at each start and change."""
    if not isinstance(chats, Sequence) or not all(isinstance(chat, OwnerChat) for chat in chats):
        raise misfit("chats", "a list of OwnerChat", chats)
    _set_owner_chats([{"tool": chat.tool, "arguments": dict(chat.arguments)} for chat in chats])
