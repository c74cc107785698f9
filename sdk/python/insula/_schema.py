"""Derives a JSON Schema from annotations, with a reader that checks JSON against it and makes the annotated types.

The schemas are plain enough for every provider: no references, and no `null` beside an optional member's type.
"""

import dataclasses
import json
import math
import re
import types
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from enum import Enum
from typing import Annotated, Any, Literal, NamedTuple, NotRequired, Required, get_args, get_origin

from . import _docstrings
from ._text import to_json
from ._wire import union_members
from .errors import DeclarationError, Invalid

ABSENT: Any = object()
"""A member may be left out, and has no default to show."""
REQUIRED: Any = object()

_JSON_TYPES: dict[Any, str] = {str: "string", int: "integer", float: "number", bool: "boolean"}
_SUPPORTED = "str, int, float, bool, date, datetime, Any, a Literal, Enum, list, dict, dataclass or TypedDict"


@dataclass(frozen=True)
class Field:
    """Describes and bounds a value, as in `Annotated[int, Field(minimum=1)]`. The lengths are of a string or a list."""

    description: str | None = None
    _: dataclasses.KW_ONLY
    title: str | None = None
    minimum: float | None = None
    maximum: float | None = None
    min_length: int | None = None
    max_length: int | None = None
    pattern: str | None = None


class Shape(NamedTuple):
    """`read` takes a JSON value and the name that an error should give it."""

    schema: dict[str, Any]
    read: Callable[[Any, str], Any]


class Member(NamedTuple):
    name: str
    hint: Any
    default: Any


def schema_of(hint: Any) -> dict[str, Any]:
    """The JSON Schema of a type, such as a dataclass."""
    return shape_of(hint, getattr(hint, "__name__", "the type")).schema


def _misfit(where: str, expected: str, value: Any) -> Invalid:
    shown = json.dumps(value, ensure_ascii=False)
    return Invalid(f"`{where}` must be {expected}, not {shown[:60]}{'…' * (len(shown) > 60)}")


def shape_of(hint: Any, where: str, inside: tuple[Any, ...] = ()) -> Shape:
    if hint in inside:
        raise DeclarationError(f"the type of {where} contains itself, which a model's tools cannot express")
    origin, arguments = get_origin(hint) or hint, get_args(hint)

    def inner(hint: Any) -> Shape:
        return shape_of(hint, where, inside)

    if origin is Annotated:
        return _annotated(inner(arguments[0]), arguments[1:], where)
    if origin in (Required, NotRequired):
        return inner(arguments[0])
    if isinstance(hint, typing.NewType):
        return inner(hint.__supertype__)
    if type(hint).__name__ == "TypeAliasType":
        return shape_of(hint.__value__, where, (*inside, hint))
    if len(members := union_members(hint)) > 1:
        return _union([inner(member) for member in members if member is not types.NoneType], types.NoneType in members)
    if hint in (Any, object):
        return Shape({}, lambda value, where: value)
    if origin is Literal:
        return _choice({value: value for value in arguments})
    if isinstance(hint, type) and issubclass(hint, Enum):
        return _choice({member.value: member for member in hint})
    if hint in (date, datetime):
        return _date(hint)
    if origin in _JSON_TYPES:
        return _scalar(hint)
    if origin in (list, Sequence, set, frozenset) or (origin is tuple and arguments[1:] == (...,)):
        return _array(inner(arguments[0] if arguments else Any), list if origin is Sequence else origin)
    if origin in (dict, Mapping) and arguments[:1] in ((), (str,)):
        return _dictionary(inner(arguments[1] if arguments else Any))
    if dataclasses.is_dataclass(hint) or typing.is_typeddict(hint):
        return object_shape(_members(hint, where), _docstrings.parse(hint.__doc__)[1], hint, (*inside, hint))
    raise DeclarationError(
        f"{where} has the type {getattr(hint, '__name__', hint)}, which JSON lacks. Use {_SUPPORTED}"
    )


def hints_of(annotated: Any, where: str) -> dict[str, Any]:
    try:
        return typing.get_type_hints(annotated, include_extras=True)
    except NameError as why:
        raise DeclarationError(f"the annotations of {where} cannot be read: {why}. Define that type above") from None


def _members(record: Any, where: str) -> list[Member]:
    hints = hints_of(record, where)
    if typing.is_typeddict(record):
        # With postponed annotations, `__required_keys__` does not see the two markers.
        marked = {Required: True, NotRequired: False}
        required = {name: marked.get(get_origin(hints[name]), name in record.__required_keys__) for name in hints}
        return [Member(name, hint, REQUIRED if required[name] else ABSENT) for name, hint in hints.items()]

    def default(field: "dataclasses.Field[Any]") -> Any:
        if field.default_factory is not dataclasses.MISSING:
            return field.default_factory()
        return REQUIRED if field.default is dataclasses.MISSING else field.default

    return [Member(field.name, hints[field.name], default(field)) for field in dataclasses.fields(record) if field.init]


def _allows_none(hint: Any) -> bool:
    return _allows_none(get_args(hint)[0]) if get_origin(hint) is Annotated else types.NoneType in union_members(hint)


