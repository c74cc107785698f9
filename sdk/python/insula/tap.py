"""The main session's output as it is written, which `on_tap` takes. Needs the `observe` grant."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from ._wire import Case
from .context import Call, Reasoning


@dataclass
class Acting:
    """The tap acts on these kinds of output, so they have left the bot and the round cannot be preempted."""

    text: bool = False
    refusal: bool = False
    calls: bool = False


Mode: TypeAlias = Literal["off", "watching"] | Acting


@dataclass
class Text(Case):
    text: str


@dataclass
class Refusal(Case):
    text: str


@dataclass
class CallBegan(Case):
    """Its arguments are empty so far."""

    call: Call


@dataclass
class CallArguments:
    """More of the arguments of the call with this id."""

    id: str
    text: str


@dataclass
class CallClosed(Case):
    call: Call


@dataclass
class RoundEnded(Case):
    """The response is complete."""


@dataclass
class Aborted(Case):
    """The response broke off."""

    reason: str


Output: TypeAlias = Text | Reasoning | Refusal | CallBegan | CallArguments | CallClosed | RoundEnded | Aborted
