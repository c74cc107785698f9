"""Declares a plugin: its manifest, tools and hooks."""

import dataclasses
import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypedDict, TypeVar, Unpack, overload

from . import _host, mount, tap
from ._hooks import hook
from ._schema import Shape, shape_of
from ._tools import Tool, ToolOptions
from ._wire import Json, Pairs, codec
from .console import Page
from .context import Message
from .errors import DeclarationError, Invalid, NotFound
from .events import Projection, QueuedCandidate
from .inbound import Request, Response
from .manifest import Grants, Manifest
from .notices import Notice
from .observer import Observation, Place, SessionFacts
from .prompts import Prompt
from .records import Blob, NewAttachment, NewEvent, OutsideCheck
from .secrets import Secret
from .timers import Timer, WakeUp
from .websocket import Accepted

if TYPE_CHECKING:
    # Checkers know this module even where it is not installed. `typing` has no defaults before Python 3.13.
    import typing_extensions

    S = typing_extensions.TypeVar("S", default=Any)
else:
    S = TypeVar("S")
F = TypeVar("F", bound=Callable[..., Any])
Background = TypeVar("Background", bound=Callable[[], Awaitable[object]])


class Declaration(TypedDict, total=False):
    """What a plugin takes beside its id and its settings.

    Attributes:
        description: Shown to the operator.
        grants: The access that it needs.
        secrets: The secrets that it uses.
        private_folder: Whether it wants a directory of its own.
        protected: Files in Memory that a Persona cannot move or delete.
        guests: `own` if a World keeps each guest to its own room, so that the guests it routes get its tools.
        sleeps: Whether a World may be stopped while its bot sleeps, once its `background` functions have returned.
        prompt: What the bot is told about a World. `prompt_variables` fills in its `{{placeholders}}`.
        guest_prompt: What a guest's conversation is told in its place. It must name nobody else's rooms.
        prompts: Further templates that the operator can override.
    """

    description: str
    grants: Grants
    secrets: Sequence[Secret]
    private_folder: bool
    protected: Sequence[str]
    guests: Literal["own"]
    sleeps: bool
    prompt: str
    guest_prompt: str
    prompts: Sequence[Prompt]


def _lacks(what: str) -> NotFound:
    return NotFound(f"this plugin has no {what}")


def _settings_shape(settings: Any) -> Shape:
    if settings is None or isinstance(settings, Mapping):
        return Shape(dict(settings or {}), lambda value, where: value)
    if not (isinstance(settings, type) and dataclasses.is_dataclass(settings)):
        raise DeclarationError("`settings` must be a class with `@dataclass`, or a JSON Schema as a dict")
    return shape_of(settings, "`settings`")


