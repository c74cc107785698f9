"""The bot's Memory, for a Persona only. Paths are relative, with `/` between their parts."""

# mypy: disable-error-code="empty-body"
from dataclasses import dataclass
from datetime import datetime

from ._host import imported
from ._streams import as_bytes


@dataclass
class File:
    path: str
    size: int
    modified: datetime


@imported("memory.files")
async def files() -> list[File]:
    """Every file, in order of path."""


@imported("memory.read")
async def read_bytes(path: str) -> bytes:
    """Reads a file's bytes."""


@imported("memory.read-text")
async def read_text(path: str) -> str:
    """Reads a file as text, whichever Unicode encoding and line ends it was saved with."""


@imported("memory.write")
async def _write(path: str, content: bytes) -> None: ...


async def write(path: str, content: str | bytes) -> None:
    """Replaces or creates a file atomically, with the directories that it needs."""
    await _write(path, as_bytes(content))


@imported("memory.rename")
async def rename(path: str, to: str) -> None:
    """Moves a file to a free path, unless it is protected."""


@imported("memory.delete")
async def delete(path: str) -> None:
    """Deletes a file, unless it is protected."""
