"""A fake host's stored timers."""

import asyncio
from collections.abc import Awaitable, Callable

from ..errors import Error
from ..timers import Timer, WakeUp
from ._bot import Bot
from ._driver import Driver

_LONGEST_RETRY_SECONDS = 900


class Timers:
    def __init__(self, bot: Bot, driver: Driver, due: Callable[[Timer], Awaitable[WakeUp]]) -> None:
        self._bot, self._driver, self._due = bot, driver, due
        self._waits: dict[str, asyncio.TimerHandle] = {}
        self._firing: set[asyncio.Task[None]] = set()

    def resume(self) -> None:
        """Waits again for the timers that an earlier instance set."""
        for timer in list(self._bot.timers.values()):
            self.timers_set(timer)

    def timers_set(self, timer: Timer) -> None:
        self.timers_cancel(timer.id)
        self._bot.timers[timer.id] = timer
        self._wait(timer, (timer.at - self._bot.clock_now()).total_seconds())

    def timers_cancel(self, id: str) -> bool:
        if wait := self._waits.pop(id, None):
            wait.cancel()
        return self._bot.timers.pop(id, None) is not None

    def timers_all(self) -> list[Timer]:
        return sorted(self._bot.timers.values(), key=lambda timer: timer.at)

    def timers_clear(self) -> int:
        return sum(map(self.timers_cancel, list(self._bot.timers)))

    def _wait(self, timer: Timer, seconds: float, failures: int = 0) -> None:
        def fire() -> None:
            task = self._driver.spawn(self._fire(timer, failures))
            self._firing.add(task)
            task.add_done_callback(self._firing.discard)

        self._waits[timer.id] = self._driver.loop.call_later(seconds, fire)

    async def _fire(self, timer: Timer, failures: int) -> None:
        # The handler's answer counts only if it has not cancelled or replaced its own timer.
        try:
            wake_up = await self._due(timer)
            if self._bot.timers.get(timer.id) is timer:
                self._bot.events_push(wake_up.events, [])
                self.timers_cancel(timer.id)
                if wake_up.again:
                    self.timers_set(Timer(timer.id, wake_up.again, timer.payload))
        except Error as why:
            self._bot.log_write("warn", f"the timer `{timer.id}` failed: {why}")
            if self._bot.timers.get(timer.id) is timer:
                self._wait(timer, min(2**failures, _LONGEST_RETRY_SECONDS), failures + 1)
