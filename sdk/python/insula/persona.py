"""Declares a Persona, which decides how a bot thinks."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from ._hooks import hook
from ._wire import U32, Case
from .context import Entry
from .errors import Denied
from .moments import Moment
from .plugin import Plugin, S
from .records import Event, NewEvent, ToolTag


@dataclass
class Named(Case):
    """The tools with these names."""

    names: Sequence[str]


@dataclass
class Tagged(Case):
    """The tools with one of these tags."""

    tags: Sequence[ToolTag]


@dataclass
class Session:
    """A kind of session.

    Attributes:
        id: Its id, which is its role in the ledger.
        label: What the console calls it, by default its id.
        main: It is the persistent session that receives events. Exactly one is.
        soft_rounds: The round whose last result gets the hint.
        hard_rounds: The round after which a turn ends.
        hint: Tells the model to finish.
        tools: Its tools.
        delivery: Whether external events go into the result of a synthetic call, or into the user message.
        text_is_reply: A turn's final text is the bot's reply.
    """

    id: str
    label: str = ""
    _: KW_ONLY
    main: bool = False
    soft_rounds: U32 | None = None
    hard_rounds: U32 | None = None
    hint: str | None = None
    tools: Literal["all", "persona-only"] | Named | Tagged = "all"
    delivery: Literal["frame", "user"] = "frame"
    text_is_reply: bool = False

    def __post_init__(self) -> None:
        self.label = self.label or self.id


@dataclass
class WorldPrompt:
    """A visible World's id and its filled-in prompt."""

    id: str
    text: str


@dataclass
class Segment:
    """A part of the prefix. `prompt` is the key of the prompt that it was made from."""

    title: str
    text: str
    prompt: str | None = None


@dataclass
class HandoffRequest:
    """What a handoff starts from: prefix, head and history, and the most tokens that a request may hold."""

    id: int
    snapshot: Sequence[Entry]
    hard_tokens: int | None = None


@dataclass
class Tail:
    """What a new session starts with, after the prefix. With `trim`, cutting it to fit is not worth a warning."""

    entries: Sequence[Entry]
    trim: bool = False


@dataclass
class Task:
    """A World's request for cognition.

    Attributes:
        id: Names this call.
        world_id: The mount that asks.
        brief: What to think about. It is the World's text, not the operator's.
        tools: The World's tools that may be used, as the model knows them.
        rounds: How many rounds the World expects.
        running: That World's requests in flight, this one included.
    """

    id: int
    world_id: str
    brief: str
    tools: Sequence[str] = ()
    rounds: U32 | None = None
    running: U32 = 1


class Persona(Plugin[S]):
    """A bot's system prompt, its sessions and its use of Memory. It can have tools, prompts and timers too."""

    kind = "persona"

    @hook("persona.sessions")
    def sessions(self) -> Sequence[Session]:
        """The kinds of session, asked at the start of each turn and fork. By default a main one with every tool."""
        return [Session("main", "Main", main=True)]

    @hook("persona.prefix")
    def prefix(self, worlds: list[WorldPrompt]) -> Sequence[Segment]:
        """The system prefix. By default the visible Worlds' prompts."""
        return [Segment(world.id, world.text) for world in worlds]

    @hook("persona-hooks.on-moment")
    def on_moment(self, moment: Moment) -> None:
        """Hears of openings, ends of batches, idleness, World changes, recoveries and the gate."""

    @hook("persona-hooks.on-delivery")
    def on_delivery(self, events: list[Event]) -> Sequence[NewEvent]:
        """Returns internal lines to add to a batch that is about to enter the context."""
        return []

    @hook("persona-hooks.session-head")
    def session_head(self) -> Sequence[Entry]:
        """Entries that follow the prefix in each request and are never stored."""
        return []

    @hook("persona-hooks.on-handoff")
    def on_handoff(self, request: HandoffRequest) -> Tail | None:
        """Condenses the session. With None the host keeps the newest responses that fit."""
        return None

    @hook("fork-hooks.should-stop")
    def should_stop(self, key: str) -> bool:
        """Whether the fork with this key has done its job."""
        return False

    @hook("fork-hooks.nudge")
    def nudge(self, key: str, last_text: str) -> str | None:
        """A message that gives a fork one more round."""
        return None

    @hook("thinker.think")
    def think(self, task: Task) -> str:
        """Thinks for a World."""
        raise Denied("this Persona does not think for Worlds")
