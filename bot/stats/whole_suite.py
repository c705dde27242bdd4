"""The verdict on a suite as a whole, which sees a slowdown that is too small for any one row.

Each launch gets one score, the trimmed mean over its cases, and a t test compares the scores.
Launches are the samples because a GPU's rows rise and fall together. Only unfiltered rounds count,
because the rows that stay open are those that looked changed.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from bot.stats.estimate import TRIM, Floats
from bot.stats.exact import SUITE_THRESHOLD
from bot.stats.interleaved import EQUIVALENCE, EQUIVALENCE_LEVEL, FEWEST_TO_CALL
from bot.stats.judgement import Judgement, Paired
from bot.stats.student import t_quantile
from bot.stats.warmup import launch_agrees, with_warmup

#: The one-sided level of the t test, for all suites of a report together.
SUITE_LEVEL = 0.003
#: Another unfiltered round is asked for by this share of the suite's threshold, up to a limit.
WORTH_A_ROUND = 0.6
MOST_UNFILTERED = 6


class SuitePart(NamedTuple):
    """What one benchmark says of its suite. `change` is the logarithm of the ratio of costs."""

    cases: int
    change: float
    error: float
    degrees: int
    threshold: float
    #: The benchmark's share of the report's false-alarm allowance.
    share: float


def estimate_part(rows: Sequence[Paired], unfiltered: int, share: float) -> SuitePart | None:
    """From the first `unfiltered` rounds. None with too few of them, or with no row to take.

    One round and its warm-up will do, as long as they show nothing.
    """
    if unfiltered > 1:
        return _part(rows, unfiltered, share)
    part = _part_with_warmup(rows, unfiltered, share)
    return None if part is None or _leans(part) else part


def _part_with_warmup(rows: Sequence[Paired], unfiltered: int, share: float) -> SuitePart | None:
    if not launch_agrees(rows):
        return None
    return _part([with_warmup(row) for row in rows if row.warmup], unfiltered + 1, share)


def _part(rows: Sequence[Paired], n: int, share: float) -> SuitePart | None:
    usable = [
        row for row in rows if len(row.base) >= n > 1 and min(*row.base[:n], *row.head[:n]) > 0
    ]
    if not usable:
        return None
    costs = _costs_by_case(usable, n)
    ordered = np.sort(costs - costs.mean(axis=1, keepdims=True), axis=0)
    cut = int(len(ordered) * TRIM)
    base, head = ordered[cut : len(ordered) - cut].mean(axis=0).reshape(2, n)
    error = math.sqrt((base.var(ddof=1) + head.var(ddof=1)) / n)
    threshold = median(row.threshold for row in usable)
    return SuitePart(
        len(costs), float(head.mean() - base.mean()), error, 2 * n - 2, threshold, share
    )


def _costs_by_case(rows: Sequence[Paired], rounds: int) -> Floats:
    """Case by launch, base's first: logarithms, larger if worse, averaged over a case's metrics."""
    costs = np.log([(*row.base[:rounds], *row.head[:rounds]) for row in rows])
    costs *= np.array([1 if row.better == "lower" else -1 for row in rows])[:, None]
    numbers: dict[str | int, int] = defaultdict(lambda: len(numbers))
    cases = np.array([numbers[row.name or index] for index, row in enumerate(rows)])
    sums = np.zeros((len(numbers), 2 * rounds))
    np.add.at(sums, cases, costs)
    return sums / np.bincount(cases)[:, None]


def wants_unfiltered_round(
    rows: Sequence[Paired], unfiltered: int, share: float, *, a_row_changed: bool
) -> bool:
    """Whether the benchmark may have moved as a whole, and another full launch could tell.

    A call that no row backs is measured on, since three rounds can mistake two humps for a change.
    """
    if unfiltered < 2:
        return estimate_part(rows, unfiltered, share) is None
    part = _part(rows, unfiltered, share) if unfiltered < MOST_UNFILTERED else None
    if not part or part.cases == 1:
        return False
    if a_row_changed and judge_suite([part]).verdict in ("regressed", "improved"):
        return False
    return _leans(_part_with_warmup(rows, unfiltered, share) or part)


def lone_case_may_be_worse(rows: Sequence[Paired], unfiltered: int, share: float) -> bool:
    """By its suite's threshold. A benchmark of one case asks for no extra round for its suite.

    So if its warm-up let it stop sooner, a small loss in each of many such would go unseen.
    """
    if rows[1:] and (rows[0].name is None or any(row.name != rows[0].name for row in rows)):
        return False
    if not (part := _part_with_warmup(rows, unfiltered, share)):
        return False
    reach = part.change + t_quantile(EQUIVALENCE_LEVEL, part.degrees) * part.error
    return reach > math.log1p(part.threshold * SUITE_THRESHOLD)


def _leans(part: SuitePart) -> bool:
    """Against the threshold of a suite of several cases, which even one case may belong to."""
    bar, gap = math.log1p(part.threshold * SUITE_THRESHOLD), abs(part.change)
    reach = gap + t_quantile(EQUIVALENCE_LEVEL, part.degrees) * part.error
    return gap > WORTH_A_ROUND * bar and reach > bar


def judge_suite(parts: Sequence[SuitePart]) -> Judgement:
    """The reference is 1, and the value is head's cost as a multiple of base's."""
    whole = _combined(parts)
    bar, gap = _bar(whole), abs(whole.change)

    def margin(tail: float) -> float:
        return t_quantile(tail, whole.degrees) * whole.error

    low, value, high = (_ratio(whole.change + side * margin(0.025)) for side in (-1, 0, 1))
    judgement = Judgement("inconclusive", 1, value, (low - 1, high - 1))
    if gap > bar:
        enough = sum(part.degrees for part in parts) >= 2 * FEWEST_TO_CALL - 2
        if enough and gap > margin(SUITE_LEVEL * whole.share):
            judgement.verdict = "regressed" if whole.change > 0 else "improved"
    elif gap + margin(EQUIVALENCE_LEVEL) <= EQUIVALENCE * bar:
        judgement.verdict = "unchanged"
    return judgement


def _bar(part: SuitePart) -> float:
    """A suite of one case is no more than that case, so it keeps the whole threshold."""
    return math.log1p(part.threshold * (SUITE_THRESHOLD if part.cases > 1 else 1)) + 1e-12


def _combined(parts: Sequence[SuitePart]) -> SuitePart:
    """Benchmarks weigh by their cases. Their launches are separate, so their variances add up."""
    cases = sum(part.cases for part in parts)
    variances = [(part.error * part.cases / cases) ** 2 for part in parts]
    total = sum(variances)
    # Welch and Satterthwaite: the loudest benchmarks decide how well the noise is known.
    doubt = sum((v / total) ** 2 / p.degrees for v, p in zip(variances, parts, strict=True) if v)
    changes = sorted(part.change for part in parts for _ in range(part.cases))
    cut = int(cases * TRIM)
    return SuitePart(
        cases=cases,
        change=sum(changes[cut : cases - cut]) / (cases - 2 * cut),
        error=math.sqrt(total),
        degrees=round(1 / doubt) if doubt else 1,
        threshold=median(part.threshold for part in parts for _ in range(part.cases)),
        share=min(sum(part.share for part in parts), 1),
    )


def _ratio(logarithm: float) -> float:
    return math.exp(min(logarithm, 700))
