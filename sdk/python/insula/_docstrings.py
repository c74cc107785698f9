"""Splits a docstring into a description and what it says of each parameter."""

import inspect
import re

_NAMING = ("Args", "Arguments", "Parameters", "Attributes")
_HEADING = re.compile(rf"({'|'.join(_NAMING)}|Returns|Yields|Raises):")
_SPHINX_FIELD = re.compile(r":(?:(?:param|ivar)\s+(?:[^:]*\s)?(\w+)|\w+[^:]*):(?:\s+(.*))?")
_GOOGLE_ENTRY = re.compile(r"(\w+)\s*(?:\(.*?\))?:(.*)")


def parse(docstring: str | None) -> tuple[str, dict[str, str]]:
    """Reads Google's `Args:` and `Attributes:` sections, and Sphinx's `:param name:` fields."""
    description: list[str] = []
    entries: dict[str, list[str]] = {}
    target, section, entry_depth = description, None, None
    for line in inspect.cleandoc(docstring or "").splitlines():
        text = line.strip()
        depth = len(line) - len(line.lstrip())
        if not depth and (heading := _HEADING.fullmatch(text)):
            target, section, entry_depth = [], heading[1], None
        elif not depth and (field := _SPHINX_FIELD.fullmatch(text)):
            target, section = [field[2] or ""], None
            entries[field[1] or ""] = target
        elif text and not depth:
            target, section = description, None
            target.append(line)
        elif section in _NAMING and entry_depth in (None, depth) and (entry := _GOOGLE_ENTRY.fullmatch(text)):
            target, entry_depth = [entry[2]], depth
            entries[entry[1]] = target
        else:
            target.append(line)
    return "\n".join(description).strip(), {
        name: " ".join(" ".join(lines).split()) for name, lines in entries.items() if name
    }
