"""Giving each suite on each runner a verdict as a whole."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean, median
from typing import TYPE_CHECKING

from bot.compare.result import ComparedRow, ComparedSuite
from bot.stats.exact import SUITE_THRESHOLD, judge_exact

if TYPE_CHECKING:
    from bot.stats.whole_suite import SuitePart

#: A runner and a suite.
SuiteKey = tuple[str, str]


def judge_suites(
    rows: Sequence[ComparedRow], parts: Mapping[SuiteKey, Sequence["SuitePart"]]
) -> list[ComparedSuite]:
    """`parts` come from the interleaved benchmarks."""
    members: dict[SuiteKey, list[ComparedRow]] = defaultdict(list)
    for row in rows:
        members[row.key[:2]].append(row)
    return [
        _interleaved(key, parts[key])
        # With `baseline: stored` only the benchmarks that looked slower are interleaved.
        if key in parts and not any(row.method in ("history", "single") for row in own)
        else _without_noise(key, own)
        for key, own in members.items()
    ]


def _interleaved(key: SuiteKey, parts: Sequence["SuitePart"]) -> ComparedSuite:
    from bot.stats.whole_suite import judge_suite  # NumPy, which `compare` can do without

    found, cases = judge_suite(parts), sum(part.cases for part in parts)
    return ComparedSuite(*key, found.verdict, found.value - 1, found.interval, cases)


def _without_noise(key: SuiteKey, rows: Sequence[ComparedRow]) -> ComparedSuite:
    """Single values rise and fall together, so they give no interval and confirm no change."""
    losses, thresholds = defaultdict(list), []
    for row in rows:
        if (loss := row.loss) is not None:
            losses[row.key[2:4]].append(loss)
            thresholds.append(row.threshold)
    if not losses:
        return ComparedSuite(*key, "incomparable")
    ratio = math.exp(min(fmean(sum(each) / len(each) for each in losses.values()), 700))
    threshold = SUITE_THRESHOLD * median(thresholds)
    within = judge_exact(1, ratio, "lower", threshold).verdict == "unchanged"
    return ComparedSuite(
        *key, "unchanged" if within else "inconclusive", ratio - 1, None, len(losses)
    )
