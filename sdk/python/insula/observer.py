"""The bot's work step by step, which `on_observation` follows. Needs the `observe` grant."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from . import ask
from ._wire import U32, Case
from .context import Call
from .records import Turn


@dataclass
class Place:
    """Where something happened. `turn` is 0 in a fork. `step` is the round, from 1, or 0 outside any round."""

    session: str
    turn: int
    step: U32


@dataclass
class SessionFacts:
    """A new session's model, the names of its tools and its first input."""

    model: str
    tools: Sequence[str]
    input: str


@dataclass
class BeforeTurn(Case):
    input: str


@dataclass
class AfterTurn(Case):
    turn: Turn


@dataclass
class BeforeStep(Case):
    """A model call is about to be made."""


@dataclass
class AfterStep(Case):
    """A round ended with this text from the model."""

    text: str


@dataclass
class ToolCall(Case):
    """A tool is about to run."""

    call: Call


@dataclass
class Ask:
    """A question was put to the operator."""

    id: str
    question: ask.Question


@dataclass
class Answer:
    """The question with this id was closed."""

    id: str
    answer: ask.Answer


@dataclass
class Submit(Case):
    """This is the turn's reply."""

    text: str


Observation: TypeAlias = BeforeTurn | AfterTurn | BeforeStep | AfterStep | ToolCall | Ask | Answer | Submit
