"""Takes the plugin's calls to the host, through the same conversions as a component's, to the fakes that serve them."""

import asyncio
import importlib
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from .. import _host
from .._loading import load
from .._tools import outcome
from ..conversations import Audience, OwnerChat
from ..errors import Error, Limit, NotFound
from ..plugin import Plugin
from ._driver import Driver


def load_afresh(module: str) -> Plugin[Any]:
    """Imports a plugin and its project's other modules anew, as a new instance starts with no memory."""
    earlier = sys.modules.pop(module, None)
    known = set(sys.modules)
    try:
        plugin = load(module)
        top = importlib.import_module(module.partition(".")[0])
        root = Path(next(iter(getattr(top, "__path__", [])), top.__file__) or "").parent
        for name in set(sys.modules) - known:
            file = Path(getattr(sys.modules[name], "__file__", None) or "/")
            top_level = file.relative_to(root).parts[0] if file.is_relative_to(root) else ""
            if top_level.removesuffix(".py") == name.partition(".")[0]:
                del sys.modules[name]
    finally:
        if earlier:
            sys.modules[module] = earlier
    return plugin


class Calls:
    """Cancellation."""

    def __init__(self) -> None:
        self.endings: dict[int, asyncio.Future[str]] = {}

    def end(self, id: int, how: str) -> None:
        if not self.endings[id].done():
            self.endings[id].set_result(how)

    async def calls_ended(self, id: int) -> str:
        return await asyncio.shield(self.endings[id])

    def calls_has_ended(self, id: int) -> bool:
        return self.endings[id].done()


class Conversations:
    """For whom the calls are made, and where the owner is told of trouble."""

    _OWNER_CHATS = 16

    def __init__(self, is_main: bool) -> None:
        self.is_main = is_main
        self.audiences: dict[int, Audience] = {}
        self.owner_chats: list[OwnerChat] = []

    def conversations_of_call(self, id: int) -> Audience:
        if id not in self.audiences:
            raise NotFound("the call has ended")
        return self.audiences[id]

    def conversations_is_main(self) -> bool:
        return self.is_main

    def conversations_set_owner_chats(self, ways: list[Any]) -> None:
        if len(ways) > self._OWNER_CHATS:
            raise Limit(f"a World can name {self._OWNER_CHATS} chats of the owner's at most")
        self.owner_chats = [OwnerChat(**way) for way in ways]


class Bridge:
    def __init__(self, driver: Driver, services: list[object], stubs: Mapping[str, Callable[..., Any]]) -> None:
        self._driver, self._services, self._stubs = driver, services, stubs
        self._serving: set[asyncio.Task[None]] = set()

    def call(self, name: str, arguments: list[Any]) -> Any:
        try:
            return _host.IMPORTS[name].result.encode(self._serve(name, arguments), f"the result of {name}")
        except Error:
            raise
        except Exception as fault:
            self._driver.fail(fault)
            raise

    def begin(self, name: str, arguments: list[Any], done: _host.Done) -> None:
        async def serve() -> None:
            try:
                result = await outcome(self._serve(name, arguments))
                result = _host.IMPORTS[name].result.encode(result, f"the result of {name}")
            except Exception as error:  # noqa: BLE001 - it is raised in the plugin
                result = error
                if not isinstance(error, Error):
                    self._driver.fail(error)
            done(result)

        task = self._driver.spawn(serve())
        self._serving.add(task)
        task.add_done_callback(self._serving.discard)

    def _serve(self, name: str, plain: list[Any]) -> Any:
        arguments = _host.IMPORTS[name].decode(plain)
        method = name.replace("-", "_").split(".")
        if name in self._stubs:
            return self._stubs[name](*arguments)
        if len(method) == 3:
            return getattr(arguments[0].raw, method[2])(*arguments[1:])
        for service in self._services:
            if serve := getattr(service, "_".join(method), None):
                return serve(*arguments)
        raise NotImplementedError(f'the fake host has no `{name}` of its own: use `host.stub("{name}", ...)`')
