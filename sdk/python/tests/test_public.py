"""What plugins may rely on. `public.txt` can gain lines, and parameters with defaults. It must lose nothing."""

import ast
import inspect
import unittest
from pathlib import Path
from typing import is_typeddict

import insula
import insula.testing
from insula._host import IMPORTS

# Only the SDK makes these, so their constructors can change.
HANDED_OUT = {"Child", "Connection", "FakeHttp", "FakeWebSockets", "Peer", "Pending", "Stream", "WebSocket"}
# The fake host answers the plugin through methods with these names.
SERVED = {name.replace(".", "_").replace("-", "_") for name in IMPORTS}


def names_of(module):
    """Its `__all__`, or else what it defines."""
    body = ast.parse(inspect.getsource(module)).body
    defined = [node.target.id if isinstance(node, ast.AnnAssign) else getattr(node, "name", "_") for node in body]
    return getattr(module, "__all__", {name for name in defined if not name.startswith("_")})


def members_of(kind):
    """With what it inherits from private classes. Fields show as parameters."""
    bases = [base for base in kind.__mro__ if base is kind or "._" in base.__module__ or base.__name__[0] == "_"]
    names = {name for base in bases for name in vars(base).keys() - inspect.get_annotations(base).keys()}
    return {name for name in names - SERVED if not name.startswith("_")}


def parameters_of(function):
    """Names, order and kinds. Types and the values of defaults print differently in each Python."""
    parameters = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else ...)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(parameters)).replace("=Ellipsis", "=")


def lines_of(path, value):
    if inspect.ismodule(value):
        for name in sorted(names_of(value)):
            yield from lines_of(f"{path}.{name}", getattr(value, name))
    elif inspect.isclass(value) and value.__module__.startswith("insula"):
        is_made_by_authors = inspect.isfunction(value.__init__) and value.__name__ not in HANDED_OUT
        yield path + (parameters_of(value.__init__) if is_made_by_authors else "")
        if is_typeddict(value):
            yield from (f"{path}[{key}]" for key in value.__annotations__)
        for name in members_of(value):
            yield from lines_of(f"{path}.{name}", getattr(value, name))
    else:
        yield path + (parameters_of(value) if inspect.isfunction(value) or inspect.ismethod(value) else "")


def public():
    return sorted([*lines_of("insula", insula), *lines_of("insula.testing", insula.testing)])


class PublicTest(unittest.TestCase):
    maxDiff = None

    def test_the_public_names_and_their_parameters_are_those_listed(self):
        self.assertEqual(public(), Path(__file__).with_name("public.txt").read_text().splitlines())
