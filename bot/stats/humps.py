"""Rows whose launches jump between two levels. Such noise can pass for a change in few rounds."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean

from bot.stats.estimate import Estimate
from bot.stats.judgement import Paired

#: Two levels are this many standard deviations apart. A row with less is only loud.
SEPARATION = 6
#: Humps resemble a change if their distance is between these multiples of it.
NEAREST, FARTHEST = 0.5, 3


class Humps:
    """The humps of one benchmark's rows. They are looked for only when a verdict asks."""

    def __init__(self, rows: Sequence[Paired], estimates: Sequence[Estimate]) -> None:
        self._rows = rows
        self._estimates = estimates

    def like(self, change: float) -> int:
        """How many rows jump by themselves about as far as this change."""
        found = self._distances
        return bisect_right(found, FARTHEST * change) - bisect_left(found, NEAREST * change)

    @cached_property
    def _distances(self) -> list[float]:
        return sorted(filter(None, map(_distance, self._rows, self._estimates)))


def _distance(row: Paired, estimate: Estimate) -> float:
    """How far apart the row's two levels are, on the estimate's scale. 0 if it has only one."""
    samples = sorted((*row.base, *row.head))
    scaled = [each / estimate.size if estimate.size else math.log(each) for each in samples]
    split = max(range(1, len(scaled)), key=lambda index: scaled[index] - scaled[index - 1])
    if all(
        max(side) < samples[split] or min(side) >= samples[split] for side in (row.base, row.head)
    ):
        return 0  # each side keeps to one level, so this is the row's change and not its noise
    low, high = fmean(scaled[:split]), fmean(scaled[split:])
    squares = sum((each - (low if i < split else high)) ** 2 for i, each in enumerate(scaled))
    return high - low if high - low > SEPARATION * math.sqrt(squares / (len(scaled) - 2)) else 0
