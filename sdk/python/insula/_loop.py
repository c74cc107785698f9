"""asyncio's own event loop, made to hand control back where it would otherwise wait."""

import asyncio
import itertools
from collections.abc import Callable
from typing import Any, NoReturn


class SteppedLoop(asyncio.BaseEventLoop):
    def __init__(self, clock: Callable[[], float]) -> None:
        super().__init__()
        self._clock = clock
        # The base class asks `_selector.select` to wait, and takes timers within `_clock_resolution` as due.
        self._selector = self
        self._clock_resolution = 1e-6
        self._must_pause: Callable[[int], bool] = lambda passes: False
        self._passes = itertools.count()
        self._due: float | None = None

    def step(self, must_pause: Callable[[int], bool]) -> float | None:
        """Runs until all tasks wait, or until `must_pause(passes)`. Returns when there is next something to run."""
        self._must_pause, self._passes = must_pause, itertools.count()
        try:
            self.run_forever()
        except SystemExit as error:
            self.call_exception_handler({"message": "A task tried to exit the plugin", "exception": error})
            return self.time()
        return self._due

    def select(self, timeout: float | None) -> list[Any]:
        if timeout != 0 or self._must_pause(next(self._passes)):
            self._due = None if timeout is None else self.time() + timeout
            self.stop()
        return []

    def time(self) -> float:
        return self._clock()

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> "asyncio.Future[Any]":  # type: ignore[override]
        """There are no threads, so the function runs on this one."""

        async def run() -> Any:
            return func(*args)

        return self.create_task(run())

    async def _no_sockets(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError("a plugin connects through insula.http, insula.websocket or insula.tcp")

    async def _no_subprocesses(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError("a plugin runs programs through insula.process")

    create_connection = create_server = create_datagram_endpoint = getaddrinfo = _no_sockets
    subprocess_exec = subprocess_shell = _no_subprocesses

    def _process_events(self, events: list[Any]) -> None:
        """No file descriptors are watched."""

    def _write_to_self(self) -> None:
        """No other thread can need waking."""
