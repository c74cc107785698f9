"""Hooks: the exports of the WIT that an author may take over with a decorator."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from ._tools import outcome
from ._wire import Signature
from .errors import DeclarationError

P = ParamSpec("P")
R = TypeVar("R")


class Hook(Generic[P, R]):
    """Wraps the method that is the hook's default. On a plugin, the attribute is a decorator for the author's own."""

    def __init__(self, export: str | None, default: Callable[Concatenate[Any, P], R]) -> None:
        self.export = export
        self.signature = Signature(default)
        self.name = default.__name__
        self.__doc__ = default.__doc__
        self._default: Callable[..., R] = default

    def __get__(
        self, plugin: Any, owner: type
    ) -> Callable[[Callable[P, R | None | Awaitable[R | None]]], Callable[P, Any]]:
        def register(handler: Any) -> Any:
            try:
                inspect.signature(handler).bind(*self.signature.parameters)
            except TypeError:
                expected = ", ".join(self.signature.parameters)
                raise DeclarationError(f"`{self.name}` decorates a function that takes ({expected})") from None
            if self.name in plugin._handlers:
                raise DeclarationError(f"the plugin already has a function for `{self.name}`")
            plugin._handlers[self.name] = handler
            return handler

        return register

    async def run(self, plugin: Any, *arguments: Any) -> R:
        """Where None is no answer in itself, a handler that returns it leaves the matter to the default."""
        if handler := plugin._handlers.get(self.name):
            answer: R = await outcome(handler(*arguments))
            if answer is not None or self.signature.may_be_none:
                return answer
        return self._default(plugin, *arguments)


def hook(export: str | None) -> Callable[[Callable[Concatenate[Any, P], R]], Hook[P, R]]:
    """`export` is the WIT's function, if the hook has one to itself."""
    return lambda default: Hook(export, default)


def hooks_of(kind: type) -> dict[str, Hook[..., Any]]:
    return {name: member for base in kind.__mro__ for name, member in vars(base).items() if isinstance(member, Hook)}
