"""Keeps source files in memory, for tracebacks and late imports: the running plugin has no files."""

import asyncio
import os
import sys
import zlib
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from types import ModuleType

# Tools for developers, and parts of the standard library that cannot work in the sandbox.
_USELESS = {"__phello__", "_pyrepl", "ctypes", "curses", "ensurepip", "idlelib", "multiprocessing", "pydoc_data"}
_USELESS |= {"site-packages", "tkinter", "turtle.py", "turtledemo", "unittest", "venv"}

_files: dict[str, bytes] = {}
_directories: set[str] = set()


class _Loader(SourceFileLoader):
    def get_data(self, path: str) -> bytes:
        return zlib.decompress(_files[path]) if path in _files else super().get_data(path)

    def path_stats(self, path: str) -> dict[str, float]:
        raise OSError("there is no cache of bytecode")


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        bases = [f"{directory}/{name.rpartition('.')[2]}" for directory in (sys.path if path is None else path)]
        for file in (base + ending for base in bases for ending in ("/__init__.py", ".py")):
            if file in _files:
                return spec_from_file_location(name, file, loader=_Loader(name, file))
        if portions := [base for base in bases if base in _directories]:
            namespace = ModuleSpec(name, None)
            namespace.submodule_search_locations = portions
            return namespace
        return None


def keep(root: str, skipped: Iterable[str] = ()) -> None:
    for directory, folders, files in os.walk(root):
        if directory == root:
            folders[:], files = set(folders).difference(skipped), list(set(files).difference(skipped))
        for name in files:
            if name.endswith(".py"):
                with open(f"{directory}/{name}", "rb") as file:
                    _files[file.name] = zlib.compress(file.read())
                _directories.add(directory)


def install() -> None:
    """Keeps the standard library, and has imports look among what is kept."""
    keep(os.path.dirname(asyncio.__path__[0]), _USELESS)
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder)
