"""What the statistical rules are asked, and what they answer."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.results import Better, Verdict


@dataclass(slots=True)
class Paired:
    """A row's samples from the rounds in which both sides gave one, in the order of the rounds."""

    base: Sequence[float]
    head: Sequence[float]
    better: Better
    threshold: float
    #: Rows with the same name are metrics of one case. None is a case of its own.
    name: str | None = None
    #: Base's and head's values in the warm-up, where that may count.
    warmup: tuple[float, float] | None = None


@dataclass(slots=True)
class Observed:
    """One value of a row against another that was not measured beside it."""

    reference: float
    value: float
    #: The row's earlier values, oldest first. It may be empty, and may end with the reference.
    past: Sequence[float]
    better: Better
    threshold: float


@dataclass(slots=True)
class Judgement:
    verdict: Verdict
    #: The two values to show. Their ratio is the estimate of the change.
    reference: float
    value: float
    #: 95%, of the value over the reference, minus 1.
    interval: tuple[float, float] | None = None
    reason: str | None = None
    #: Whether another round of this row is worth its time.
    wants_more: bool = False
    #: Inconclusive, but probably worse: past the threshold, with an interval that excludes 0.
    suspect: bool = False
