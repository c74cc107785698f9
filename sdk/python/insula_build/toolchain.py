"""Fetches the pinned toolchain and the project's dependencies, unless they are there."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import BuildError
from .project import Project

# The SDK's scheduler rests on this version's internals.
VERSION = "0.25.1"
_PYTHON = "Scripts/python.exe" if os.name == "nt" else "bin/python"
_DEPENDENCIES = ".insula/dependencies"
_INTERPRETER = f"{sys.implementation.name}-{sys.version_info.major}.{sys.version_info.minor}"


def run(*command: str | Path) -> tuple[bool, str]:
    """Says whether the command succeeded, and what it printed."""
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    return done.returncode == 0, done.stdout.strip()


@contextmanager
def _draft_of(target: Path) -> Iterator[Path]:
    """A directory that appears whole or not at all, so that an interrupted or a parallel build finds no half of one."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".draft-") as scratch:
        draft = Path(scratch, target.name)
        draft.mkdir()
        yield draft
        try:
            draft.rename(target)
        except OSError:
            if not target.is_dir():
                raise


def _install(python: Path, *arguments: str | Path) -> tuple[bool, str]:
    quietly = ("--quiet", "--disable-pip-version-check", "--no-input", "--no-compile")
    return run(python, "-I", "-m", "pip", "install", *quietly, *arguments)


def fetch(project: Project) -> Path:
    """Gives the Python of an environment that has componentize-py."""
    shelf = Path(os.environ.get("INSULA_TOOLCHAINS") or project.root / ".insula/toolchains").absolute()
    home = shelf / f"componentize-py-{VERSION}-{_INTERPRETER}"
    if (home / _PYTHON).exists():
        return home / _PYTHON
    if home.exists() and not (home / _PYTHON).exists():
        # The Python that it was made from has been removed.
        shutil.rmtree(home)
    print(f"Fetching componentize-py {VERSION} into {shelf}", file=sys.stderr)
    with _draft_of(home) as draft:
        worked, output = run(sys.executable, "-m", "venv", draft)
        if not worked:
            raise BuildError(
                f"{sys.executable} cannot make a virtual environment:\n{output}\n"
                "Install its `venv` module. On Debian and Ubuntu that is `sudo apt install python3-venv`."
            )
        worked, output = _install(draft / _PYTHON, "--only-binary=:all:", f"componentize-py=={VERSION}")
        if not worked:
            raise BuildError(
                f"componentize-py {VERSION} could not be fetched:\n{output}\n"
                "Check that pip can reach its package index, and build again."
            )
    return home / _PYTHON


def _wanted(project: Project) -> str:
    return json.dumps([_INTERPRETER, project.dependencies])


def has_dependencies(project: Project) -> bool:
    record = project.root / _DEPENDENCIES / ".wanted"
    return record.is_file() and record.read_text() == _wanted(project)


def fetch_dependencies(project: Project) -> Path:
    """Gives the directory that holds them. They are fetched again when their list changes."""
    target = project.root / _DEPENDENCIES
    if has_dependencies(project):
        return target
    shutil.rmtree(target, ignore_errors=True)
    with _draft_of(target) as draft:
        if project.dependencies:
            python = fetch(project)
            print(f"Fetching {', '.join(project.dependencies)}", file=sys.stderr)
            worked, output = _install(python, "--target", draft, "--", *project.dependencies)
            if not worked:
                raise BuildError(
                    f"the dependencies could not be fetched:\n{output}\n"
                    "Check `dependencies` in pyproject.toml, and that pip can reach its package index."
                )
        (draft / ".wanted").write_text(_wanted(project))
    return target
