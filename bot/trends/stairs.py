"""Splitting a step that the row took in several runs.

A level needs MIN_RUNS runs, so two commits that slow a row within that many are found as one step.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from bot.trends.segments import MIN_RUNS, NEAR, middle_of
from bot.trends.steps import UNSETTLED, Step, cautious_noise, comparable

#: A move below this share of the whole step is left as a part of its neighbour.
LEAST_SHARE = 0.15


def split_stairs(steps: Sequence[Step], values: Sequence[float], threshold: float) -> list[Step]:
    """The steps, with one for each run in which a large part of a step was taken."""
    if not steps:
        return []
    starts = [0, *(step.until or step.at for step in steps[:-1])]
    ends = [*(step.at for step in steps[1:]), len(values)]
    return [
        stair
        for step, start, end in zip(steps, starts, ends, strict=True)
        for stair in _stairs(step, values, range(start, end), threshold)
    ]


def _stairs(step: Step, values: Sequence[float], own: range, threshold: float) -> Iterator[Step]:
    first = max(own.start, step.at - NEAR)
    near = np.array(values[first : min(own.stop, step.at + NEAR)], float)
    cut = step.at - first
    if step.until is not None or cut < MIN_RUNS:
        yield step
        return
    rising = comparable(near) * (1 if step.after > step.before else -1)
    least = max(
        2 * UNSETTLED * cautious_noise(rising[:cut] if len(near) - cut < MIN_RUNS else rising),
        LEAST_SHARE * (middle_of(rising[cut:]) - middle_of(rising[:cut])),
    )

    def lasts(at: int) -> bool:
        """Every run soon after is beyond every run shortly before, which no outlier achieves."""
        before, after = rising[max(at - MIN_RUNS, 0) : at], rising[at : at + MIN_RUNS]
        moved = Step(at, near[at - 1], near[at]).exceeds(threshold)
        return moved and after.min() - before.max() > least

    around = range(max(cut - MIN_RUNS, 1), min(cut + MIN_RUNS + 1, len(near)))
    places = [at for at in around if lasts(at)]
    if not places or places == [cut]:
        yield step
        return
    levels = [middle_of(near[a:b]) for a, b in pairwise([0, *places, len(near)])]
    for at, (before, after) in zip(places, pairwise(levels), strict=True):
        yield replace(step, at=first + at, before=before, after=after, leeway=(0, 0))
