"""Reads a JSON object of files and their text, and prints which of them imports which."""

import ast
import json
import sys
from collections.abc import Iterator
from pathlib import PurePosixPath

Sources = dict[str, str]


def file_of(module: PurePosixPath, sources: Sources) -> str | None:
    return next((file for file in (f"{module}.py", str(module / "__init__.py")) if file in sources), None)


def imported_by(file: PurePosixPath, sources: Sources) -> Iterator[str | None]:
    top = next((folder for folder in file.parents if str(folder / "__init__.py") not in sources), file.parent)
    for node in ast.walk(ast.parse(sources[str(file)], str(file))):
        if isinstance(node, ast.Import):
            yield from (file_of(top.joinpath(*alias.name.split(".")), sources) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = file.parents[node.level - 1] if node.level else top
            module = base.joinpath(*(node.module or "").split("."))
            yield from (file_of(module / alias.name, sources) or file_of(module, sources) for alias in node.names)


def main() -> None:
    sources: Sources = json.load(sys.stdin.buffer)
    imports = [{"from": file, "to": to} for file in sources for to in imported_by(PurePosixPath(file), sources) if to]
    json.dump(imports, sys.stdout)


if __name__ == "__main__":
    main()
