"""Which rows of a fresh run are worth measuring again, beside the last good commit.

No commit is blamed until an interleaved run confirms it, so one bad run is enough to flag a row.
Each move is flagged once, even if the row stays at its new level.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bot.config import Config
from bot.results import Better, RowKey, Run
from bot.stats.exact import past_threshold
from bot.trends.screen import find_steps
from bot.trends.segments import middle_of, noise
from bot.trends.timeline import Timeline

#: In standard deviations of the row's noise.
SUSPICIOUS = 3.0
#: How many earlier values give the level, and how many are needed to estimate the noise.
LEVEL_RUNS, NOISE_RUNS = 7, 5


@dataclass(frozen=True, slots=True)
class Suspect:
    key: RowKey
    #: The last stored commit at the old level, and the first at the new one.
    good: str
    bad: str
    #: What changed in the machine between those two. It may explain the move, or hide part of it.
    causes: list[str]


def find_suspects(fresh: Run, past: Sequence[Run], config: Config) -> list[Suspect]:
    """`past` is the runs that lead up to `fresh`, oldest first, on the same hardware."""
    timeline = Timeline("", fresh.runner)
    for run in (*past, fresh):
        timeline.add(run)
    # A gain from a new driver can hide a commit's regression. A machine that comes and goes, as
    # in a mixed pool, is not new, or every other push would be measured twice.
    new_machine = all(timeline.differences(run, len(past)) for run in range(len(past)))
    suspects = []
    for track in timeline.shown(config):
        if track.runs[-1] != len(past) or track.better is None:
            continue
        threshold = timeline.settings(track, config).threshold_at(track.values[0], track.unit)
        rule = _Rule(track.better, threshold, track.exact)
        first = rule.newly_worse_from(track.values)
        if first is None and new_machine and rule.leapt_ahead(track.values):
            first = len(track.values) - 1
        if first is not None:
            before, after = track.runs[first - 1], track.runs[first]
            good, bad = timeline.points[before].commit, timeline.points[after].commit
            if good and bad and good != bad:
                suspects.append(Suspect(track.key, good, bad, timeline.differences(before, after)))
    return suspects


@dataclass(frozen=True)
class _Rule:
    better: Better
    threshold: float
    exact: bool

    def newly_worse_from(self, values: Sequence[float]) -> int | None:
        """Where the row got worse, unless an earlier run flagged that move already."""
        first = self._worse_from(values)
        if first is None or first == len(values) - 1:
            return first
        earlier = (self._worse_from(values[:end]) for end in range(first + 1, len(values)))
        return None if any(each is not None for each in earlier) else first

    def leapt_ahead(self, values: Sequence[float]) -> bool:
        """Whether the last value improved by as much as a suspect gets worse."""
        opposite = replace(self, better="higher" if self.better == "lower" else "lower")
        return opposite.newly_worse_from(values) == len(values) - 1

    def _worse_from(self, values: Sequence[float]) -> int | None:
        if len(values) < 2:
            return None
        costs = np.array(values) * (1 if self.better == "lower" else -1)
        last, past = len(costs) - 1, costs[:-1]
        doubt = 0 if self.exact or len(past) < NOISE_RUNS else SUSPICIOUS * noise(past)
        if self._is_worse(past[-1], costs[last], doubt * math.sqrt(2)):
            return last
        level = middle_of(past[-LEVEL_RUNS:])
        if self._is_worse(level, costs[last], doubt):
            # In a slow climb, a commit halfway up is too close to confirm anything against.
            low = np.flatnonzero(costs <= (level + costs[last]) / 2)
            return 1 + max(int(at) for at in low if self._is_worse(costs[at], costs[last], 0))
        # A step that is small beside the noise, or a drift, shows only after some runs.
        steps = find_steps(values, self.threshold, self.better, exact=self.exact)
        if steps and (steps[-1].after > steps[-1].before) == (self.better == "lower"):
            return steps[-1].at
        return None

    def _is_worse(self, before: float, cost: float, doubt: float) -> bool:
        return cost - before > doubt and past_threshold(before, cost, self.threshold)
