"""Reads a project's pyproject.toml, and copies its sources for the build."""

import shutil
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import BuildError

MAX_BYTES = 64 << 20
_NEVER_BUNDLED = {"__pycache__", "node_modules"}
_NOT_BUNDLED_AT_TOP = {"build", "dist", "target", "tests"}


@dataclass
class Project:
    root: Path
    sources: Path
    module: str
    version: str
    dependencies: list[str]

    def copy_sources(self, to: Path) -> None:
        size = 0

        def unwanted(directory: str, names: list[str]) -> list[str]:
            return [name for name in names if self._is_unwanted(Path(directory, name))]

        def copy(source: str, target: str) -> None:
            nonlocal size
            size += Path(source).stat().st_size
            if size > MAX_BYTES:
                raise BuildError(
                    f"the files in {self.sources} come to more than {MAX_BYTES >> 20} MiB.\n"
                    "Move the plugin's own into `src/`, and only those are bundled."
                )
            shutil.copyfile(source, target)

        shutil.copytree(self.sources, to, ignore=unwanted, copy_function=copy)

    def _is_unwanted(self, path: Path) -> bool:
        return (
            path.name.startswith(".")
            or path.name in _NEVER_BUNDLED
            or path.suffix == ".wasm"
            or (path.parent == self.root and path.name in _NOT_BUNDLED_AT_TOP)
            or not (path.is_file() or path.is_dir())
            or (path / "pyvenv.cfg").exists()
        )


def _lookup(table: Any, *keys: str) -> Any:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def read(root: Path) -> Project:
    try:
        table = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise BuildError(
            f"{root} has no pyproject.toml.\n`insula plugin new NAME --lang python` makes a project."
        ) from None
    except ValueError as why:
        raise BuildError(f"pyproject.toml is not valid TOML: {why}") from None

    version = _lookup(table, "project", "version")
    if not isinstance(version, str):
        raise BuildError('pyproject.toml gives no version.\nAdd `version = "0.1.0"` under `[project]`.')
    dependencies = _lookup(table, "project", "dependencies") or []
    if not isinstance(dependencies, list) or not all(isinstance(dependency, str) for dependency in dependencies):
        raise BuildError('`dependencies` in pyproject.toml must be a list of strings, such as ["humanize==4.12.3"].')
    module = _lookup(table, "tool", "insula", "module") or "plugin"
    if not isinstance(module, str) or not all(part.isidentifier() for part in module.split(".")):
        raise BuildError(
            f'`module` in pyproject.toml must be a module\'s name, such as "my_world.main", not {module!r}.'
        )

    path = module.replace(".", "/")
    for sources in (root / "src", root):
        if (sources / f"{path}.py").is_file() or (sources / path / "__init__.py").is_file():
            return Project(root, sources, module, version, dependencies)
    raise BuildError(
        f"there is no {path}.py in {root} or its `src/`.\n"
        'Declare the plugin there, or name its module in pyproject.toml: `module = "..."` under `[tool.insula]`.'
    )
