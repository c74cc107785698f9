"""Tools as typed functions."""

import inspect
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

from . import _docstrings
from ._schema import REQUIRED, Member, Shape, hints_of, object_shape
from ._text import to_json
from ._wire import Json, Seconds, codec
from .errors import DeclarationError, Invalid
from .records import ToolCall, ToolResult, ToolTag


class ToolOptions(TypedDict, total=False):
    """What `@plugin.tool(...)` takes.

    Attributes:
        name: In place of the function's name.
        description: In place of its docstring.
        parameters: A JSON Schema in place of the derived one. The arguments then arrive unchecked, as keywords.
        tags: What it does, so that a Persona can choose tools by tag.
        barrier: Later calls in the same response do not run, so the model reads this result first.
        ends_turn: The turn ends after it.
        interruptible: An `interrupt` event or the operator's stop cancels it.
        deadline: The seconds after which it is cancelled, if fewer than the mount allows.
    """

    name: str
    description: str
    parameters: Mapping[str, Any]
    tags: Sequence[ToolTag]
    barrier: bool
    ends_turn: bool
    interruptible: bool
    deadline: float


@dataclass
class ToolDeclaration:
    name: str
    description: str
    parameters: Json
    tags: Sequence[ToolTag] = ()
    barrier: bool = False
    ends_turn: bool = False
    interruptible: bool = False
    deadline: Seconds | None = None


_DECLARATION = codec(ToolDeclaration)


async def outcome(result: Any) -> Any:
    """What a function gave, whether or not it was async."""
    return await result if inspect.isawaitable(result) else result


class Tool:
    def __init__(self, function: Callable[..., Any], options: ToolOptions) -> None:
        if unknown := options.keys() - ToolOptions.__optional_keys__:
            raise DeclarationError(
                f"a tool has no option `{min(unknown)}`. It has {', '.join(ToolOptions.__annotations__)}"
            )
        name = options.get("name", getattr(function, "__name__", ""))
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
            raise DeclarationError(f"{name!r} cannot be a tool's name: use 1 to 64 ASCII letters, digits, `_` or `-`")
        description, descriptions = _docstrings.parse(function.__doc__)
        if not options.get("description", description):
            raise DeclarationError(f"the tool `{name}` needs a docstring, which tells the model what it does")
        self._function = function
        hints = hints_of(function, f"the tool `{name}`")
        self._call_parameters = [key for key, hint in hints.items() if hint is ToolCall]
        if "parameters" in options:
            self._shape = Shape(dict(options["parameters"]), lambda value, where: value)
        else:
            self._shape = object_shape(self._members(name, hints, descriptions), descriptions, dict)
        declared: dict[str, Any] = {"description": description, **options, "name": name}
        declared["parameters"] = self._shape.schema
        self.declaration = ToolDeclaration(**declared)
        try:
            _DECLARATION.encode(self.declaration, name)
        except (TypeError, ValueError) as why:
            raise DeclarationError(str(why)) from None

    def _members(self, tool: str, hints: dict[str, Any], descriptions: dict[str, str]) -> list[Member]:
        parameters = inspect.signature(self._function).parameters
        if stray := descriptions.keys() - parameters.keys():
            raise DeclarationError(f"the docstring of `{tool}` describes `{min(stray)}`, which is not a parameter")
        for name, parameter in parameters.items():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise DeclarationError(f"the tool `{tool}` gets its arguments by name, so it cannot take `{parameter}`")
            if name not in hints:
                raise DeclarationError(f"the parameter `{name}` of `{tool}` needs a type, as in `{name}: str`")
        return [
            Member(name, hints[name], REQUIRED if parameter.default is parameter.empty else parameter.default)
            for name, parameter in parameters.items()
            if name not in self._call_parameters
        ]

    async def run(self, call: ToolCall) -> ToolResult:
        try:
            arguments = self._shape.read(json.loads(call.arguments), "")
        except (Invalid, ValueError) as why:
            raise Invalid(f"the arguments do not fit the tool: {why}") from None
        answer = await outcome(self._function(**arguments | dict.fromkeys(self._call_parameters, call)))
        if isinstance(answer, ToolResult):
            return answer
        return ToolResult("Done." if answer is None else answer if isinstance(answer, str) else to_json(answer))
