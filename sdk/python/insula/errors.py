"""Why something failed. The host raises these, and a plugin raises them to fail a call with a message of its own."""

from typing import ClassVar


class Error(Exception):
    """A failure, with a sentence for a person or a model to read."""

    kind: ClassVar[str] = "failed"


class Denied(Error):
    """The plugin lacks the grant, or the operator said no."""

    kind = "denied"


class Invalid(Error):
    """The request is malformed. Repeating it will not help."""

    kind = "invalid"


class NotFound(Error):
    """The thing named does not exist."""

    kind = "not-found"


class Limit(Error):
    """A limit on size, rate, number or spending was reached."""

    kind = "limit"


class Unavailable(Error):
    """It cannot be done now, and may work later."""

    kind = "unavailable"


class TimedOut(Error, TimeoutError):
    """A deadline passed."""

    kind = "timed-out"


class Cancelled(Error):
    """Other work that this waited for was cancelled. A call that is itself cancelled gets `asyncio.CancelledError`."""

    kind = "cancelled"


class Failed(Error):
    """Any other failure."""


class DeclarationError(Exception):
    """A manifest, tool or hook is declared wrongly. It stops the build."""


BY_KIND: dict[str, type[Error]] = {
    error.kind: error for error in (Denied, Invalid, NotFound, Limit, Unavailable, TimedOut, Cancelled, Failed)
}
