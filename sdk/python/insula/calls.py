"""The call from the host that the running code is part of: a tool, a handoff or a request for cognition."""

# mypy: disable-error-code="empty-body"
import asyncio
import contextvars
import logging
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

from . import _host
from ._host import Scope, imported, scope, served

_T = TypeVar("_T")

_detached: set["asyncio.Task[Any]"] = set()


@imported("calls.ended")
async def _ended(call: int) -> Literal["finished", "cancelled"]: ...


@imported("calls.has-ended")
def _has_ended(call: int) -> bool: ...


def has_ended() -> bool:
    """Whether the call is cancelled or over. Ask before an outside effect that cannot be undone."""
    call = scope.get()
    return call is not None and (call.over or _has_ended(call.id))


def spawn(work: Coroutine[Any, Any, _T]) -> "asyncio.Task[_T]":
    """As `asyncio.create_task`, but the task belongs to no call, needs no reference kept, and logs its failure."""
    context = contextvars.copy_context()
    context.run(scope.set, None)
    context.run(served.set, None)
    task = asyncio.create_task(work, context=context)
    _detached.add(task)
    task.add_done_callback(_forget)
    return task


def _forget(task: "asyncio.Task[Any]") -> None:
    _detached.discard(task)
    if not task.cancelled() and task.exception():
        logging.getLogger("insula").error("A spawned task failed", exc_info=task.exception())


@contextmanager
def _cancellable(id: int) -> Iterator[None]:
    """Cancels the running task when the host cancels the call."""
    task, host = asyncio.current_task(), _host.host()
    assert task is not None
    call = Scope(id, task)
    scope.set(call)
    served.set(id)
    # A call that never waits cannot be cancelled, and is spared the watch.
    watch = asyncio.get_running_loop().call_soon(host.begin, "calls.ended", [id], lambda ending: call.cancel())
    try:
        yield
    finally:
        call.over = True
        watch.cancel()
