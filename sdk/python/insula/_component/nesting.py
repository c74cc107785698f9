"""Keeps `json.loads` from exhausting the stack, which here is a trap that any peer could cause."""

import itertools
import json
import re
from typing import Any

MAX_DEPTH = 200

_ALL_BUT_BRACKETS = re.compile(r'(?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+"?)++', re.DOTALL)
_STEPS = {"[": 1, "{": 1, "]": -1, "}": -1}


def is_too_deep(text: str) -> bool:
    if text.count("[") + text.count("{") <= MAX_DEPTH:
        return False
    steps = map(_STEPS.__getitem__, _ALL_BUT_BRACKETS.sub("", text))
    return max(itertools.accumulate(steps), default=0) > MAX_DEPTH


def limit() -> None:
    unlimited = json.JSONDecoder.decode

    def decode(self: json.JSONDecoder, s: str, *rest: Any) -> Any:
        if is_too_deep(s):
            raise json.JSONDecodeError(f"Nested more than {MAX_DEPTH} deep", s, 0)
        return unlimited(self, s, *rest)

    json.JSONDecoder.decode = decode  # type: ignore[assignment, method-assign]
