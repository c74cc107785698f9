"""Converts the plain form of `_wire` to and from the classes that componentize-py generates, by their annotations."""

import dataclasses
import enum
import re
import types
from collections.abc import Callable
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

from .._host import Resource
from .._wire import union_members


class Converter(NamedTuple):
    lower: Callable[[Any], Any]
    lift: Callable[[Any], Any]


_UNCHANGED = Converter(lambda plain: plain, lambda value: value)
_RESOURCE = Converter(lambda resource: resource.raw, lambda raw: Resource(raw, raw.finalizer))


def converter(hint: Any) -> Converter:
    if hint in (str, int, bool, bytes, types.NoneType):
        return _UNCHANGED
    if get_origin(hint) is list:
        item = converter(get_args(hint)[0])
        return Converter(lambda plain: list(map(item.lower, plain)), lambda value: list(map(item.lift, value)))
    if len(members := union_members(hint)) > 1:
        present = [member for member in members if member is not types.NoneType]
        inner = converter(present[0]) if len(present) == 1 else _variant(present)
        return inner if len(present) == len(members) else _option(inner)
    if issubclass(hint, enum.Enum):
        cases = {case.name.lower().replace("_", "-"): case for case in hint}
        return Converter(cases.__getitem__, {case: name for name, case in cases.items()}.__getitem__)
    return _record(hint) if dataclasses.is_dataclass(hint) else _RESOURCE


def _option(inner: Converter) -> Converter:
    return Converter(
        lambda plain: None if plain is None else inner.lower(plain),
        lambda value: None if value is None else inner.lift(value),
    )


def _record(record: Any) -> Converter:
    """The SDK counts in seconds, so its fields have no `_ms`. An optional field that it does not know is left empty."""
    fields = [(name, name.removesuffix("_ms"), converter(hint)) for name, hint in get_type_hints(record).items()]
    optional = {name: None for name, hint in get_type_hints(record).items() if types.NoneType in union_members(hint)}

    def lower(plain: dict[str, Any]) -> Any:
        return record(**optional | {name: field.lower(plain[key]) for name, key, field in fields if key in plain})

    return Converter(lower, lambda value: {key: field.lift(getattr(value, name)) for name, key, field in fields})


def _variant(cases: list[Any]) -> Converter:
    names = {case: re.sub(r"(?<=.)(?=[A-Z])", "-", case.__name__.partition("_")[2]).lower() for case in cases}
    payloads = {case: converter(hint) for case in cases for hint in get_type_hints(case).values()}
    by_name = {name: case for case, name in names.items()}

    def lower(plain: tuple[str, Any]) -> Any:
        case = by_name[plain[0]]
        return case(payloads[case].lower(plain[1])) if case in payloads else case()

    def lift(value: Any) -> tuple[str, Any]:
        case = type(value)
        return names[case], payloads[case].lift(value.value) if case in payloads else None

    return Converter(lower, lift)


class Function:
    """A generated function, or a method of a resource or of an exported interface."""

    def __init__(self, generated: Callable[..., Any], of_resource: bool = False) -> None:
        hints = get_type_hints(generated)
        self.generated = generated
        self.result = converter(hints.pop("return"))
        self._parameters = [_RESOURCE] * of_resource + [converter(hint) for hint in hints.values()]

    def lower(self, arguments: list[Any]) -> list[Any]:
        return [parameter.lower(plain) for parameter, plain in zip(self._parameters, arguments, strict=True)]

    def lift(self, arguments: tuple[Any, ...]) -> list[Any]:
        return [parameter.lift(value) for parameter, value in zip(self._parameters, arguments, strict=True)]
