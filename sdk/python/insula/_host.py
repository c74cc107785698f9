"""Calls to the host, which is the real one in a component and a fake in unit tests."""

import asyncio
import functools
import inspect
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Annotated, Any, Protocol, TypeAlias, TypeVar, cast

from ._wire import Codec, Signature
from .errors import Cancelled, Unavailable

F = TypeVar("F", bound=Callable[..., Any])
Done: TypeAlias = Callable[[Any], None]

IMPORTS: dict[str, Signature] = {}


class Host(Protocol):
    """Arguments and results are in the plain form of `_wire`."""

    def call(self, name: str, arguments: list[Any]) -> Any: ...

    def begin(self, name: str, arguments: list[Any], done: Done) -> None:
        """Calls `done` with the result or an exception. The work cannot be called off."""


current: Host | None = None


def host() -> Host:
    if current is None:
        raise RuntimeError(
            "there is no host to call yet: a module's top level runs when the plugin is built, so do this in a hook"
            " or a tool (and in a unit test, under a FakeHost)"
        )
    return current


@dataclass
class Scope:
    """A call from the host that can be cancelled."""

    id: int
    task: "asyncio.Task[Any]"
    over: bool = False
    cancelled: bool = False

    def cancel(self) -> None:
        if not (self.over or self.cancelled):
            self.cancelled = True
            self.task.cancel()


scope: ContextVar[Scope | None] = ContextVar("scope", default=None)
# The tool call, timer or rendering that this code is part of. The host tells by it which conversation an import is for.
served: ContextVar[int | None] = ContextVar("served", default=None)


def within() -> int | None:
    """The id of the call that this code is part of, while that call lasts."""
    call = scope.get()
    return None if call is None or call.over else call.id


class Resource:
    """Something that the host holds for the plugin. Dropping it while the host uses it would trap, so that waits."""

    def __init__(self, raw: Any, drop: Callable[[], object]) -> None:
        self.raw = raw
        self.released = False
        self._drop: Callable[[], object] | None = drop
        self._loans = 0

    def lend(self) -> None:
        self._loans += 1

    def take_back(self) -> None:
        self._loans -= 1
        if self.released:
            self.release()

    def release(self) -> None:
        self.released = True
        if self._drop and not self._loans:
            drop, self._drop = self._drop, None
            drop()

    __del__ = release


def _usable(resource: Resource, where: str) -> Resource:
    if resource.released:
        raise Unavailable(f"the {where} is closed")
    return resource


Handle: TypeAlias = Annotated[Resource, Codec(_usable, lambda resource: resource)]


def _begin(name: str, arguments: list[Any]) -> "asyncio.Future[Any]":
    serving, loop, call = host(), asyncio.get_running_loop(), scope.get()
    future = loop.create_future()
    flat = [item for argument in arguments for item in (argument if isinstance(argument, list) else [argument])]
    lent = [item for item in flat if isinstance(item, Resource)]

    def settle(outcome: Any) -> None:
        if not future.done():
            (future.set_exception if isinstance(outcome, BaseException) else future.set_result)(outcome)

    def done(outcome: Any) -> None:
        while lent:
            lent.pop().take_back()
        # The host also fails a cancelled call's imports, and that news can come first.
        if isinstance(outcome, Cancelled) and call and serving.call("calls.has-ended", [call.id]):
            call.cancel()
            loop.call_soon(settle, outcome)
        else:
            settle(outcome)

    for resource in lent:
        resource.lend()
    serving.begin(name, arguments, done)
    return future


def imported(name: str) -> Callable[[F], F]:
    """Makes a function with no body call the host's function of this name, converting by its annotations."""

    def bind(stub: F) -> F:
        signature = IMPORTS[name] = Signature(stub)
        parameters = inspect.signature(stub)

        def encode(positional: tuple[Any, ...], named: dict[str, Any]) -> list[Any]:
            if not named and len(positional) == len(signature.parameters):
                return signature.encode(positional)
            bound = parameters.bind(*positional, **named)
            bound.apply_defaults()
            return signature.encode(bound.arguments.values())

        def call(*positional: Any, **named: Any) -> Any:
            return signature.result.decode(host().call(name, encode(positional, named)))

        async def wait(*positional: Any, **named: Any) -> Any:
            return signature.result.decode(await _begin(name, encode(positional, named)))

        return cast(F, functools.wraps(stub)(wait if inspect.iscoroutinefunction(stub) else call))

    return bind