class Plugin(Generic[S]):
    """What Worlds and Personas share. Every hook is optional, is set by decorating a function, and may be async."""

    kind: ClassVar[Literal["world", "persona"]]

    def __init__(
        self, id: str, *, settings: type[S] | Mapping[str, Any] | None = None, **declaration: Unpack[Declaration]
    ) -> None:
        """`settings` is a dataclass, from which the console's form is derived, or else a JSON Schema."""
        if unknown := declaration.keys() - Declaration.__optional_keys__:
            known = ", ".join(["settings", *Declaration.__annotations__])
            raise DeclarationError(f"a plugin has no option `{min(unknown)}`. It has {known}")
        self._settings = _settings_shape(settings)
        self.manifest = Manifest(
            kind=self.kind,
            id=id,
            description=declaration.get("description", ""),
            grants=declaration.get("grants", Grants()),
            secrets=declaration.get("secrets", ()),
            settings=self._settings.schema or None,
            private_folder=declaration.get("private_folder", False),
            protected=declaration.get("protected", ()),
            guests=declaration.get("guests"),
            sleeps=declaration.get("sleeps") or None,
        )
        own = [Prompt.world(declaration["prompt"])] if "prompt" in declaration else []
        own += [Prompt.guest(declaration["guest_prompt"])] if "guest_prompt" in declaration else []
        self.prompts: list[Prompt] = [*own, *declaration.get("prompts", ())]
        codec(list[Prompt]).encode(self.prompts, "prompts")
        self.tap_mode: tap.Mode = "watching"
        """How `on_tap`, if there is one, takes the output."""
        self._tools: dict[str, Tool] = {}
        self._background: list[Callable[[], Awaitable[object]]] = []
        self._handlers: dict[str, Callable[..., Any]] = {}

    @property
    def settings(self) -> S:
        """The operator's settings as they are now."""
        try:
            settings: S = self._settings.read(mount.settings(), "")
        except Invalid as why:
            raise Invalid(f"the settings do not fit: {why}") from None
        return settings

    @overload
    def tool(self, function: F, /, **options: Unpack[ToolOptions]) -> F: ...

    @overload
    def tool(self, /, **options: Unpack[ToolOptions]) -> Callable[[F], F]: ...

    def tool(self, function: Any = None, /, **options: Unpack[ToolOptions]) -> Any:
        """Offers a function to the model, with a schema from its annotations and docstring. Also while running.

        It returns text, a `ToolResult`, or a value to be shown as JSON. An exception becomes a failed result.
        """
        if function is None:
            return lambda function: self.tool(function, **options)
        if not callable(function):
            raise DeclarationError('`tool` takes its options by name, as in `@plugin.tool(name="...")`')
        tool = Tool(function, options)
        if tool.declaration.name in self._tools:
            raise DeclarationError(f"the plugin already has a tool named `{tool.declaration.name}`")
        self._tools[tool.declaration.name] = tool
        self._tools_changed()
        return function

    def remove_tool(self, name: str) -> None:
        """Stops offering a tool, if it is on offer."""
        if self._tools.pop(name, None):
            self._tools_changed()

    def _tools_changed(self) -> None:
        if _host.current:
            mount.description_changed()

    def background(self, function: Background) -> Background:
        """Runs an async function beside the tools, once the plugin has started. An exception restarts the plugin."""
        takes_nothing = bool(inspect.iscoroutinefunction(function)) and not inspect.signature(function).parameters
        if not takes_nothing:
            raise DeclarationError("`background` decorates an `async def` with no parameters")
        self._background.append(function)
        return function

    @hook(None)
    def prompt_variables(self) -> Pairs | None:
        """Values for the placeholders of the World's prompt. None leaves that prompt out."""
        return {}

    @hook("lifecycle.start")
    def on_start(self) -> None:
        """Prepares the plugin. An exception refuses the mount."""

    @hook("lifecycle.settings-changed")
    def on_settings_changed(self) -> None:
        """The settings or a secret have a new value."""

    @hook("lifecycle.stop")
    def on_stop(self) -> Sequence[OutsideCheck]:
        """Ends the plugin's work, and may say what it checked of anything outside that should have ended with it."""
        return []

    @hook("timer-handler.due")
    def on_timer(self, timer: Timer) -> WakeUp:
        """A timer is due. What this returns is stored together with the timer's removal."""
        return WakeUp()

    @hook("renderer.render")
    def on_render(self, key: str, payload: Json) -> NewEvent | None:
        """Makes a deferred event at delivery, or drops it."""
        raise _lacks("renderer")

    @hook("renderer.project")
    def on_project(self, projector: str, candidates: list[QueuedCandidate]) -> Sequence[Projection]:
        """Chooses among a batch's candidates."""
        raise _lacks("projector")

    @hook("notices.notify")
    def on_notice(self, notice: Notice) -> None:
        """A turn or a handoff ended, or this mount's events were delivered or discarded."""

    @hook("tap.receive")
    def on_tap(self, steps: list[tap.Output]) -> None:
        """Takes the model's output as it streams. Needs the `observe` grant."""

    @hook("observer.observe")
    def on_observation(self, place: Place, observation: Observation) -> None:
        """Follows the bot's work step by step. Needs the `observe` grant."""

    @hook("observer.session-started")
    def on_session_started(self, place: Place, facts: SessionFacts) -> str | None:
        """A session takes its first input. With the `prompt` grant, the text returned joins it."""
        return None

    @hook("observer.message-added")
    def on_message_added(self, place: Place, message: Message) -> str | None:
        """A message enters the session. With the `prompt` grant, the text returned for an input joins it."""
        return None

    @hook("chat.receive")
    def on_chat(self, text: str, attachments: list[NewAttachment]) -> int:
        """Takes a line from the operator, and returns the cursor of the event that it became."""
        raise _lacks("chat")

    @hook("inbound.handle")
    def on_request(self, request: Request) -> Response:
        """Answers a request under `/hooks/BOT/WORLD`. Needs the `inbound` grant."""
        raise _lacks("handler for requests")

    @hook("inbound-socket.serve")
    def on_socket(self, request: Request, socket: Accepted) -> None:
        """Serves a WebSocket under `/hooks/BOT/WORLD`, which is closed on return. Needs the `inbound` grant."""
        raise _lacks("handler for WebSocket connections")

    @hook("console.page")
    def on_page(self, language: str) -> Page:
        """The plugin's page in the console, in a language such as `en` or `zh`."""
        return Page()

    @hook("console.clear")
    def on_clear(self, key: str, language: str) -> str:
        """Clears stored data that the page lists, and says what happened."""
        raise _lacks("such stored data")

    @hook("console.act")
    def on_action(self, key: str, arguments: Json, language: str) -> str:
        """Does an action that the page lists, and says what happened."""
        raise _lacks("such action")

    @hook("panel.asset")
    def on_panel_asset(self, panel: str, path: str, language: str) -> Blob:
        """A file of a panel, starting with `index.html`."""
        raise _lacks("such panel")

    @hook("panel.invoke")
    def on_panel_call(self, panel: str, method: str, arguments: Json, language: str) -> Blob:
        """Answers a call from a panel's script, as with `Blob.json`."""
        raise _lacks("such panel")

    @hook("panel.serve")
    def on_panel_socket(self, panel: str, socket: Accepted) -> None:
        """Serves a panel's push stream, which is closed on return."""
        raise _lacks("such panel")


class World(Plugin[S]):
    """Connects a bot to something: it pushes events and offers tools."""

    kind = "world"
