"""Runs a plugin's event loop on a virtual clock."""

import asyncio
import contextvars
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

from .._loop import SteppedLoop

T = TypeVar("T")

# Work takes no time, unless tasks are still ready after so many passes of the loop: then it takes so long.
_BUSY_PASSES, _BUSY_SECONDS = 20_000, 1.0


class Stuck(AssertionError):
    """The test waits for something that the plugin is never going to do."""


class Driver:
    def __init__(self) -> None:
        self.elapsed = 0.0
        self._failure: BaseException | None = None
        self.renew()

    def renew(self) -> None:
        self.loop = SteppedLoop(lambda: self.elapsed)
        self.closing = False

    def spawn(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        return self.loop.create_task(work, context=contextvars.Context())

    def fail(self, failure: BaseException) -> None:
        """Raises this in the test, where the plugin cannot catch it."""
        self._failure = self._failure or failure

    def settle(self) -> float | None:
        """Runs all that needs no time to pass, and returns when the next thing is due."""
        due = self.loop.step(lambda passes: passes >= _BUSY_PASSES)
        failure, self._failure = self._failure, None
        if failure:
            raise failure
        return due

    def run_until(self, done: Callable[[], bool], seconds: float) -> bool:
        """Moves the clock from one due thing to the next, until `done` or for so many seconds."""
        end = self.elapsed + seconds
        while True:
            due = self.settle()
            if done() or self.elapsed >= end:
                return done()
            if due is not None and due <= self.elapsed:
                due = self.elapsed + _BUSY_SECONDS
            self.elapsed = end if due is None else min(end, due)

    def close(self) -> None:
        """Cancels what still runs, so that nothing of one test is left for the next."""
        if self.loop.is_closed():
            return
        self.closing = True
        for task in asyncio.all_tasks(self.loop):
            task.cancel()
        try:
            self.settle()
            self.spawn(self.loop.shutdown_asyncgens())
            self.settle()
        finally:
            self.loop.close()


class Pending(Generic[T]):
    """A call into the plugin that the test goes on beside."""

    def __init__(self, driver: Driver, task: "asyncio.Task[T]", cancel: Callable[[], object]) -> None:
        self._driver, self._task, self._cancel = driver, task, cancel
        # The test need not ask for the result.
        task.add_done_callback(lambda task: task.cancelled() or task.exception())
        driver.settle()

    @property
    def done(self) -> bool:
        return self._task.done()

    def cancel(self) -> None:
        """Cancels it as the host would."""
        self._cancel()
        self._driver.settle()

    def result(self, within: float = 3600) -> T:
        """Moves the clock until it has ended. Raises `Stuck` if that takes more than `within` seconds."""
        if not self._driver.run_until(self._task.done, within):
            raise Stuck(f"the call had not ended after {within} s of the fake clock")
        return self._task.result()
