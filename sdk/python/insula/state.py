"""Keys and values that the host keeps for this mount, across restarts and upgrades."""

# mypy: disable-error-code="empty-body"
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Final

from ._host import imported
from ._text import to_json

DELETE: Final = object()
"""In place of a value, it deletes the key."""


@dataclass
class _Write:
    key: str
    value: bytes | None


def _writes(changes: Mapping[str, object] | None) -> list[_Write]:
    def stored(value: object) -> bytes | None:
        return None if value is DELETE else value if isinstance(value, bytes) else to_json(value).encode()

    return [_Write(key, stored(value)) for key, value in (changes or {}).items()]


@imported("state.get")
async def get_bytes(key: str) -> bytes | None:
    """Reads a value that was stored as `bytes`."""


@imported("state.keys")
async def keys(prefix: str = "") -> list[str]:
    """The keys that start with a prefix, in order."""


@imported("state.write")
async def _write(writes: list[_Write]) -> None: ...


async def get(key: str, default: Any = None) -> Any:
    """Reads a JSON value."""
    stored = await get_bytes(key)
    return default if stored is None else json.loads(stored)


async def set(key: str, value: object) -> None:
    """Stores `bytes` as they are and anything else as JSON, and returns once that is on disk."""
    await update({key: value})


async def delete(key: str) -> None:
    await update({key: DELETE})


async def update(changes: Mapping[str, object]) -> None:
    """Makes all the changes or none."""
    await _write(_writes(changes))
