"""Serves the host's calls into a plugin. Whatever the author's code does, the call ends in a result or an `Error`."""

import asyncio
import functools
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any

from . import tap
from ._hooks import hooks_of
from ._logs import advice_for
from ._tools import ToolDeclaration
from ._wire import Pairs, Signature
from .calls import _cancellable
from .errors import BY_KIND, Cancelled, Error, Failed, NotFound
from .persona import HandoffRequest, Task
from .plugin import Plugin
from .prompts import Prompt
from .records import ToolCall, ToolResult
from .websocket import WebSocket

log = logging.getLogger("insula")


@dataclass
class Description:
    tools: Sequence[ToolDeclaration]
    prompts: Sequence[Prompt]
    variables: Pairs | None
    tap: tap.Mode


class Exports:
    def __init__(self, plugin: Plugin[Any]) -> None:
        self._plugin = plugin
        self.hooks = hooks_of(type(plugin))
        self._handlers: dict[str, Callable[..., Awaitable[Any]]] = {
            "plugin.describe": self._describe,
            "plugin.call": self._call,
            "lifecycle.run": self._run,
        }
        self.signatures = {name: Signature(handler) for name, handler in self._handlers.items()}
        self._titles = {"plugin.describe": "the description", "lifecycle.run": "a background task"}
        for hook in self.hooks.values():
            if hook.export:
                self.signatures[hook.export] = hook.signature
                self._handlers[hook.export] = functools.partial(hook.run, plugin)
                self._titles[hook.export] = f"`{hook.name}`"

    async def serve(self, export: str, plain: list[Any]) -> Any:
        """Takes and gives the plain form of `_wire`. Must be the only work of its task."""
        signature, what = self.signatures[export], self._titles.get(export, "a call")
        try:
            arguments = signature.decode(plain)
            async with AsyncExitStack() as stack:
                for argument in arguments:
                    if isinstance(argument, ToolCall):
                        what = f"the tool `{argument.name}`"
                    if isinstance(argument, ToolCall | HandoffRequest | Task):
                        stack.enter_context(_cancellable(argument.id))
                    if isinstance(argument, WebSocket):
                        await stack.enter_async_context(argument)
                return signature.result.encode(await self._handlers[export](*arguments), "the result")
        except GeneratorExit:
            raise
        except BaseException as error:
            raise _explained(error, what) from error

    async def _describe(self) -> Description:
        plugin = self._plugin
        variables = await self.hooks["prompt_variables"].run(plugin)
        tools = [tool.declaration for tool in plugin._tools.values()]
        return Description(tools, plugin.prompts, variables, plugin.tap_mode if "on_tap" in plugin._handlers else "off")

    async def _call(self, call: ToolCall) -> ToolResult:
        if tool := self._plugin._tools.get(call.name):
            return await tool.run(call)
        raise NotFound(f'there is no tool named "{call.name}" now')

    async def _run(self) -> None:
        await asyncio.gather(*(function() for function in self._plugin._background))


def _explained(error: BaseException, what: str) -> Error:
    cause = error
    while isinstance(cause, BaseExceptionGroup) and len(cause.exceptions) == 1:
        cause = cause.exceptions[0]
    if isinstance(cause, asyncio.CancelledError):
        return Cancelled("the call was cancelled")
    try:
        message = str(cause)
    except Exception:  # noqa: BLE001 - the author's `__str__`
        message = ""
    # An `Error` is an answer that the author or the host chose, not a fault in the code.
    log.log(logging.DEBUG if isinstance(cause, Error) else logging.ERROR, "%s failed", what, exc_info=error)
    if isinstance(cause, Error):
        return BY_KIND.get(cause.kind, Failed)(message)
    said = f"{type(cause).__name__}: {message}" if message else type(cause).__name__
    return Failed(f"{said}. Hint: {advice}" if (advice := advice_for(cause)) else said)
