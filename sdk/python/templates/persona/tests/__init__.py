"""Lets the tests import the SDK and the dependencies, which `insula plugin build` keeps in the project."""

import sys
from pathlib import Path

sys.path += [str(Path(__file__).parent.parent / ".insula" / name) for name in ("sdk", "dependencies")]