def object_shape(
    members: list[Member], descriptions: Mapping[str, str], make: Callable[..., Any], inside: tuple[Any, ...] = ()
) -> Shape:
    shapes = {member.name: shape_of(member.hint, f"`{member.name}`", inside) for member in members}
    nullable = {member.name for member in members if _allows_none(member.hint)}
    properties = {name: dict(shape.schema) for name, shape in shapes.items()}
    for name, _, default in members:
        if name in descriptions:
            properties[name]["description"] = descriptions[name]
        if not any(default is blank for blank in (REQUIRED, ABSENT, None)):
            properties[name]["default"] = json.loads(to_json(default))
    required = [name for name, _, default in members if default is REQUIRED and name not in nullable]

    def read(value: Any, where: str) -> Any:
        if not isinstance(value, dict):
            raise _misfit(where or "it", "an object", value)
        given = {}
        for name, _, default in members:
            path = f"{where}.{name}" if where else name
            # Models write null for an optional argument that they mean to leave out.
            if name in value and (value[name] is not None or default is REQUIRED or name in nullable):
                given[name] = shapes[name].read(value[name], path)
            elif name in required:
                raise Invalid(f"`{path}` is missing")
            elif default is REQUIRED:
                given[name] = None
        return make(**given)

    return Shape({"type": "object", "properties": properties} | ({"required": required} if required else {}), read)


def _scalar(kind: type) -> Shape:
    name = _JSON_TYPES[kind]

    def read(value: Any, where: str) -> Any:
        if type(value) is kind and not (isinstance(value, float) and not math.isfinite(value)):
            return value
        if kind is int and type(value) is float and value.is_integer():
            return int(value)
        if kind is float and type(value) is int and value.bit_length() < 1024:
            return float(value)
        raise _misfit(where, "an integer" if kind is int else f"a {name}", value)

    return Shape({"type": name}, read)


def _choice(choices: dict[Any, Any]) -> Shape:
    kinds = {_JSON_TYPES.get(type(choice)) for choice in choices}

    def read(value: Any, where: str) -> Any:
        if any(value == choice and isinstance(value, bool) == isinstance(choice, bool) for choice in choices):
            return choices[value]
        raise _misfit(where, f"one of {to_json(list(choices))[1:-1]}", value)

    return Shape(({"type": kinds.pop()} if len(kinds) == 1 and None not in kinds else {}) | {"enum": [*choices]}, read)


def _date(kind: type[date]) -> Shape:
    example = "a time such as 2030-01-31T09:00:00Z" if kind is datetime else "a date such as 2030-01-31"

    def read(value: Any, where: str) -> Any:
        try:
            return kind.fromisoformat(value)
        except (TypeError, ValueError):
            raise _misfit(where, example, value) from None

    return Shape({"type": "string", "description": f"{example[0].upper()}{example[1:]}."}, read)


def _array(item: Shape, make: Callable[[Iterable[Any]], Any]) -> Shape:
    def read(value: Any, where: str) -> Any:
        if not isinstance(value, list):
            raise _misfit(where, "a list", value)
        return make(item.read(member, f"{where}[{index}]") for index, member in enumerate(value))

    return Shape({"type": "array", "items": item.schema}, read)


def _dictionary(item: Shape) -> Shape:
    def read(value: Any, where: str) -> Any:
        if not isinstance(value, dict):
            raise _misfit(where, "an object", value)
        return {name: item.read(member, f"{where}.{name}") for name, member in value.items()}

    return Shape({"type": "object"} | ({"additionalProperties": item.schema} if item.schema else {}), read)


def _union(options: list[Shape], nullable: bool) -> Shape:
    def read(value: Any, where: str) -> Any:
        if value is None and nullable:
            return None
        faults = []
        for option in options:
            try:
                return option.read(value, where)
            except Invalid as fault:
                faults.append(str(fault))
        raise Invalid("; or ".join(faults))

    return Shape(options[0].schema if len(options) == 1 else {"anyOf": [option.schema for option in options]}, read)


def _annotated(shape: Shape, marks: Sequence[Any], where: str) -> Shape:
    for mark in marks:
        if isinstance(mark, str | Field):
            shape = _bounded(shape, Field(mark) if isinstance(mark, str) else mark, where)
    return shape


def _bounded(shape: Shape, field: Field, where: str) -> Shape:
    kind, numbers, sized = shape.schema.get("type"), ("integer", "number"), ("string", "array")
    unit, word = ("Items", "items") if kind == "array" else ("Length", "characters")
    rules: list[tuple[str, Any, tuple[str, ...], str, Callable[[Any, Any], object]]] = [
        ("minimum", field.minimum, numbers, "at least {}", lambda value, bound: value >= bound),
        ("maximum", field.maximum, numbers, "at most {}", lambda value, bound: value <= bound),
        (f"min{unit}", field.min_length, sized, f"at least {{}} {word} long", lambda value, bound: len(value) >= bound),
        (f"max{unit}", field.max_length, sized, f"at most {{}} {word} long", lambda value, bound: len(value) <= bound),
        ("pattern", field.pattern, ("string",), "a match for {}", lambda value, bound: re.search(bound, value)),
    ]
    rules = [rule for rule in rules if rule[1] is not None]
    for keyword, _, kinds, _, _ in rules:
        if kind not in kinds:
            raise DeclarationError(f"{where} cannot have a `{keyword}`, which is for the type {' or '.join(kinds)}")

    def read(value: Any, where: str) -> Any:
        made = shape.read(value, where)
        for _, bound, _, expected, holds in rules:
            if value is not None and not holds(value, bound):
                raise _misfit(where, expected.format(bound), value)
        return made

    words = {"title": field.title, "description": field.description}
    return Shape(shape.schema | {key: text for key, text in words.items() if text} | dict(r[:2] for r in rules), read)
