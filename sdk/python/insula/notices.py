"""What `on_notice` hears."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from ._wire import Case
from .records import Turn


@dataclass
class TurnEnded(Case):
    turn: Turn


@dataclass
class HandoffEnded(Case):
    """The session was replaced. Events pushed now are in its first batch."""


@dataclass
class Delivered(Case):
    """These events of this mount entered the context."""

    cursors: Sequence[int]


@dataclass
class Discarded(Case):
    """The operator discarded these events of this mount."""

    cursors: Sequence[int]


Notice: TypeAlias = TurnEnded | HandoffEnded | Delivered | Discarded
