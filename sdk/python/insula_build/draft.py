"""One run of componentize-py.

Most of a run goes into compiling the interpreter, of which it keeps nothing, and into loading the SDK. Neither depends
on the plugin's source, so a run can begin before there is any, and then waits for it.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from . import SDK, BuildError

# The SDK prints this before and after its account of a module that the sandbox's Python could not load.
_REPORT = "<<<insula>>>"
_ENTRY = "_insula_entry"
_COMPONENTIZE = "import sys; from componentize_py import script; sys.exit(script())"


class Draft:
    def __init__(self, python: Path, wit: Path, kind: str, dependencies: Path) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="insula-build-", ignore_cleanup_errors=True)
        self._stage = stage = Path(self._scratch.name)
        shutil.copytree(SDK / "insula", stage / "sdk/insula", ignore=shutil.ignore_patterns("__pycache__", "testing"))
        entry = "from insula._component.link import link\n\nglobals().update(link())\n"
        (stage / f"sdk/{_ENTRY}.py").write_text(entry, encoding="utf-8")
        for directory in ("project", "temporary", "environment/lib/site-packages"):
            (stage / directory).mkdir(parents=True)
        command: list[str | Path] = [python, "-I", "-c", _COMPONENTIZE, "--quiet"]
        command += ["--wit-path", wit, "--wit-path", SDK / "python.wit", "--world", f"insula:python/python-{kind}"]
        command += ["componentize", _ENTRY, "--output", stage / "plugin.wasm"]
        for place in (stage / "project", dependencies, stage / "sdk"):
            command += ["--python-path", place]
        # It would also bundle the packages of whichever virtual environment is active.
        environment = {"VIRTUAL_ENV": str(stage / "environment"), "RUST_BACKTRACE": "0"}
        environment |= dict.fromkeys(("TMPDIR", "TMP"), str(stage / "temporary"))
        with (stage / "output").open("wb") as output:
            self._process = subprocess.Popen(
                command, env=os.environ | environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )

    def is_waiting(self) -> bool:
        return self._process.poll() is None

    def finish(self, sources: Path, module: str) -> bytes:
        """Moves the sources in, and gives the component."""
        for entry in sources.iterdir():
            shutil.move(entry, self._stage / "project")
        # `link` waits for this file, which must appear whole.
        (self._stage / "module").write_text(module, encoding="utf-8")
        (self._stage / "module").rename(self._stage / "sdk/module")
        if self._process.wait() == 0:
            return (self._stage / "plugin.wasm").read_bytes()
        output = (self._stage / "output").read_text(encoding="utf-8", errors="replace").strip()
        if _REPORT not in output:
            raise BuildError(f"componentize-py failed:\n{output}")
        raise BuildError(
            f"the plugin loads under this Python, but not under the sandbox's.\n{output.split(_REPORT)[1].strip()}\n"
            "That is Python 3.14 with no compiled extensions, threads, `ssl` or `ctypes`. Use packages that are pure"
            " Python, and connect through `insula.http`, `insula.websocket` or `insula.tcp`."
        )

    def discard(self) -> None:
        self._process.kill()
        self._process.wait()
        self._scratch.cleanup()
