"""Sends `logging` records and tracebacks to the host's log."""

# mypy: disable-error-code="empty-body"
import contextlib
import importlib
import logging
import os
import traceback
from collections.abc import Callable
from typing import Literal, TypeAlias

from ._host import imported

Level: TypeAlias = Literal["trace", "debug", "info", "warn", "error"]

_LEVELS: list[tuple[int, Level]] = [
    (logging.ERROR, "error"),
    (logging.WARNING, "warn"),
    (logging.INFO, "info"),
    (logging.DEBUG, "debug"),
]
_SDK = os.path.dirname(__file__) + os.sep
_NOT_THE_AUTHORS = (_SDK, "<frozen ", importlib.__file__)
# The host cuts a message at 4,000 characters, and a traceback says the most at its end.
_REPORT_LENGTH = 3500
_LINE_LENGTH = 500
_DEEPEST_CAUSE = 8

# What to do in place of something that fails only in the sandbox, which alone sets this.
advice_on: Callable[[BaseException], str | None] = lambda error: None


@imported("log.write")
def _write(level: Level, message: str) -> None: ...


def advice_for(error: BaseException) -> str | None:
    """Also if a library has wrapped the error in its own."""
    for _ in range(_DEEPEST_CAUSE):
        with contextlib.suppress(Exception):
            if advice := advice_on(error):
                return advice
        if (cause := error.__cause__ or (None if error.__suppress_context__ else error.__context__)) is None:
            break
        error = cause
    return None


def authors_traceback(error: BaseException, root: str = "") -> str:
    """A traceback without the SDK's and the importer's frames, and with paths relative to `root`."""
    report = traceback.TracebackException.from_exception(error)
    unseen = [report]
    while unseen:
        part = unseen.pop()
        part.stack[:] = [frame for frame in part.stack if not frame.filename.startswith(_NOT_THE_AUTHORS)]
        unseen += filter(None, [part.__cause__, part.__context__, *(part.exceptions or [])])
    text = "".join(report.format()).replace(f'File "{root}', 'File "').rstrip()
    return f"{text}\nHint: {advice}" if (advice := advice_for(error)) else text


def _shortened(report: str) -> str:
    return "…" + "\n".join(line[:_LINE_LENGTH] for line in report.splitlines())[-_REPORT_LENGTH:]


class LogHandler(logging.Handler):
    def __init__(self, root: str = "") -> None:
        super().__init__()
        self._root = root

    def emit(self, record: logging.LogRecord) -> None:
        level: Level = next((level for least, level in _LEVELS if record.levelno >= least), "trace")
        try:
            message = record.getMessage()
            if record.name not in ("root", "insula"):
                message = f"{record.name}: {message}"
            if record.exc_info and record.exc_info[1]:
                report = authors_traceback(record.exc_info[1], self._root)
                message += "\n" + (report if len(report) <= _REPORT_LENGTH else _shortened(report))
            _write(level, message)
        except Exception:  # noqa: BLE001 - as in every handler of `logging`
            self.handleError(record)
