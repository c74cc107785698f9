"""Turns a Python project into a component and its manifest."""

from pathlib import Path

SDK = Path(__file__).resolve().parent.parent


class BuildError(Exception):
    """Says what is wrong and what to do."""
