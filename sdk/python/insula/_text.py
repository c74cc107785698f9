"""Text and JSON as they leave the plugin."""

import dataclasses
import json
import re
from collections.abc import Mapping
from datetime import date
from enum import Enum

_UNSAFE = re.compile(r'["\\\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]')
_SHORT_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def quote(text: str) -> str:
    """Quotes outside text as one JSON string on one line, so that it cannot pass for another event or sender."""
    return '"' + _UNSAFE.sub(lambda found: _SHORT_ESCAPES.get(found[0]) or f"\\u{ord(found[0]):04x}", text) + '"'


def well_formed(text: str) -> str:
    """Replaces lone surrogates, which a `str` can hold and UTF-8 cannot."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def to_json(value: object) -> str:
    """As `json.dumps`, and also takes dataclasses, enums, dates and sets."""
    return well_formed(json.dumps(value, ensure_ascii=False, allow_nan=False, default=_simplify))


def _simplify(value: object) -> object:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    match value:
        case Enum():
            return value.value
        case date():
            return value.isoformat()
        case set() | frozenset():
            return list(value)
        case Mapping():
            return dict(value)
    raise TypeError(f"a {type(value).__name__} cannot be written as JSON")
