"""Loads the author's module and joins it to the generated bindings. This runs once, when the plugin is built."""

import asyncio
import importlib.util
import logging
import os
import sys
import time
from collections.abc import Callable
from typing import Any

from .. import _host
from .._exports import Exports
from .._loading import explain, load
from .._logs import LogHandler
from .._text import well_formed
from ..errors import BY_KIND, Cancelled, Denied, Error, Failed
from . import advice, nesting, sources
from .abi import Function, converter
from .scheduler import Scheduler, await_result, host_calls, results, world

# Where the toolchain mounts the project and its dependencies, in the order in which the build names them.
_PROJECT, _DEPENDENCIES = "/0", "/1"
# The build writes the name of the plugin's module here once the project is in place.
_MODULE_FILE = "/2/module"
# Ends a run whose build was killed. A build that is still there begins another.
_LONGEST_WAIT_SECONDS = 3600
REPORT = "<<<insula>>>"

support: Any = importlib.import_module("componentize_py_async_support")
protocols = importlib.import_module("wit_world.exports")
_ERROR = converter(importlib.import_module("wit_world.imports.types").Error)


def _class_name(name: str) -> str:
    return name.title().replace("-", "")


def _from_host(error: BaseException) -> BaseException:
    if not isinstance(error, results.Err):
        return error
    kind, message = _ERROR.lift(error.value)
    return BY_KIND[kind](message)


def _answer_for(task: "asyncio.Task[Any]") -> Any:
    error = Cancelled("the call was cancelled") if task.cancelled() else task.exception()
    if error is None:
        return results.Ok(task.result())
    error = error if isinstance(error, Error) else Failed(repr(error))
    return results.Err(_ERROR.lower((error.kind, well_formed(str(error)))))


class ComponentHost:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._functions: dict[str, Function] = {}
        for name in _host.IMPORTS:
            interface, *resource, function = name.replace("-", "_").split(".")
            # A World is built without the Persona's interfaces.
            if importlib.util.find_spec(f"wit_world.imports.{interface}"):
                owner = importlib.import_module(f"wit_world.imports.{interface}")
                owner = getattr(owner, _class_name(resource[0])) if resource else owner
                self._functions[name] = Function(getattr(owner, function), of_resource=bool(resource))

    def call(self, name: str, arguments: list[Any]) -> Any:
        function = self._function(name)
        host_calls.act_for(_host.served.get())
        try:
            return function.result.lift(function.generated(*function.lower(arguments)))
        except results.Err as error:
            raise _from_host(error) from None

    def begin(self, name: str, arguments: list[Any], done: _host.Done) -> None:
        function = self._function(name)

        def finish(outcome: Any) -> None:
            done(_from_host(outcome) if isinstance(outcome, BaseException) else function.result.lift(outcome))

        self._scheduler.begin(function.generated(*function.lower(arguments)), finish, _host.within() is not None)

    def _function(self, name: str) -> Function:
        if name not in self._functions:
            raise Denied(f"only a Persona may use `{name.partition('.')[0]}`")
        return self._functions[name]


def _method(exports: Exports, name: str, function: Function) -> Callable[..., Any]:
    async def serve(self: object, *arguments: Any) -> Any:
        advice.enter_folders()
        return function.result.lower(await exports.serve(name, function.lift(arguments)))

    return serve


def _classes(exports: Exports) -> dict[str, type]:
    """The toolchain looks for a class for each exported interface."""
    methods: dict[str, dict[str, Any]] = {}
    for name in exports.signatures:
        interface, function = name.split(".")
        protocol, method = _class_name(interface), function.replace("-", "_")
        generated = getattr(getattr(protocols, protocol), method)
        methods.setdefault(protocol, {})[method] = _method(exports, name, Function(generated))
    classes = {name: type(name, (getattr(protocols, name),), members) for name, members in methods.items()}
    return classes | {"WitWorld": type("WitWorld", (world.WitWorld,), {"python_bell": lambda self, bell: None})}


def _await_project() -> str:
    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    while not os.path.exists(_MODULE_FILE) and time.monotonic() < deadline:
        time.sleep(0.05)
    importlib.invalidate_caches()
    with open(_MODULE_FILE, encoding="utf-8") as file:
        return file.read()


def link() -> dict[str, type]:
    asyncio._set_running_loop(None)
    asyncio.set_event_loop(None)
    sources.install()
    sources.keep(_DEPENDENCIES)
    module = _await_project()
    sources.keep(_PROJECT)
    nesting.limit()
    advice.install()
    os.chdir(_PROJECT)
    logger = logging.getLogger()
    logger.setLevel(logging.INFO)
    try:
        plugin = load(module)
    except BaseException as error:
        print(
            REPORT, explain(error, f"{_PROJECT}/").replace(f'"{_DEPENDENCIES}/', '"'), REPORT, sep="\n", file=sys.stderr
        )
        raise
    # `logging.basicConfig` adds a handler for standard error, which would log each line again, as a warning.
    logger.handlers = [handler for handler in logger.handlers if type(handler) is not logging.StreamHandler]
    logger.addHandler(LogHandler(f"{_PROJECT}/"))
    scheduler = Scheduler(_answer_for)
    support.first_poll, support.callback, support.await_result = scheduler.first_poll, scheduler.callback, await_result
    _host.current = ComponentHost(scheduler)
    return _classes(Exports(plugin))
