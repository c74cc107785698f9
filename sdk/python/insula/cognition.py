"""Lets a World ask the Persona to think. Needs the `cognition` grant."""

# mypy: disable-error-code="empty-body"
from collections.abc import Sequence
from dataclasses import dataclass

from ._host import imported, within
from ._wire import U32


@dataclass
class _Request:
    brief: str
    tools: Sequence[str]
    rounds: U32 | None


@imported("cognition.think")
async def _think(request: _Request, within: int | None) -> str: ...


async def think(brief: str, *, tools: Sequence[str] = (), rounds: int | None = None) -> str:
    """Waits for the Persona's answer, offering it these tools. A tool's deadline stands still meanwhile."""
    return await _think(_Request(brief, tools, rounds), within())
