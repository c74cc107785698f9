"""Secrets. The plugin names one, and the host puts its value where the manifest says."""

# mypy: disable-error-code="empty-body"
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from ._host import Handle, Resource, imported
from ._wire import Json, misfit


@dataclass(frozen=True)
class Placement:
    """One way in which the host may send a secret.

    Attributes:
        at: A header, before the URL's path, a member of a WebSocket frame, a TCP line, or a program's variable.
        to: The receivers, as network rules or programs.
        name: The header, the JSON pointer or the variable.
        template: The text to send, by default `{{secret}}`. It can name text settings too.
        base64: A template whose base64 stands in for `{{secret}}`.
        when: Members that a frame must have.
    """

    at: Literal["header", "path", "json", "line", "environment"]
    _: KW_ONLY
    to: Sequence[str]
    name: str | None = None
    template: str | None = None
    base64: str | None = None
    when: Json | None = None


@dataclass(frozen=True)
class Secret:
    """List it in the plugin's `secrets`, and pass it along with a request or a command."""

    name: str
    _: KW_ONLY
    description: str = ""
    required: bool = False
    readable: bool = False
    writable: bool = False
    place: Sequence[Placement] = ()

    def is_set(self) -> bool:
        """Whether the operator has given it a value."""
        return _is_set(_open(self.name))

    def reveal(self) -> str:
        """The value. It must be `readable`, which the operator approves separately."""
        return _reveal(_open(self.name))

    async def store(self, value: str) -> None:
        """Stores a new value, as after a login. It must be `writable`."""
        await _store(self.name, value)


def open(name: str) -> Secret:
    """A declared secret by its name, for use only: the fields of its declaration are not filled in."""
    _open(name).release()
    return Secret(name)


def _handles(secrets: Sequence[Secret]) -> list[Resource]:
    if not isinstance(secrets, Sequence) or not all(isinstance(secret, Secret) for secret in secrets):
        raise misfit("secrets", "a list of Secret", secrets)
    return [_open(secret.name) for secret in secrets]


@imported("secrets.open")
def _open(name: str) -> Handle: ...


@imported("secrets.store")
async def _store(name: str, value: str) -> None: ...


@imported("secrets.secret.is-set")
def _is_set(secret: Handle) -> bool: ...


@imported("secrets.secret.reveal")
def _reveal(secret: Handle) -> str: ...
