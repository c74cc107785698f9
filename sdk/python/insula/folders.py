"""Directories that the plugin can use with `open` and `pathlib`."""

# mypy: disable-error-code="empty-body"
from dataclasses import dataclass
from pathlib import Path

from ._host import imported
from .errors import Denied


@dataclass
class Folder:
    name: str
    path: str
    writable: bool


@imported("folders.all")
def all() -> list[Folder]:
    """The mount's private folder and those granted."""


def path(name: str = "private") -> Path:
    """Where the private folder is, or the granted one of this name."""
    for folder in all():
        if folder.name == name:
            return Path(folder.path)
    raise Denied(f"the plugin has no folder named {name!r}")
