"""Checks the SDK's values against their annotations, and converts them to and from the shapes of the WIT.

The toolchain traps on a value of the wrong type, so nothing reaches it unchecked. In the plain form a record is a dict,
an enum is its name and a variant is a pair of a case and its payload.
"""

import dataclasses
import json
import math
import re
import reprlib
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, Union, get_args, get_origin, get_type_hints

from ._text import to_json, well_formed

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


class Codec(NamedTuple):
    """`encode` also takes the name that an error should give the value."""

    encode: Callable[[Any, str], Any]
    decode: Callable[[Any], Any]


class Named(NamedTuple):
    """The WIT's name for a field or a case, where that is not the Python name."""

    name: str


class Case:
    """A case of a variant, as a dataclass whose one field, if it has any, is the payload."""


def misfit(where: str, expected: str, value: object) -> TypeError:
    return TypeError(f"{where} must be {expected}, not {reprlib.repr(value)}")


def _same(value: Any) -> Any:
    return value


def _checked(expected: str, fits: Callable[[Any], bool], convert: Callable[[Any], Any] = _same) -> Codec:
    def encode(value: Any, where: str) -> Any:
        if not fits(value):
            raise misfit(where, expected, value)
        return convert(value)

    return Codec(encode, _same)


def _unsigned(bits: int) -> Codec:
    top = 2**bits - 1
    return _checked(f"an int from 0 to {top}", lambda value: isinstance(value, int) and 0 <= value <= top, int)


def _seconds(bits: int) -> Codec:
    return _checked(
        "a number of seconds that is not negative",
        lambda value: isinstance(value, int | float) and value >= 0,
        lambda value: math.ceil(min(round(value * 1000, 6), 2**bits - 1)),
    )._replace(decode=lambda ms: ms / 1000)


def pairs(make: Callable[[list[tuple[str, str]]], Any] = dict, value_field: str = "value") -> Codec:
    """A mapping that the WIT has as a list of records."""

    def encode(value: Any, where: str) -> Any:
        if not isinstance(value, Mapping):
            raise misfit(where, "a dict", value)
        return [
            {"name": _TEXT.encode(name, f"a key of {where}"), value_field: _TEXT.encode(item, f"{where}[{name!r}]")}
            for name, item in getattr(value, "pairs", value.items())
        ]

    return Codec(encode, lambda plain: make([(pair["name"], pair[value_field]) for pair in plain]))


_TEXT = _checked("a str", lambda value: isinstance(value, str), well_formed)
_SIMPLE: dict[Any, Codec] = {
    str: _TEXT,
    int: _unsigned(64),
    bool: _checked("a bool", lambda value: isinstance(value, bool)),
    bytes: _checked("bytes", lambda value: isinstance(value, bytes | bytearray | memoryview), bytes),
    types.NoneType: Codec(lambda value, where: None, _same),
    datetime: _checked(
        "a datetime with a time zone",
        lambda value: isinstance(value, datetime) and value.utcoffset() is not None,
        lambda value: (value - _EPOCH) // _MILLISECOND,
    )._replace(decode=lambda ms: _EPOCH + ms * _MILLISECOND),
}

Signed: TypeAlias = Annotated[int, _checked("an int", lambda value: isinstance(value, int))]
U16: TypeAlias = Annotated[int, _unsigned(16)]
U32: TypeAlias = Annotated[int, _unsigned(32)]
Seconds: TypeAlias = Annotated[float, _seconds(32)]
LongSeconds: TypeAlias = Annotated[float, _seconds(64)]
Json: TypeAlias = Annotated[Any, Codec(lambda value, where: to_json(value), json.loads)]
Pairs: TypeAlias = Annotated[Mapping[str, str], pairs()]


def union_members(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, types.UnionType) else (hint,)


def codec(hint: Any) -> Codec:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return next((mark for mark in arguments[1:] if isinstance(mark, Codec)), None) or codec(arguments[0])
    if origin is Literal:
        return _checked(f"one of {', '.join(map(repr, arguments))}", lambda value: value in arguments)
    if origin in (list, Sequence):
        return _list(codec(arguments[0]))
    if len(members := union_members(hint)) > 1:
        present = [member for member in members if member is not types.NoneType]
        inner = codec(present[0]) if len(present) == 1 else _variant(present)
        return inner if len(present) == len(members) else _option(inner)
    if dataclasses.is_dataclass(hint):
        return _record(hint)
    return _SIMPLE[hint]


