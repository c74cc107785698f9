"""Puts a question to the operator."""

# mypy: disable-error-code="empty-body"
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from ._host import imported, within
from ._wire import Case, LongSeconds


@dataclass
class Question:
    text: str
    options: Sequence[str] = ()
    timeout: LongSeconds | None = None


@dataclass
class Answered(Case):
    text: str


@dataclass
class Skipped(Case):
    """The operator chose not to answer."""


@dataclass
class Unanswered(Case):
    """Nobody responded in time."""


Answer: TypeAlias = Answered | Skipped | Unanswered


@imported("ask.wait")
async def _wait(question: Question, within: int | None) -> Answer: ...


@imported("ask.post")
async def _post(question: Question) -> str: ...


async def wait(text: str, *, options: Sequence[str] = (), timeout: float | None = None) -> Answer:
    """Waits for the answer, which need not be one of the options. A tool's deadline stands still meanwhile."""
    return await _wait(Question(text, options, timeout), within())


async def post(text: str, *, options: Sequence[str] = (), timeout: float | None = None) -> str:
    """Returns the question's id at once. The answer reaches the bot as an event."""
    return await _post(Question(text, options, timeout))
