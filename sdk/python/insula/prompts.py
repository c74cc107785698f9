"""Templates that the operator can override."""

import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated, Self

from ._wire import pairs

PLACEHOLDER = re.compile(r"\{\{\s*([^{}|]+?)\s*(?:\|([^{}]*))?\}\}")


@dataclass
class Prompt:
    """A template in which `{{name}}` and `{{name | fallback}}` are filled in, by `mount.render_prompt`.

    Attributes:
        key: Lower-case letters, digits and `-`. A World's prompt with the key `world` goes into the prefix.
        template: The default text.
        title: What the console calls it, by default its key.
        description: When it is used.
        variables: What each placeholder stands for. Those in the template are listed even if left out here.
    """

    key: str
    template: str
    _: KW_ONLY
    title: str = ""
    description: str = ""
    variables: Annotated[Mapping[str, str], pairs(value_field="description")] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.title = self.title or self.key
        self.variables = {found[1]: "" for found in PLACEHOLDER.finditer(self.template)} | dict(self.variables)

    @classmethod
    def world(cls, template: str, **variables: str) -> Self:
        """The prompt that tells the bot about a World."""
        about = "What the bot is told about this World."
        return cls("world", template, title="World", description=about, variables=variables)

    @classmethod
    def guest(cls, template: str, **variables: str) -> Self:
        """What a guest's conversation is told in its place. It must name nobody else's rooms."""
        about = "What a guest's conversation is told about this World."
        return cls("guest", template, title="World, for guests", description=about, variables=variables)
