"""The steps of a build."""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

from . import SDK, BuildError, project, toolchain

# The SDK prints this before and after its account of a module that the sandbox's Python could not load.
_REPORT = "<<<insula>>>"
_ENTRY = "_insula_entry"
_COMPONENTIZE = "import sys; from componentize_py import script; sys.exit(script())"


def _inspect(plugin: project.Project, stage: Path, dependencies: Path) -> Path:
    manifest = stage / "manifest.json"
    places = (stage / "project", dependencies, stage / "sdk")
    script = Path(__file__).with_name("inspection.py")
    worked, output = toolchain.run(
        sys.executable, "-ISB", "-Xutf8", script, *places, plugin.module, plugin.version, manifest
    )
    if not (worked and manifest.exists()):
        raise BuildError(f"the plugin cannot be loaded.\n{output}")
    return manifest


def _componentize(python: Path, wit: Path, kind: str, stage: Path, dependencies: Path) -> Path:
    component = stage / "plugin.wasm"
    # It would also bundle the packages of whichever virtual environment is active.
    empty = stage / "environment"
    (empty / "lib/site-packages").mkdir(parents=True)
    worked, output = toolchain.run(
        *(python, "-I", "-c", _COMPONENTIZE, "--quiet"),
        *("--wit-path", wit, "--wit-path", SDK / "python.wit", "--world", f"insula:python/python-{kind}"),
        *("componentize", _ENTRY, "--output", component),
        *("--python-path", stage / "project", "--python-path", dependencies, "--python-path", stage / "sdk"),
        VIRTUAL_ENV=str(empty),
        RUST_BACKTRACE="0",
    )
    if not worked and _REPORT in output:
        raise BuildError(
            f"the plugin loads under this Python, but not under the sandbox's.\n{output.split(_REPORT)[1].strip()}\n"
            "That is Python 3.14 with no compiled extensions, threads, `ssl` or `ctypes`. Use packages that are pure"
            " Python, and connect through `insula.http`, `insula.websocket` or `insula.tcp`."
        )
    if not worked:
        raise BuildError(f"componentize-py failed:\n{output}")
    return component


def build(wit: Path, out: Path, manifest_out: Path) -> None:
    plugin = project.read(Path.cwd())
    if not any(wit.glob("*.wit")):
        raise BuildError(f"there are no WIT files in {wit}.\n`insula plugin build` puts them there.")
    dependencies = toolchain.fetch_dependencies(plugin)
    with tempfile.TemporaryDirectory(prefix="insula-build-") as scratch:
        stage = Path(scratch)
        plugin.copy_sources(stage / "project")
        shutil.copytree(SDK / "insula", stage / "sdk/insula", ignore=shutil.ignore_patterns("__pycache__", "testing"))
        entry = f"from insula._component.link import link\n\nglobals().update(link({plugin.module!r}))\n"
        (stage / f"sdk/{_ENTRY}.py").write_text(entry, encoding="utf-8")
        manifest = _inspect(plugin, stage, dependencies)
        kind = json.loads(manifest.read_text())["kind"]
        component = _componentize(toolchain.fetch(plugin), wit, kind, stage, dependencies)
        for made, target in ((component, out), (manifest, manifest_out)):
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(made, target)


def main() -> int:
    parser = argparse.ArgumentParser(description="Builds the Python plugin in the current directory.")
    parser.add_argument("--wit", type=Path, required=True, help="the directory of Insula's WIT files")
    parser.add_argument("--out", type=Path, required=True, help="where to write the component")
    parser.add_argument("--manifest", type=Path, required=True, help="where to write its manifest, as JSON")
    arguments = parser.parse_args()
    try:
        build(arguments.wit, arguments.out, arguments.manifest)
    except (BuildError, OSError) as why:
        print(f"error: {why}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
