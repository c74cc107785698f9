"""Programs that the `process` grant names. They get a clean environment and end with the mount."""

# mypy: disable-error-code="empty-body"
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

from ._host import Handle, Resource, imported, within
from ._streams import MAX_BYTES, Closable, Opening, Reader, as_bytes
from ._wire import Case, LongSeconds, Pairs, Signed
from .errors import Failed, Limit
from .secrets import Secret, _handles

Level: TypeAlias = Literal["read-only", "workspace-write", "full"]


class Options(TypedDict, total=False):
    """How to run a program. Asking for more than was granted waits for the operator's answer.

    Attributes:
        directory: Its working directory, inside one of `folders`.
        environment: Variables to add.
        input: Its whole standard input.
        level: What it may do to files, by default what the mount is granted.
        network: Whether it may use the network.
        background: Whether it goes on after the call that started it has ended.
        time_limit: The seconds after which it is ended.
        reason: Why it is needed, for the operator.
        secrets: For the host to put into its environment.
    """

    directory: str | os.PathLike[str]
    environment: Mapping[str, str]
    input: str | bytes
    level: Level
    network: bool
    background: bool
    time_limit: float
    reason: str
    secrets: Sequence[Secret]


@dataclass
class _Command:
    program: str
    arguments: Sequence[str]
    _: KW_ONLY
    directory: str | None = None
    environment: Pairs = field(default_factory=dict)
    input: bytes | None = None
    level: Level | None = None
    network: bool = False
    background: bool = False
    time_limit: LongSeconds | None = None
    reason: str | None = None


@dataclass
class Confinement:
    """What needs no approval. Where confinement is not `enforced`, every command does."""

    level: Level
    network: bool
    enforced: bool


@dataclass
class Code(Case):
    """It ended by itself, with this status."""

    status: Signed


@dataclass
class Signal(Case):
    number: Signed


Ending: TypeAlias = Code | Signal | Literal["timed-out", "stopped"]


@dataclass
class Stdout(Case):
    data: bytes


@dataclass
class Stderr(Case):
    data: bytes


@dataclass
class Exit(Case):
    ending: Ending


@dataclass
class Completed:
    """A program that has ended."""

    program: str
    ending: Ending
    stdout: bytes
    stderr: bytes

    @property
    def returncode(self) -> int | None:
        """As in `subprocess`, negative for a signal. None if it was stopped or ran out of time."""
        match self.ending:
            case Code(status):
                return status
            case Signal(number):
                return -number
        return None

    def check_returncode(self) -> None:
        """Raises `Failed`, with the end of its standard error, unless it succeeded."""
        if self.returncode != 0:
            how = self.ending if self.returncode is None else f"status {self.returncode}"
            raise Failed(f"{self.program} failed ({how}): {self.stderr[-1000:].decode(errors='replace').strip()}")


class Child(Closable):
    """A running program. Iterating gives its output, after which `ending` is set."""

    def __init__(self, child: Resource) -> None:
        self._child = child
        self._output = Reader(_read, child)
        self.ending: Ending | None = None

    async def write(self, data: str | bytes) -> None:
        await _write(self._child, as_bytes(data))

    def close_input(self) -> None:
        _close_input(self._child)

    async def read(self) -> Stdout | Stderr | Exit:
        """Waits for its next output or its end."""
        output = Exit(self.ending) if self.ending else await self._output.next()
        if isinstance(output, Exit):
            self.ending = output.ending
        return output

    async def stop(self) -> None:
        """Ends it and its descendants. What it has written can still be read."""
        await _stop(self._child)

    async def close(self) -> None:
        if not self._child.released:
            try:
                await self.stop()
            finally:
                self._child.release()

    async def __aiter__(self) -> AsyncIterator[Stdout | Stderr]:
        while not isinstance(output := await self.read(), Exit):
            yield output


def spawn(program: str, *arguments: str | os.PathLike[str], **options: Unpack[Options]) -> Opening[Child]:
    """Starts a program. With no `input`, its standard input stays open for `Child.write`."""
    terms: dict[str, Any] = {**options}
    secrets = terms.pop("secrets", ())
    command = _Command(program, [os.fspath(argument) for argument in arguments], **terms)
    command.directory = command.directory and os.fspath(command.directory)
    command.input = None if command.input is None else as_bytes(command.input)

    async def begin() -> Child:
        return Child(await _spawn(command, _handles(secrets), within()))

    return Opening(begin)


async def run(
    program: str,
    *arguments: str | os.PathLike[str],
    check: bool = False,
    max_bytes: int = MAX_BYTES,
    **options: Unpack[Options],
) -> Completed:
    """Runs a program to its end, and collects up to `max_bytes` of output. With `check`, a failure raises."""
    options.setdefault("input", b"")
    stdout, stderr = bytearray(), bytearray()
    async with spawn(program, *arguments, **options) as child:
        while not isinstance(output := await child.read(), Exit):
            (stdout if isinstance(output, Stdout) else stderr).extend(output.data)
            if len(stdout) + len(stderr) > max_bytes:
                raise Limit(f"{program} wrote more than {max_bytes} bytes; `max_bytes` raises that limit")
    completed = Completed(program, output.ending, bytes(stdout), bytes(stderr))
    if check:
        completed.check_returncode()
    return completed


@imported("process.granted")
def granted() -> Confinement:
    """What this mount's programs are held to."""


@imported("process.spawn")
async def _spawn(command: _Command, secrets: list[Handle], within: int | None) -> Handle: ...


@imported("process.child.write")
async def _write(program: Handle, data: bytes) -> None: ...


@imported("process.child.close-input")
def _close_input(program: Handle) -> None: ...


@imported("process.child.read")
async def _read(program: Handle) -> Stdout | Stderr | Exit: ...


@imported("process.child.stop")
async def _stop(program: Handle) -> None: ...
