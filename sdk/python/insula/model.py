"""The bot's current model."""

# mypy: disable-error-code="empty-body"
from collections.abc import Sequence
from dataclasses import dataclass

from ._host import imported
from ._wire import U32, LongSeconds
from .records import Usage


@dataclass
class ModelFacts:
    """A model's name, the media types whose bytes it takes, and its context window in tokens."""

    name: str
    accepts: Sequence[str] = ()
    window: int | None = None


@dataclass
class Cost:
    """A currency code such as `USD`, and a decimal number such as `0.0125`."""

    currency: str
    amount: str


@dataclass
class UsageReport:
    """What a plugin spent on a model of its own. `label` is what the usage page calls it."""

    model: str
    usage: Usage
    label: str | None = None
    cost: Cost | None = None


@imported("model.facts")
def facts() -> ModelFacts | None:
    """None while the bot has no provider."""


@imported("model.recent-failures")
def recent_failures(within: LongSeconds) -> U32:
    """How many model calls failed in so many seconds, looking back an hour at most."""


@imported("model.report-usage")
async def report_usage(report: UsageReport) -> None:
    """Adds a row to the ledger. It does not count toward the bot's caps."""


@imported("model.estimate-tokens")
def estimate_tokens(text: str) -> int:
    """The host's estimate of a text's size in tokens."""
