"""Mounts a plugin for a test."""

import asyncio
import itertools
import json
import logging
import tempfile
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, Self, TypeVar

from .. import _host, inbound
from .._exports import Description, Exports
from .._logs import LogHandler
from .._text import to_json
from .._tools import ToolDeclaration
from ..conversations import Audience, Guest, OwnerChat
from ..errors import Error
from ..folders import Folder
from ..persona import HandoffRequest, Task
from ..plugin import Plugin
from ..records import ToolCall, ToolResult
from ..state import _writes
from ._bot import Bot
from ._bridge import Bridge, Calls, Conversations, load_afresh
from ._driver import Driver, Pending
from ._network import FakeHttp, FakeWebSockets, Peer, plugins_end
from ._timers import Timers

T = TypeVar("T")

_TOOL_SECONDS = 120
_START = datetime(2030, 1, 1, 12, tzinfo=UTC)


def resource(methods: object) -> _host.Resource:
    """For a stub to return where the WIT gives a resource, such as a connection or a child."""
    return _host.Resource(methods, lambda: None)


class FakeHost(Bot):
    """Runs a plugin with all the grants that it asks for, while `with` lasts. The test moves the clock."""

    def __init__(
        self,
        plugin: str | Plugin[Any] = "plugin",
        *,
        settings: Mapping[str, Any] | None = None,
        secrets: Mapping[str, str] | None = None,
        state: Mapping[str, object] | None = None,
        now: datetime = _START,
        zone: tzinfo = UTC,
        as_guest: bool = False,
    ) -> None:
        """Given a module's name, it imports that afresh at each start. A plugin object keeps what it has in memory.

        With `as_guest`, a Persona runs as the instance that serves a guest.
        """
        self._driver = Driver()
        super().__init__(lambda: now.astimezone(UTC) + timedelta(seconds=self._driver.elapsed), zone)
        self.settings.update(settings or {})
        self.secrets.update(secrets or {})
        self.state_write(_writes(state))
        self.http = FakeHttp(self)
        self.websockets = FakeWebSockets(self, self._driver)
        self._plugin = plugin
        self._stubs: dict[str, Callable[..., Any]] = {}
        self._calls = Calls()
        self._conversations = Conversations(is_main=not as_guest)
        self._ids = itertools.count(1)
        self._mounted = ExitStack()
        self._private: str | None = None

    def __enter__(self) -> Self:
        if _host.current is not None:
            raise RuntimeError("another FakeHost is running, and there can be only one at a time")
        with self._mounted:
            root, handler = logging.getLogger(), LogHandler()
            self._mounted.callback(root.setLevel, root.level)
            self._mounted.callback(root.removeHandler, handler)
            self._mounted.callback(self._end_instance)
            root.setLevel(logging.INFO)
            self._load()
            root.addHandler(handler)
            self._start()
            self._mounted = self._mounted.pop_all()
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        with self._mounted:
            if failure is None:
                self.hook("on_stop")

    @property
    def now(self) -> datetime:
        return self.clock_now()

    @property
    def tools(self) -> dict[str, ToolDeclaration]:
        """The tools on offer now, each with its `description` and its schema as `parameters`."""
        return {tool.name: tool for tool in self._describe().tools}

    @property
    def prompt(self) -> str | None:
        """The World's prompt as the bot would get it."""
        return self._filled("world")

    @property
    def guest_prompt(self) -> str | None:
        """The World's prompt for guests, if it has one."""
        return self._filled("guest")

    @property
    def owner_chats(self) -> list[OwnerChat]:
        """What this instance last gave to `conversations.set_owner_chats`."""
        return self._conversations.owner_chats

    def advance(self, time: float | timedelta) -> None:
        """Moves the clock by so many seconds, through every sleep and timer on the way."""
        self._driver.run_until(lambda: False, time.total_seconds() if isinstance(time, timedelta) else time)

    def call(self, tool: str, /, **arguments: object) -> ToolResult:
        """Calls a tool and moves the clock until it has answered. An error comes back as a failed result."""
        return self.begin(tool, **arguments).result()

    def begin(self, tool: str, /, **arguments: object) -> Pending[ToolResult]:
        """Calls a tool, which runs as far as it can without time passing."""
        return self._begin("owner" if self._conversations.is_main else Guest([]), tool, arguments)

    def call_as_guest(self, keys: Sequence[str], tool: str, /, **arguments: object) -> ToolResult:
        """As `call`, from the conversation of a guest into which this World routes by `keys`."""
        return self.begin_as_guest(keys, tool, **arguments).result()

    def begin_as_guest(self, keys: Sequence[str], tool: str, /, **arguments: object) -> Pending[ToolResult]:
        return self._begin(Guest(keys), tool, arguments)

    def _begin(self, audience: Audience, tool: str, arguments: Mapping[str, object]) -> Pending[ToolResult]:
        id = next(self._ids)
        self._conversations.audiences[id] = audience
        declared = self.tools.get(tool)
        deadline = min(declared and declared.deadline or _TOOL_SECONDS, _TOOL_SECONDS)

        async def run() -> ToolResult:
            late = self._driver.loop.call_later(deadline, self._calls.end, id, "cancelled")
            try:
                call = ToolCall(id, tool, to_json(arguments), "main", 1, 1, f"call_{id}")
                result: ToolResult = await self._serve("plugin.call", call)
                return result
            except Error as why:
                return ToolResult(f"[failed: {why}]", failed=True)
            finally:
                late.cancel()
                del self._conversations.audiences[id]

        return self._watch(run(), id)

    def hook(self, name: str, /, *arguments: object) -> Any:
        """Calls a hook by its decorator's name, as in `hook("on_page", "en")`. A failure raises its `insula.Error`."""
        return self.begin_hook(name, *arguments).result()

    def begin_hook(self, name: str, /, *arguments: object) -> Pending[Any]:
        exports = {name: hook.export for name, hook in self._exports.hooks.items() if hook.export}
        if name not in exports:
            raise ValueError(f"there is no hook {name!r} to call. There are {', '.join(exports)}")
        id = next((argument.id for argument in arguments if isinstance(argument, HandoffRequest | Task)), None)
        return self._watch(self._serve(exports[name], *arguments), id)

    def connect(self, request: inbound.Request | None = None, *, panel: str | None = None) -> Peer:
        """Opens a WebSocket to `on_socket`, or to `on_panel_socket` if given a panel."""
        peer = Peer(self._driver)
        hook = "on_socket" if panel is None else "on_panel_socket"
        self.begin_hook(hook, panel or request or inbound.Request(), plugins_end(peer))
        return peer

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Runs a coroutine as part of the plugin, and moves the clock until it has ended."""
        return self._watch(work, None).result()

    def configure(self, settings: Mapping[str, Any] | None = None, *, secrets: Mapping[str, str] | None = None) -> None:
        """Changes some settings or secrets, and tells the plugin."""
        self.settings.update(json.loads(to_json(settings or {})))
        self.secrets.update(secrets or {})
        self.hook("on_settings_changed")

    def restart(self) -> None:
        """Stops the plugin, and starts a new instance with what was stored."""
        self.hook("on_stop")
        self._end_instance()
        self._driver.renew()
        self._load()
        self._start()

    def stub(self, name: str, function: Callable[..., Any]) -> None:
        """Serves a function of the WIT, such as `cognition.think`, by one that takes the same arguments.

        Where the WIT gives a resource, return `resource(...)` of an object with its methods.
        """
        if name not in _host.IMPORTS:
            raise ValueError(f"the host has no function {name!r}")
        self._stubs[name] = function

    def folders_all(self) -> list[Folder]:
        if self.manifest.private_folder and self._private is None:
            self._private = self._mounted.enter_context(tempfile.TemporaryDirectory())
        settings, grants = self.mount_settings(), (self.manifest.grants.folders or {}).items()
        granted = [Folder(name, settings[to.setting], to.writable) for name, to in grants if to.setting in settings]
        return [Folder("private", self._private, writable=True), *granted] if self._private else granted

    def _load(self) -> None:
        plugin = load_afresh(self._plugin) if isinstance(self._plugin, str) else self._plugin
        self.manifest, self.prompts, self._exports = plugin.manifest, plugin.prompts, Exports(plugin)
        self._timers = Timers(self, self._driver, lambda timer: self._serve("timer-handler.due", timer))
        services = [self, self.http, self.websockets, self._timers, self._calls, self._conversations]
        self._conversations.owner_chats = []
        _host.current = Bridge(self._driver, services, self._stubs)

    def _start(self) -> None:
        def ended(run: "asyncio.Task[Any]") -> None:
            if not run.cancelled() and (why := run.exception()) and not self._driver.closing:
                self._driver.fail(why)

        self.hook("on_start")
        self._timers.resume()
        self._running = self._driver.spawn(self._serve("lifecycle.run"))
        self._running.add_done_callback(ended)
        self._driver.settle()

    def _end_instance(self) -> None:
        try:
            self._driver.close()
        finally:
            _host.current = None

    def _filled(self, key: str) -> str | None:
        variables = self._describe().variables
        has_one = any(prompt.key == key for prompt in self.prompts)
        return self.mount_render_prompt(key, variables) if has_one and variables is not None else None

    def _describe(self) -> Description:
        description: Description = self.run(self._serve("plugin.describe"))
        return description

    async def _serve(self, export: str, *arguments: object) -> Any:
        signature = self._exports.signatures[export]
        return signature.result.decode(await self._exports.serve(export, signature.encode(arguments)))

    def _watch(self, work: Coroutine[Any, Any, T], id: int | None) -> Pending[T]:
        task = self._driver.spawn(work)
        if id is None:
            return Pending(self._driver, task, task.cancel)
        self._calls.endings[id] = self._driver.loop.create_future()
        task.add_done_callback(lambda task: self._calls.end(id, "finished"))
        return Pending(self._driver, task, lambda: self._calls.end(id, "cancelled"))
