"""The SDK against the WIT, so that neither gains a function, field or case without the other."""

import dataclasses
import re
import sys
import typing
import unittest
from pathlib import Path

import insula
from insula import _exports, _host, _wire

SDK = Path(__file__).parent.parent
WIT = re.sub(r"//.*", "", "".join(file.read_text() for file in (SDK.parent.parent / "wit").glob("*.wit")))
INTERFACES = dict(re.findall(r"^interface ([\w-]+) \{(.*?)^\}", WIT, re.DOTALL | re.MULTILINE))
EXPORTED = set(re.findall(r"export ([\w-]+);", WIT))
EXPORTS = _exports.Exports(insula.Persona("any"))


def functions(interfaces):
    """Each function's name and its number of parameters."""
    found = {}
    for interface in interfaces:
        body = INTERFACES[interface]
        resources = dict(re.findall(r"resource ([\w-]+) \{(.*?)\}", body, re.DOTALL))
        parts = {f"{interface}.{name}": methods for name, methods in resources.items()}
        parts[interface] = re.sub(r"resource [\w-]+ \{.*?\}", "", body, flags=re.DOTALL)
        for owner, text in parts.items():
            for name, parameters in re.findall(r"([\w-]+): (?:async )?func\((.*?)\)", text, re.DOTALL):
                found[f"{owner}.{name}"] = parameters.count(":") + (owner != interface)
    return found


def members(keyword):
    for name, body in re.findall(rf"{keyword} ([\w-]+) \{{(.*?)\}}", WIT, re.DOTALL):
        yield name, frozenset(re.findall(r"^\s*([\w-]+)", body, re.MULTILINE))


def sdk_values():
    modules = [module for name, module in sys.modules.items() if name.startswith("insula.")]
    return [value for module in modules for value in vars(module).values()]


def sdk_records():
    return [value for value in sdk_values() if isinstance(value, type) and dataclasses.is_dataclass(value)]


def sdk_hints():
    annotated = sdk_records() + [value for value in sdk_values() if hasattr(value, "__wrapped__")]
    hints = [hint for value in annotated for hint in typing.get_type_hints(value, include_extras=True).values()]
    hints += [value for value in sdk_values() if typing.get_origin(value)]
    for hint in hints:
        hints += typing.get_args(hint)
    return hints


class WitTest(unittest.TestCase):
    def test_every_import_is_bound_with_its_parameters(self):
        expected = functions(INTERFACES.keys() - EXPORTED)
        # The scheduler calls these itself.
        del expected["clock.sleep"], expected["calls.current"], expected["calls.act-for"]
        self.assertEqual({name: len(bound.parameters) for name, bound in _host.IMPORTS.items()}, expected)

    def test_every_export_is_served_with_its_parameters(self):
        served = {name: len(signature.parameters) for name, signature in EXPORTS.signatures.items()}
        self.assertEqual(served, functions(EXPORTED))

    def test_a_world_is_built_with_the_interfaces_that_it_serves(self):
        built = set(re.findall(r"export insula:plugin/([\w-]+)@", (SDK / "python.wit").read_text())) | {"plugin"}
        self.assertEqual(built, {name.split(".")[0] for name in _exports.Exports(insula.World("any")).signatures})

    def test_every_record_has_a_dataclass_with_its_fields(self):
        known = []
        for record in sdk_records():
            hints = typing.get_type_hints(record, include_extras=True)
            known.append({_wire._wit_name(hints[field.name], field.name) for field in dataclasses.fields(record)})
        # These are dicts and datetimes in Python.
        converted = {"pair", "prompt-variable", "zoned-time"}
        for name, fields in members("record"):
            if name not in converted:
                self.assertIn({field.removesuffix("-ms").replace("-", "_") for field in fields}, known, name)

    def test_every_enum_has_a_literal_with_its_cases(self):
        known = [set(typing.get_args(hint)) for hint in sdk_hints() if typing.get_origin(hint) is typing.Literal]
        for name, cases in members("enum"):
            self.assertIn(cases, known, name)

    def test_every_variant_has_a_union_with_its_cases(self):
        known = [set(insula.errors.BY_KIND)]
        known += [
            {name for member in _wire.union_members(hint) for name in _wire.case_names(member)} for hint in sdk_hints()
        ]
        for name, cases in members("variant"):
            self.assertIn(cases, known, name)
