"""Filters out the changes of level that are only the machine's noise.

One row tells whether a step is large, and whether it lasted. The other rows of its runs tell
whether the whole machine swayed or was disturbed at that time.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bot.results import Better
from bot.trends.segments import MIN_RUNS, Values, middle_of
from bot.trends.steps import Step, candidate_steps

#: An excursion is a step that is undone within this many runs.
EXCURSION_RUNS = 30
#: With fewer rows than this, nothing is concluded about the machine.
MIN_ROWS = 8
#: A disturbance has at least this many different spans. A commit and its revert have only one.
MIN_SPANS = 3


@dataclass(frozen=True, slots=True)
class Tuning:
    """The numbers that were chosen on recorded noise. benchmarks/stored/steps.py tests them."""

    #: A step has to pass the threshold by this many standard errors.
    margin: float
    #: An excursion below this many thresholds is dropped: other work on the machine causes those.
    excursion_size: float
    #: A new machine often starts slow. This many runs, and a tenth of all, may be that.
    settling_runs: int
    #: A step below twice the threshold has to pass it by this many times the median row's move.
    sway: float
    #: The share of the rows whose excursions, each at its own time, make a disturbance.
    disturbed: float


TUNED = Tuning(margin=2, excursion_size=3, settling_runs=10, sway=4, disturbed=0.05)


@dataclass(frozen=True)
class RowHistory:
    values: Sequence[float]
    #: For each value, the number of its run.
    runs: Sequence[int]
    threshold: float
    better: Better | None = None
    exact: bool = False

    @cached_property
    def candidates(self) -> list[Step]:
        return candidate_steps(self.values, self.threshold, exact=self.exact)


class _Excursion(NamedTuple):
    away: Step
    back: Step
    runs: range


def find_steps(
    values: Sequence[float], threshold: float, better: Better | None = None, *, exact: bool = False
) -> list[Step]:
    """The steps of one row by itself, oldest first."""
    row = RowHistory(values, range(len(values)), threshold, better, exact)
    return Screen([row]).steps()[0]


class Screen:
    """The rows of one timeline."""

    def __init__(self, rows: Sequence[RowHistory]) -> None:
        self._rows = rows
        self._noisy = [row for row in rows if not row.exact]
        self._spans = [each.runs for row in self._noisy for each in _excursions(row)]

    def steps(self, tuning: Tuning = TUNED) -> list[list[Step]]:
        """Each row's, oldest first."""
        return [row.candidates if row.exact else self._real(row, tuning) for row in self._rows]

    def _real(self, row: RowHistory, tuning: Tuning) -> list[Step]:
        passing = set(row.candidates[:1]) if _starts_slow(row, tuning) else set()
        for away, back, runs in _excursions(row):
            small = not away.exceeds(tuning.excursion_size * row.threshold)
            if away not in passing and (small or self._is_disturbed(runs, tuning)):
                passing |= {away, back}
        return [s for s in row.candidates if s not in passing and self._stands_out(row, s, tuning)]

    def _stands_out(self, row: RowHistory, step: Step, tuning: Tuning) -> bool:
        least = row.threshold + tuning.margin * step.error
        if step.exceeds(least + row.threshold):
            return True
        return step.exceeds(least) and step.exceeds(least + tuning.sway * self._sway(row, step))

    def _sway(self, row: RowHistory, step: Step) -> float:
        """How far the median row moved the same way. 0 if past the threshold: a real change."""
        if not step.sides or not row.better:
            return 0
        stretches = (self._costs[row.runs[side[0]] : row.runs[side[-1]] + 1] for side in step.sides)
        before, after = map(_medians, stretches)
        moves = (after - before)[~np.isnan(after - before)]
        if len(moves) < MIN_ROWS:
            return 0
        worse = (step.after > step.before) == (row.better == "lower")
        along = middle_of(moves) * (1 if worse else -1)
        if along >= math.log1p(row.threshold):
            return 0
        # Less what the rows' own noise explains: about two standard errors of a median.
        chance = 3.7 * middle_of(np.abs(moves - middle_of(moves))) / math.sqrt(len(moves))
        return max(along - chance, 0)

    def _is_disturbed(self, runs: range, tuning: Tuning) -> bool:
        during = [span for span in self._spans if span.start < runs.stop and runs.start < span.stop]
        others = [span for span in during if span != runs]
        most = 2 * len(others) > len(during)
        many = len(others) >= tuning.disturbed * len(self._noisy) and len(self._noisy) >= MIN_ROWS
        return most and many and len(set(others)) >= MIN_SPANS

    @cached_property
    def _costs(self) -> Values:
        """A runs × rows matrix of logarithms, where larger is worse and gaps are NaN."""
        rows = [row for row in self._noisy if row.better and min(row.values) > 0]
        table = np.full((max(row.runs[-1] for row in self._noisy) + 1, len(rows)), np.nan)
        for column, row in enumerate(rows):
            table[row.runs, column] = np.log(row.values) * (1 if row.better == "lower" else -1)
        return table


def _medians(table: Values) -> Values:
    """Of each column, without its gaps. They sort last, so an empty column gives NaN."""
    middles = (~np.isnan(table)).sum(axis=0) // 2
    return np.take_along_axis(np.sort(table, axis=0), middles[None], axis=0).ravel()


def _starts_slow(row: RowHistory, tuning: Tuning) -> bool:
    if not row.candidates:
        return False
    first = row.candidates[0]
    faster = row.better == ("lower" if first.after < first.before else "higher")
    if first.until is None and first.at < MIN_RUNS:
        return faster or row.better is None
    early = first.until is None and first.at <= min(tuning.settling_runs, len(row.values) / 10)
    return early and faster


def _excursions(row: RowHistory) -> Iterator[_Excursion]:
    for away, back in pairwise(row.candidates):
        rest = Step(away.at, away.before, back.after)
        doubt = row.threshold / 2 + math.hypot(away.error, back.error)
        opposed = (away.after > away.before) != (back.after > back.before)
        if opposed and back.at - away.at <= EXCURSION_RUNS and not rest.exceeds(doubt):
            yield _Excursion(away, back, range(row.runs[away.at], row.runs[back.at]))
