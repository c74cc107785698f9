"""This mount of the plugin. Its settings are the plugin's `settings` attribute."""

# mypy: disable-error-code="empty-body"
from ._host import imported
from ._wire import Json, Pairs


@imported("mount.id")
def id() -> str:
    """The mount's id, which is the source of its events. A Persona's is `persona`."""


@imported("mount.bot")
def bot() -> str:
    """The bot's name."""


@imported("mount.tool-prefix")
def tool_prefix() -> str:
    """What the host puts before each tool's name. Add it where a prompt or a result names a tool to the model."""


@imported("mount.settings")
def settings() -> Json:
    """The operator's settings as a dict, with the defaults filled in."""


@imported("mount.description-changed")
def description_changed() -> None:
    """Says that the prompts or their variables have changed. The model sees that at the next boundary."""


@imported("mount.page-changed")
def page_changed() -> None:
    """Says that the plugin's page in the console has changed."""


@imported("mount.render-prompt")
async def _render_prompt(key: str, variables: Pairs) -> str: ...


async def render_prompt(key: str, /, **variables: str) -> str:
    """Fills in one of the plugin's prompts, as the operator has it. Not available during `on_start`."""
    return await _render_prompt(key, variables)
