"""The steps of a build."""

import argparse
import contextlib
import json
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from . import SDK, BuildError, project, toolchain
from .draft import Draft


def _inspect(plugin: project.Project, sources: Path, dependencies: Path, manifest: Path) -> None:
    script = Path(__file__).with_name("inspection.py")
    places = (sources, dependencies, SDK)
    worked, output = toolchain.run(
        sys.executable, "-ISB", "-Xutf8", script, *places, plugin.module, plugin.version, manifest
    )
    if not (worked and manifest.exists()):
        raise BuildError(f"the plugin cannot be loaded.\n{output}")


class Builder:
    def __init__(self, wit: Path, out: Path, manifest: Path) -> None:
        self._wit, self._out, self._manifest = wit, out, manifest
        self._draft: Draft | None = None
        # What the draft was begun for, or else the last build: the toolchain, the kind and the dependencies.
        self._terms: tuple[Path, str, Path] | None = None

    def prepare(self) -> None:
        """Begins the next build, supposing that only the source will change."""
        if self._draft and not self._draft.is_waiting():
            self.discard()
        if self._terms and not self._draft:
            python, kind, dependencies = self._terms
            self._draft = Draft(python, self._wit, kind, dependencies)

    def discard(self) -> None:
        if self._draft:
            self._draft.discard()
        self._draft = None

    def build(self) -> None:
        plugin = project.read(Path.cwd())
        if not any(self._wit.glob("*.wit")):
            raise BuildError(f"there are no WIT files in {self._wit}.\n`insula plugin build` puts them there.")
        if not toolchain.has_dependencies(plugin):
            # The draft has the old ones' directory open.
            self.discard()
            self._terms = None
        dependencies = toolchain.fetch_dependencies(plugin)
        with tempfile.TemporaryDirectory(prefix="insula-build-") as scratch:
            sources, manifest = Path(scratch, "project"), Path(scratch, "manifest.json")
            plugin.copy_sources(sources)
            _inspect(plugin, sources, dependencies, manifest)
            kind = json.loads(manifest.read_text())["kind"]
            terms = (toolchain.fetch(plugin), kind, dependencies)
            if terms != self._terms:
                self.discard()
            self._terms = terms
            self.prepare()
            assert self._draft
            try:
                component = self._draft.finish(sources, plugin.module)
            finally:
                self.discard()
            for target in (self._out, self._manifest):
                target.parent.mkdir(parents=True, exist_ok=True)
            self._out.write_bytes(component)
            shutil.copyfile(manifest, self._manifest)


def _builds(builder: Builder) -> bool:
    try:
        builder.build()
    except (BuildError, OSError) as why:
        print(f"error: {why}", file=sys.stderr)
        return False
    return True


def _serve(builder: Builder) -> None:
    for line in sys.stdin:
        if line.strip() == "build":
            print("built" if _builds(builder) else "failed", flush=True)
        else:
            # If it cannot begin now, the next build will say why.
            with contextlib.suppress(OSError):
                builder.prepare()


def _tidy_up_when_ended() -> None:
    """By default, closing the terminal would end this at once, and leave the draft's files behind."""
    endings = [number for number in signal.Signals if number.name in ("SIGHUP", "SIGTERM")]

    def end(number: int, _frame: object) -> None:
        for ending in endings:
            signal.signal(ending, signal.SIG_IGN)
        sys.exit(128 + number)

    for ending in endings:
        # `nohup` has it ignored.
        if signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, end)


def main() -> int:
    parser = argparse.ArgumentParser(description="Builds the Python plugin in the current directory.")
    parser.add_argument("--wit", type=Path, required=True, help="the directory of Insula's WIT files")
    parser.add_argument("--out", type=Path, required=True, help="where to write the component")
    parser.add_argument("--manifest", type=Path, required=True, help="where to write its manifest, as JSON")
    parser.add_argument(
        "--serve",
        action="store_true",
        help="take the lines `build`, answered with `built` or `failed`, and `prepare`, until the input ends",
    )
    arguments = parser.parse_args()
    builder = Builder(arguments.wit, arguments.out, arguments.manifest)
    _tidy_up_when_ended()
    try:
        if not arguments.serve:
            return 0 if _builds(builder) else 1
        _serve(builder)
    except (KeyboardInterrupt, BrokenPipeError):
        return 130
    finally:
        builder.discard()
    return 0
