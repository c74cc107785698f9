import enum
import json
from dataclasses import dataclass, field
from datetime import date
from typing import Annotated, Literal, NotRequired, TypedDict

import insula
from insula import DeclarationError, Field

from . import HostedTest


class Size(enum.Enum):
    SMALL = "s"
    LARGE = "l"


@dataclass
class Line:
    """One line of an order.

    Attributes:
        item: What is ordered.
    """

    item: str
    count: Annotated[int, Field(minimum=1, maximum=9)] = 1
    extras: list[str] = field(default_factory=list)


class Address(TypedDict):
    street: str
    floor: NotRequired[int]


@dataclass
class Tree:
    children: list["Tree"]


def order(lines: list[Line], size: Size = Size.SMALL, to: Address | None = None, day: date | None = None):
    """Places an order.

    It cannot be undone.

    Args:
        lines: What to order,
            in any order: all is packed together.
        size (Size): The box.

    Returns:
        What was understood.
    """
    return repr((lines, size, to, day))


class ToolTest(HostedTest):
    def setUp(self):
        self.world = insula.World("shop")

    def offer(self, function, **options):
        self.world.tool(function, **options)
        return self.mount(self.world)

    def test_the_schema_comes_from_annotations_and_docstrings(self):
        tool = self.offer(order).tools["order"]
        self.assertEqual(tool.description, "Places an order.\n\nIt cannot be undone.")
        line = {
            "item": {"type": "string", "description": "What is ordered."},
            "count": {"type": "integer", "minimum": 1, "maximum": 9, "default": 1},
            "extras": {"type": "array", "items": {"type": "string"}, "default": []},
        }
        address = {"street": {"type": "string"}, "floor": {"type": "integer"}}
        properties = {
            "lines": {
                "type": "array",
                "items": {"type": "object", "properties": line, "required": ["item"]},
                "description": "What to order, in any order: all is packed together.",
            },
            "size": {"type": "string", "enum": ["s", "l"], "description": "The box.", "default": "s"},
            "to": {"type": "object", "properties": address, "required": ["street"]},
            "day": {"type": "string", "description": "A date such as 2030-01-31."},
        }
        self.assertEqual(tool.parameters, {"type": "object", "properties": properties, "required": ["lines"]})

    def test_sphinx_fields_and_annotated_text_describe_arguments_too(self):
        def add(a: int, b: Annotated[int, "The second."]):
            """Adds.

            :param a: The first,
                of two.
            :returns: The sum.
            """

        tool = self.offer(add).tools["add"]
        described = {name: schema["description"] for name, schema in tool.parameters["properties"].items()}
        self.assertEqual((tool.description, described), ("Adds.", {"a": "The first, of two.", "b": "The second."}))

    def test_arguments_arrive_as_the_annotated_types(self):
        host = self.offer(order)
        answer = host.call(
            "order", lines=[{"item": "tea", "count": 2.0}], size="l", to={"street": "A"}, day="2030-02-03"
        )
        self.assertEqual(answer.text, repr(([Line("tea", 2)], Size.LARGE, {"street": "A"}, date(2030, 2, 3))))

    def test_null_leaves_an_optional_argument_at_its_default(self):
        answer = self.offer(order).call("order", lines=[], size=None, to=None)
        self.assertEqual(answer.text, repr(([], Size.SMALL, None, None)))

    def test_a_misfit_is_named_by_its_path(self):
        host = self.offer(order)
        for arguments, message in [
            ({}, "`lines` is missing"),
            ({"lines": None}, "`lines` must be a list, not null"),
            ({"lines": [{"item": 3}]}, "`lines[0].item` must be a string, not 3"),
            ({"lines": [{"item": "", "count": True}]}, "`lines[0].count` must be an integer, not true"),
            ({"lines": [{"item": "", "count": 1.5}]}, "`lines[0].count` must be an integer, not 1.5"),
            ({"lines": [{"item": "", "count": 10}]}, "`lines[0].count` must be at most 9, not 10"),
            ({"lines": [], "size": "m"}, '`size` must be one of "s", "l", not "m"'),
            ({"lines": [], "to": {}}, "`to.street` is missing"),
            ({"lines": [], "day": "soon"}, '`day` must be a date such as 2030-01-31, not "soon"'),
        ]:
            answer = host.call("order", **arguments)
            self.assertTrue(answer.failed)
            self.assertEqual(answer.text, f"[failed: the arguments do not fit the tool: {message}]")

    def test_unions_lengths_and_patterns_are_checked(self):
        def pick(code: Annotated[str, Field(max_length=3, pattern="^a")] = "a", what: int | Literal["all"] = 0):
            """Picks."""
            return [code, what]

        host = self.offer(pick)
        self.assertEqual(json.loads(host.call("pick", code="abc", what="all").text), ["abc", "all"])
        self.assertIn("at most 3 characters long", host.call("pick", code="abcd").text)
        self.assertIn("a match for ^a", host.call("pick", code="b").text)
        self.assertIn('must be an integer, not "x"; or `what` must be one of "all"', host.call("pick", what="x").text)

    def test_a_result_is_text_json_or_done(self):
        answers = iter(["é", {"line": Line("é")}, None, insula.ToolResult("no", failed=True), "\ud83d"])
        host = self.offer(lambda: next(answers), name="next", description="Answers.")
        results = [host.call("next") for _ in range(5)]
        texts = ["é", '{"line": {"item": "é", "count": 1, "extras": []}}', "Done.", "no", "\ufffd"]
        self.assertEqual([result.text for result in results], texts)
        self.assertEqual([result.failed for result in results], [False, False, False, True, False])

    def test_a_tool_can_take_its_call(self):
        def where(call: insula.ToolCall):
            """Tells the session."""
            return call.session

        host = self.offer(where)
        self.assertEqual(host.tools["where"].parameters["properties"], {})
        self.assertEqual(host.call("where").text, "main")

    def test_tools_come_and_go_while_it_runs(self):
        host = self.mount(self.world)
        schema = {"type": "object", "properties": {"x": {"multipleOf": 2}}}
        self.world.tool(lambda **given: given, name="remote", description="From elsewhere.", parameters=schema)
        self.assertEqual((host.tools["remote"].parameters, host.call("remote", x=4).text), (schema, '{"x": 4}'))
        self.world.remove_tool("remote")
        self.assertEqual((host.tools, host.description_changes), ({}, 2))
        self.assertIn('no tool named "remote"', host.call("remote").text)

    def test_a_bad_declaration_says_what_to_do(self):
        def untyped(x):
            """Does."""

        def silent(x: int): ...

        def binary(x: bytes):
            """Does."""

        def endless(x: Tree):
            """Does."""

        def starred(*x: int):
            """Does."""

        def misdescribed(x: int):
            """Does.

            Args:
                y: Something.
            """

        def misbounded(x: Annotated[str, Field(minimum=1)]):
            """Does."""

        self.world.tool(order)
        for function, options, message in [
            (untyped, {}, "`x` of `untyped` needs a type"),
            (silent, {}, "needs a docstring"),
            (binary, {}, "`x` has the type bytes"),
            (endless, {}, "contains itself"),
            (starred, {}, "cannot take `\\*x: int`"),
            (misdescribed, {}, "describes `y`, which is not a parameter"),
            (misbounded, {}, "`x` cannot have a `minimum`"),
            (order, {}, "already has a tool named `order`"),
            (order, {"name": "two words"}, "cannot be a tool's name"),
            (order, {"name": "o", "tags": ["reed"]}, r"o.tags\[0\] must be one of 'read'"),
            (order, {"name": "o", "tag": "read"}, "no option `tag`"),
        ]:
            with self.assertRaisesRegex(DeclarationError, message):
                self.world.tool(function, **options)
