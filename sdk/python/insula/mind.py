"""What only a Persona may ask of the host: forks, gates and handoffs."""

# mypy: disable-error-code="empty-body"
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from ._host import imported, within
from ._wire import U32
from .context import Entry
from .records import ToolTag


@dataclass
class SessionInfo:
    """The state of a declared session.

    Attributes:
        running: How many forks of it are running.
        estimated_tokens: The size of the main session's next request.
        hard_tokens: The size past which the host hands the main session off.
        fixed_tokens: The part that no handoff can shrink: prefix, head and tools.
    """

    running: U32
    estimated_tokens: int | None
    hard_tokens: int | None
    fixed_tokens: int | None


@dataclass
class Fork:
    """A temporary tool loop beside the main session.

    Attributes:
        session: The declared session that gives it its caps and tools.
        context: Its whole starting context.
        key: Names it to `cancel_fork` and the fork hooks. By default the session's id.
        tools: Tool names, as the model knows them, in place of the session's.
        stop_test: Ask `should_stop` after each tool.
        wrap_up_hint: Added to the last result of the wrap-up round, in place of the session's hint.
        cap_note: Added to the text returned if it reaches its hard cap.
        nudge: Ask `nudge` at the end.
    """

    session: str
    context: Sequence[Entry]
    _: KW_ONLY
    key: str = ""
    tools: Sequence[str] | None = None
    stop_test: bool = False
    wrap_up_hint: str | None = None
    cap_note: str | None = None
    nudge: bool = False

    def __post_init__(self) -> None:
        self.key = self.key or self.session


@dataclass
class Gate:
    """Holds back all delivery. The Persona hears of the keyword, and of more than `overflow_limit` held items."""

    id: str
    overflow_limit: U32
    keyword: str | None = None


@imported("mind.request-handoff")
def request_handoff() -> bool:
    """Asks for a handoff at the next boundary. False if one is already on its way."""


@imported("mind.request-clear")
def request_clear() -> None:
    """Asks for the session to be emptied at the next boundary."""


@imported("mind.session")
def session(id: str = "main") -> SessionInfo:
    """The state of a declared session."""


@imported("mind.snapshot")
def snapshot() -> list[Entry]:
    """The main session as the model gets it: prefix, head and history."""


@imported("mind.tools-tagged")
def tools_tagged(tag: ToolTag) -> list[str]:
    """The names of the main session's tools that have a tag."""


@imported("mind.run-fork")
async def _run_fork(fork: Fork, within: int | None) -> str: ...


async def run_fork(fork: Fork) -> str:
    """Runs a fork and returns its last text. The deadline of the call that waits for it stands still meanwhile."""
    return await _run_fork(fork, within())


@imported("mind.cancel-fork")
def cancel_fork(key: str) -> bool:
    """Cancels the running forks with a key, and says whether there were any."""


@imported("mind.complete")
async def _complete(session: str, context: Sequence[Entry], within: int | None) -> str: ...


async def complete(session: str, context: Sequence[Entry]) -> str:
    """Makes one model call with no tools, metered under a declared session, and returns its text."""
    return await _complete(session, context, within())


@imported("mind.set-gate")
async def set_gate(gate: Gate) -> None:
    """Installs or replaces the gate, which outlasts a restart. What is already queued gets through once."""


@imported("mind.clear-gate")
async def clear_gate(id: str, deliver: bool = True) -> bool:
    """Clears the gate if it has this id. Without `deliver` the backlog waits for the next wake-up."""


@imported("mind.current-gate")
def current_gate() -> Gate | None:
    """The gate now in place."""
