"""Loads a plugin under this Python and writes its manifest. That finds most faults long before the toolchain would.

It is run in a process of its own, which sees only the standard library, the SDK, the project and its dependencies.
"""

import json
import os
import sys
from pathlib import Path


def main(sources: str, dependencies: str, sdk: str, module: str, version: str, out: str) -> str | None:
    sys.path += [sources, dependencies, sdk]
    from insula._loading import explain, load

    os.chdir(sources)
    try:
        for file in sorted(Path(sources).rglob("*.py")):
            compile(file.read_bytes(), file, "exec")
        manifest = load(module).manifest.to_dict(version)
    except BaseException as error:  # noqa: BLE001 - whatever the author's module does
        advice = ""
        if isinstance(error, ModuleNotFoundError):
            advice = f"\nIf `{error.name}` comes from a package, add that to `dependencies` in pyproject.toml."
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        return explain(error, sources + os.sep).replace(dependencies + os.sep, "") + advice
    Path(out).write_text(json.dumps(manifest, indent=2) + "\n")
    return None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
