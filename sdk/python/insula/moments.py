"""The moments in a bot's life that a Persona's `on_moment` hears of."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from ._wire import U32, Case, LongSeconds


@dataclass
class Opening(Case):
    """The session opens: it is the bot's first, the host started again, or it was emptied."""

    why: Literal["new", "restarted", "cleared"]


@dataclass
class BatchEnded(Case):
    """A batch is done with. This is the time to ask for a handoff."""


@dataclass
class Idle(Case):
    """Nothing is waiting."""


@dataclass
class WorldChanged:
    id: str
    change: Literal["mounted", "unmounted", "restarted", "parked", "upgraded", "hidden", "shown"]


@dataclass
class Recovered:
    """The model answers again, after so many failures, the first of them `quiet` seconds ago."""

    failures: U32
    quiet: LongSeconds


@dataclass
class GateKeyword(Case):
    """The keyword of this gate was seen."""

    gate: str


@dataclass
class GateOverflow(Case):
    """This gate let a batch through because it held too much."""

    gate: str


@dataclass
class PassedOver(Case):
    """This many candidates' sources were too old to deliver."""

    count: int


Moment: TypeAlias = Opening | BatchEnded | Idle | WorldChanged | Recovered | GateKeyword | GateOverflow | PassedOver
