"""Rank tests: how often chance alone orders two sides' samples as one-sidedly as these.

They assume nothing about the shape of the noise. Each p-value is for the direction that is asked.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from statistics import NormalDist

# Past this the normal curve stands in. Its tails are the heavier ones, so it errs to caution.
_MOST_COUNTED = 50


def rank_sum_p(low: Sequence[float], high: Sequence[float]) -> float:
    """Mann and Whitney's test that `high` lies above `low`. Both have the same length."""
    n, ordered = len(low), sorted(high)
    against = sum(bisect_left(ordered, each) + bisect_right(ordered, each) for each in low) / 2
    if n > _MOST_COUNTED:
        return NormalDist(n * n / 2, n * math.sqrt((2 * n + 1) / 12)).cdf(against + 0.5)
    return _rank_sum_tail(n)[math.ceil(against)]


def signed_rank_p(low: Sequence[float], high: Sequence[float]) -> float:
    """Wilcoxon's test that `high` lies above `low`, pair by pair. Ties count against it."""
    n = len(low)
    gaps = sorted((_relative_gap(a, b), b <= a) for a, b in zip(low, high, strict=True))
    against = sum(rank for rank, (_, is_against) in enumerate(gaps, 1) if is_against)
    if n > _MOST_COUNTED:
        spread = math.sqrt(n * (n + 1) * (2 * n + 1) / 24)
        return NormalDist(n * (n + 1) / 4, spread).cdf(against + 0.5)
    return _signed_rank_tail(n)[against]


def separation_p(rounds: int) -> float:
    """The least that `rank_sum_p` can be: every sample of one side is above all of the other."""
    return 1 / math.comb(2 * rounds, rounds)


def _relative_gap(a: float, b: float) -> float:
    """Rounded, so that equal gaps stay tied in any unit."""
    size = max(abs(a), abs(b)) or 1
    return round(abs(b / size - a / size), 12)


@cache
def _rank_sum_tail(n: int) -> list[float]:
    """The counts are the coefficients of the product of (1 - q^(n+i)) / (1 - q^i), i up to n."""
    counts = [1] + [0] * (n * n)
    for i in range(1, n + 1):
        for u in range(n * i, n + i - 1, -1):
            counts[u] -= counts[u - n - i]
        for u in range(i, n * i + 1):
            counts[u] += counts[u - i]
    return _cumulative(counts)


@cache
def _signed_rank_tail(n: int) -> list[float]:
    counts = [1]
    for rank in range(1, n + 1):
        gap = [0] * rank
        counts = [a + b for a, b in zip(counts + gap, gap + counts, strict=True)]
    return _cumulative(counts)


def _cumulative(counts: list[int]) -> list[float]:
    total = sum(counts)
    return [each / total for each in accumulate(counts)]
