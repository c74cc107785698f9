"""Runs one asyncio loop over the component model's tasks, in place of the toolchain's loop.

The host starts a task, here called a carrier, for each call. The loop runs on whichever carrier the host has
woken, but two things must happen on a particular one. A result is returned by its own carrier. An import is begun
on the carrier of the call that it serves, because the host fails a cancelled call's imports; the rest go to the first
carrier, which never exits. A carrier wakes another by closing a stream that the other reads.

The host would take an import as made for its carrier's conversation, so each first says which call it is for.
"""

import asyncio
import contextvars
import importlib
import math
import time
import types
from collections import deque
from collections.abc import Callable, Coroutine, Generator
from typing import Any

from .._host import Done, served
from .._loop import SteppedLoop

runtime = importlib.import_module("componentize_py_runtime")
results = importlib.import_module("componentize_py_types")
world = importlib.import_module("wit_world")
host_calls = importlib.import_module("wit_world.imports.calls")
host_clock = importlib.import_module("wit_world.imports.clock")

Import = Coroutine[tuple[int, int], Any, Any]

_EXIT, _WAIT = 0, 2
_SUBTASK_EVENT, _SUBTASK_RETURNED = 1, 2
# Tasks that are always ready get this long before the plugin lets the host in.
_SLICE_SECONDS = 0.02
_SHORTEST_SLEEP = 0.001

_own_carrier: contextvars.ContextVar["Carrier"] = contextvars.ContextVar("carrier")


@types.coroutine
def await_result(result: Any) -> Generator[tuple[int, int], Any, Any]:
    """Generated imports await this. It hands an unfinished import's waitable and promise to `Carrier.drive`."""
    return result.value if isinstance(result, results.Ok) else (yield result.value)


class Carrier:
    def __init__(self) -> None:
        self.jobs: deque[Callable[[], None]] = deque()
        self.answered = False
        self._waiting: dict[int, tuple[Import, int, Done]] = {}
        self._waitables: int | None = None
        self._bell: Any = None

    def send(self, job: Callable[[], None]) -> None:
        self.jobs.append(job)
        self._ring()

    def drive(self, call: Import, done: Done, value: Any = None) -> None:
        try:
            waitable, promise = call.send(value)
        except StopIteration as finished:
            done(finished.value)
        except Exception as error:  # noqa: BLE001 - it is raised where the import is awaited
            done(error)
        else:
            if self._waitables is None:
                self._waitables = runtime.waitable_set_new()
            runtime.waitable_join(waitable, self._waitables)
            self._waiting[waitable] = call, promise, done

    def take(self, event: int, waitable: int, status: int) -> None:
        if waitable not in self._waiting or (event == _SUBTASK_EVENT and status != _SUBTASK_RETURNED):
            return
        call, promise, done = self._waiting.pop(waitable)
        runtime.waitable_join(waitable, 0)
        if event == _SUBTASK_EVENT:
            runtime.subtask_drop(waitable)
        self.drive(call, done, runtime.promise_get_result(status, promise))

    def suspend(self, may_get_jobs: bool) -> int:
        """Tells the host whether to wake this carrier again."""
        if not may_get_jobs:
            self._ring()
        elif self._bell is None:
            self._bell, reader = world.byte_stream()
            self.drive(self._listen(reader), lambda rung: None)
        if self._waiting:
            runtime.context_set(self)
            return _WAIT | (self._waitables or 0) << 4
        if self._waitables is not None:
            runtime.waitable_set_drop(self._waitables)
        return _EXIT

    def _ring(self) -> None:
        if self._bell is not None:
            with self._bell:
                self._bell = None

    @staticmethod
    async def _listen(reader: Any) -> None:
        with reader:
            await reader.read(1)


class Scheduler:
    def __init__(self, answer_for: Callable[["asyncio.Task[Any]"], Any]) -> None:
        self._answer_for = answer_for
        self._loop = SteppedLoop(time.monotonic)
        self._context = contextvars.copy_context()
        self._first: Carrier | None = None
        self._running: Carrier | None = None
        self._calls: set[asyncio.Task[Any]] = set()
        self._alarms: list[float] = []

    def first_poll(self, export: int, borrows: int, body: Coroutine[Any, Any, Any]) -> int:
        """The host makes a call."""
        carrier = self._running = Carrier()
        self._first = self._first or carrier
        context = self._context.copy()
        context.run(_own_carrier.set, carrier)
        context.run(served.set, host_calls.current())

        def answer(task: "asyncio.Task[Any]") -> None:
            self._calls.discard(task)
            carrier.answered = True
            self._run_on(carrier, lambda: runtime.call_task_return(export, borrows, self._answer_for(task)))

        task = self._loop.create_task(body, context=context)
        task.add_done_callback(answer)
        self._calls.add(task)
        return self._work(carrier)

    def callback(self, event: int, waitable: int, status: int) -> int:
        """The host wakes a carrier."""
        carrier = self._running = runtime.context_get()
        runtime.context_set(None)
        carrier.take(event, waitable, status)
        return self._work(carrier)

    def begin(self, call: Import, done: Done, for_call: bool) -> None:
        own = _own_carrier.get(None)
        carrier = own if for_call and own and not own.answered else self._first
        assert carrier is not None
        made_for = served.get()

        def start() -> None:
            host_calls.act_for(made_for)
            carrier.drive(call, done)

        self._run_on(carrier, start)

    def _run_on(self, carrier: Carrier, job: Callable[[], None]) -> None:
        if carrier is self._running and not carrier.jobs:
            job()
        else:
            carrier.send(job)

    def _work(self, carrier: Carrier) -> int:
        pause_at = time.monotonic() + _SLICE_SECONDS
        while True:
            while carrier.jobs:
                carrier.jobs.popleft()()
            due = self._loop.step(lambda passes: time.monotonic() > pause_at)
            if not carrier.jobs and (due is None or self._set_alarm(due)):
                return carrier.suspend(may_get_jobs=carrier is self._first or not carrier.answered)

    def _set_alarm(self, due: float) -> bool:
        """A sleep cannot be called off, so there is one only for a time before all others. False if it has rung."""
        now = time.monotonic()
        due = max(due, now + _SHORTEST_SLEEP)
        if self._alarms and min(self._alarms) <= due:
            return True
        self._alarms.append(due)
        self.begin(host_clock.sleep(math.ceil((due - now) * 1000)), lambda _: self._alarms.remove(due), for_call=False)
        return due in self._alarms