def _option(inner: Codec) -> Codec:
    return Codec(
        lambda value, where: None if value is None else inner.encode(value, where),
        lambda plain: None if plain is None else inner.decode(plain),
    )


def _list(item: Codec) -> Codec:
    def encode(value: Any, where: str) -> Any:
        if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
            raise misfit(where, "a list", value)
        return [item.encode(member, f"{where}[{index}]") for index, member in enumerate(value)]

    return Codec(encode, lambda plain: [item.decode(member) for member in plain])


def _wit_name(hint: Any, default: str) -> str:
    return next((mark.name for mark in getattr(hint, "__metadata__", ()) if isinstance(mark, Named)), default)


def fields_of(record: Any) -> list[tuple[str, str, Codec]]:
    """Each field's name in Python and in the WIT, and its codec."""
    hints = get_type_hints(record, include_extras=True)
    names = [field.name for field in dataclasses.fields(record)]
    return [(name, _wit_name(hints[name], name), codec(hints[name])) for name in names]


def _record(record: Any) -> Codec:
    fields = fields_of(record)

    def encode(value: Any, where: str) -> Any:
        if not isinstance(value, record):
            raise misfit(where, f"of type {record.__name__}", value)
        return {key: field.encode(getattr(value, name), f"{where}.{name}") for name, key, field in fields}

    return Codec(encode, lambda plain: record(**{name: field.decode(plain[key]) for name, key, field in fields}))


def _payload(case: Any) -> Codec:
    for name, _, field in fields_of(case):
        return _unwrapping(case, name, field)
    return Codec(lambda value, where: None, lambda plain: case())


def _unwrapping(case: Any, name: str, field: Codec) -> Codec:
    return Codec(
        lambda value, where: field.encode(getattr(value, name), f"{where}.{name}"),
        lambda plain: case(field.decode(plain)),
    )


def _bare(hint: Any) -> Any:
    return get_args(hint)[0] if get_origin(hint) is Annotated else hint


def case_names(member: Any) -> tuple[str, ...]:
    """The cases of a variant that one member of a union stands for."""
    if get_origin(member) is Literal:
        return get_args(member)
    return (_wit_name(member, re.sub(r"(?<=.)(?=[A-Z])", "-", getattr(_bare(member), "__name__", "")).lower()),)


def _variant(members: list[Any]) -> Codec:
    words = [word for member in members if get_origin(member) is Literal for word in get_args(member)]
    cases: dict[str, tuple[Any, Codec]] = {}
    for member in (member for member in members if get_origin(member) is not Literal):
        kind, (name,) = _bare(member), case_names(member)
        cases[name] = kind, _payload(kind) if issubclass(kind, Case) else codec(member)
    expected = " or ".join([*map(repr, words), *(kind.__name__ for kind, _ in cases.values())])

    def encode(value: Any, where: str) -> Any:
        if value in words:
            return value, None
        for name, (kind, payload) in cases.items():
            if isinstance(value, kind):
                return name, payload.encode(value, where)
        raise misfit(where, expected, value)

    return Codec(encode, lambda plain: plain[0] if plain[0] in words else cases[plain[0]][1].decode(plain[1]))


class Signature:
    """A function of the WIT, typed as the Python function that stands for it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        hints = get_type_hints(function, include_extras=True)
        result = hints.pop("return")
        self.parameters = {parameter: codec(hint) for parameter, hint in hints.items()}
        self.result = codec(result)
        self.may_be_none = types.NoneType in union_members(result)

    def encode(self, arguments: Iterable[Any]) -> list[Any]:
        named = zip(self.parameters.items(), arguments, strict=True)
        return [parameter.encode(argument, name) for (name, parameter), argument in named]

    def decode(self, arguments: Iterable[Any]) -> list[Any]:
        return [parameter.decode(plain) for parameter, plain in zip(self.parameters.values(), arguments, strict=True)]
