"""What `on_page` shows in the console."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ._wire import Json


@dataclass
class Lamp:
    """A status light for one part of the plugin."""

    label: str
    state: Literal["online", "loading", "error", "offline"]
    hint: str | None = None


@dataclass
class Badge:
    """A short fact."""

    label: str
    value: str
    tone: Literal["plain", "on", "off"] = "plain"


@dataclass
class Link:
    label: str
    url: str


@dataclass
class Storage:
    """Stored data that the operator can clear, through `on_clear`. If it is `dangerous`, the console asks first."""

    key: str
    label: str
    size: str = ""
    note: str = ""
    dangerous: bool = False


@dataclass
class Action:
    """A button, served by `on_action`. `parameters` is a JSON Schema for a form, which `schema_of` can make."""

    key: str
    label: str
    description: str = ""
    parameters: Json | None = None
    dangerous: bool = False


@dataclass
class Panel:
    """A page of the plugin's own, served by the `on_panel_` hooks."""

    id: str
    title: str
    description: str = ""


@dataclass(kw_only=True)
class Page:
    """The plugin's page. The titles and descriptions of `settings_schema` replace the manifest's."""

    label: str | None = None
    lamps: Sequence[Lamp] = ()
    badges: Sequence[Badge] = ()
    links: Sequence[Link] = ()
    storage: Sequence[Storage] = ()
    actions: Sequence[Action] = ()
    panels: Sequence[Panel] = ()
    settings_schema: Json | None = None
