"""Finds the plugin that a module declares, and explains why a module could not be loaded."""

import importlib
from typing import Any

from ._logs import authors_traceback
from .errors import DeclarationError
from .plugin import Plugin


def load(module: str) -> Plugin[Any]:
    found = {value for value in vars(importlib.import_module(module)).values() if isinstance(value, Plugin)}
    if len(found) != 1:
        raise DeclarationError(
            f"the module `{module}` has {len(found) or 'no'} plugins at its top level, and needs one, as in"
            ' `world = insula.World("my-world")`'
        )
    return found.pop()


def explain(error: BaseException, root: str) -> str:
    return authors_traceback(error, root).replace("\ninsula.errors.", "\n")
