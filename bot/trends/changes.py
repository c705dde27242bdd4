"""The steps of a whole timeline: which rows moved together, and whether the machine did it."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from bot.config import Config
from bot.environments import Difference
from bot.results import Better, Verdict
from bot.stats.exact import direction
from bot.trends.screen import RowHistory, Screen
from bot.trends.segments import MIN_RUNS, NEAR
from bot.trends.stairs import split_stairs
from bot.trends.standing import latest_level, recoveries, standing_levels
from bot.trends.steps import Step, unsettled_step
from bot.trends.timeline import Timeline, Track

#: A change from or to zero has no ratio, and counts as this one.
HUGE_RATIO = 100
#: A step is partly undone when less than this share of it is left.
PARTLY = 0.67


@dataclass(frozen=True, slots=True)
class Change:
    """A step of one row. Its places are indices of the timeline's points."""

    track: Track
    step: Step
    better: Better | None
    #: The level up to which the step still stands. None if it was undone.
    kept: float | None
    #: It only gives back what earlier steps lost, as a revert does, so it is no gain.
    recovers: bool = False
    #: The latest run is back at the old level, but one or two runs do not undo a step.
    wavers: bool = False

    @property
    def now(self) -> float:
        return self.track.values[-1]

    @property
    def at(self) -> int:
        return self.track.runs[self.step.at]

    @property
    def previous(self) -> int:
        """The last run at the old level."""
        return self.track.runs[self.step.at - 1]

    @property
    def until(self) -> int | None:
        return None if self.step.until is None else self.track.runs[self.step.until]

    @property
    def places(self) -> range:
        """The runs that could be the first after the step, given noise and gaps in the row."""
        earlier, later = self.step.leeway
        runs, at = self.track.runs, self.step.at
        return range(runs[at - earlier - 1] + 1, runs[at + later] + 1)

    @property
    def nearby_runs(self) -> Sequence[int]:
        """Those of `places` in which the row was measured."""
        earlier, later = self.step.leeway
        return self.track.runs[self.step.at - earlier : self.step.at + later + 1]

    @property
    def verdict(self) -> Verdict | None:
        return self.better and direction(self.step.before, self.step.after, self.better)

    @property
    def outcome(self) -> str:
        """The verdict as reports word it."""
        return "recovered" if self.recovers else self.verdict or "changed"

    @property
    def size(self) -> float:
        change = self.step.change
        return abs(math.log1p(change)) if change is not None and change > -1 else math.inf

    @property
    def fate(self) -> Literal["stands", "partly undone", "back in the latest run", "undone"]:
        if self.kept is None:
            return "undone"
        if self.wavers:
            return "back in the latest run"
        whole = self.size_at(self.step.after)
        return "partly undone" if self.size_at(self.kept) < PARTLY * whole else "stands"

    def size_at(self, level: float | None) -> float:
        """abs(log(level / old level)), kept finite so that sizes can be added up."""
        if level is None:
            return 0
        ratio = level / self.step.before if self.step.before else 0
        return abs(math.log(ratio if 0 < ratio < math.inf else HUGE_RATIO))


@dataclass(frozen=True, slots=True)
class ChangeGroup:
    """Rows that moved together, regressions and the largest first."""

    timeline: Timeline
    #: The last run before all of them moved, and the first in which all had.
    previous: int
    at: int
    #: For drift, the run in which the last of them arrived.
    until: int | None
    changes: list[Change]
    #: What changed in the machine there. If anything did, no commit is to blame.
    causes: list[str]
    #: False for a jump in the last two runs. The next runs will tell a step from an outlier.
    settled: bool = True
    #: The cause is that the tool did a different amount of work, not a machine change.
    other_work: bool = False

    @property
    def same_commit(self) -> bool:
        """The runs on both sides measured one commit, so no commit is to blame."""
        old, new = (self.timeline.points[run].commit for run in (self.previous, self.last))
        return old is not None and old == new

    @property
    def last(self) -> int:
        return self.until or self.at

    @property
    def environment(self) -> list[Difference]:
        suites = dict.fromkeys(change.track.key.suite for change in self.changes)
        return self.timeline.environment(self.previous, self.last, suites)


def find_changes(timelines: Sequence[Timeline], config: Config) -> list[ChangeGroup]:
    """The steps, the drifts and the new jumps, the latest first."""
    return _latest_first([group for each in timelines for group in _groups(each, config)])


def _latest_first(groups: Sequence[ChangeGroup]) -> list[ChangeGroup]:
    """Date a drift by its middle; otherwise an ongoing one would always come first."""

    def recency(group: ChangeGroup) -> tuple[float, int, int]:
        index = (group.at + group.last) // 2
        date = group.timeline.points[index].date
        return date.timestamp() if date else 0, index, len(group.changes)

    return sorted(groups, key=recency, reverse=True)


def _groups(timeline: Timeline, config: Config) -> Iterator[ChangeGroup]:
    tracks = list(timeline.shown(config))
    rows = [_row_history(timeline, track, config) for track in tracks]
    changes: list[Change] = []
    jumps: list[Change] = []
    for track, row, found in zip(tracks, rows, Screen(rows).steps(), strict=True):
        steps, new = _settled_and_new(row, found, len(timeline.points))
        recovers = recoveries([*steps, *new], row.better, row.threshold)
        kept = standing_levels(steps, latest_level(row, steps), row.threshold)
        kept_now = standing_levels(steps, row.values[-1], row.threshold)
        changes += (
            Change(track, step, row.better, kept[n], recovers[n], wavers=kept_now[n] is None)
            for n, step in enumerate(steps)
        )
        jumps += (
            Change(track, jump, row.better, jump.after, recovers[n])
            for n, jump in enumerate(new, len(steps))
        )
    yield from _steps(timeline, [each for each in changes if each.until is None], config)
    yield from _drifts_together(timeline, [each for each in changes if each.until is not None])
    yield from (replace(group, settled=False) for group in _steps(timeline, jumps, config))


def _settled_and_new(
    row: RowHistory, found: list[Step], run_count: int
) -> tuple[list[Step], list[Step]]:
    if row.exact:
        return found, []
    jump = _new_jump(row, found, run_count)
    steps = split_stairs([*found, jump] if jump else found, row.values, row.threshold)
    settled = sum(step.at <= len(row.values) - MIN_RUNS for step in steps)
    return steps[:settled], steps[settled:]


def _new_jump(row: RowHistory, steps: Sequence[Step], run_count: int) -> Step | None:
    """A jump in the last runs. Skips rows that are no longer measured."""
    longest_gap = max((b - a for a, b in pairwise(row.runs[-NEAR:])), default=0)
    if run_count - 1 - row.runs[-1] > longest_gap:
        return None
    return unsettled_step(row.values, row.threshold, steps[-1].at if steps else 0)


def _row_history(timeline: Timeline, track: Track, config: Config) -> RowHistory:
    settings = timeline.settings(track, config)
    threshold = settings.threshold_at(track.values[0], track.unit)
    exact = track.exact if settings.exact is None else settings.exact
    return RowHistory(track.values, track.runs, threshold, settings.better or track.better, exact)


def _steps(timeline: Timeline, changes: list[Change], config: Config) -> Iterator[ChangeGroup]:
    """A step at which a row's work changed is no gain or loss, so it is grouped separately."""
    by_work: dict[tuple[int, str | None], list[Change]] = {}
    for change in changes:
        cause = timeline.other_work(change.track, change.step.at, config)
        by_work.setdefault((change.at if cause else 0, cause), []).append(change)
    for (at, cause), members in by_work.items():
        if cause:
            unjudged = _worst_first([replace(each, better=None) for each in members])
            previous = max(each.previous for each in members)
            yield ChangeGroup(timeline, previous, at, None, unjudged, [cause], other_work=True)
        else:
            yield from _steps_together(timeline, members)


def _steps_together(timeline: Timeline, changes: list[Change]) -> Iterator[ChangeGroup]:
    """Group steps by run.

    Where noise leaves a step a choice of runs, it goes to one in which the machine changed, or else
    to the one in which most rows moved. No commit is blamed for a row that its run did not measure.
    """
    possible: dict[int, list[Change]] = {}
    for change in changes:
        for place in change.places:
            if place in change.nearby_runs or timeline.differences(place - 1, place):
                possible.setdefault(place, []).append(change)
    causes = {place: timeline.differences(place - 1, place) for place in possible}
    votes = Counter(change.at for change in changes)
    taken: set[Change] = set()
    for place in sorted(possible, key=lambda p: (not causes[p], -votes[p], p)):
        if members := [change for change in possible[place] if change not in taken]:
            taken.update(members)
            previous = min(place - 1, max(change.previous for change in members))
            yield ChangeGroup(timeline, previous, place, None, _worst_first(members), causes[place])


def _drifts_together(timeline: Timeline, drifts: list[Change]) -> Iterator[ChangeGroup]:
    """Group each drift with the longest one, if it overlaps half of that or more."""
    pending = sorted(drifts, key=lambda each: len(_span(each)), reverse=True)
    while pending:
        span = _span(pending[0])
        members = [each for each in pending if 2 * _overlap(_span(each), span) >= len(span)]
        pending = [each for each in pending if each not in members]
        yield ChangeGroup(timeline, span[0] - 1, span[0], span[-1], _worst_first(members), [])


def _span(drift: Change) -> range:
    return range(drift.at, (drift.until or drift.at) + 1)


def _overlap(one: range, other: range) -> int:
    return min(one.stop, other.stop) - max(one.start, other.start)


def _worst_first(changes: list[Change]) -> list[Change]:
    return sorted(changes, key=lambda each: (each.verdict != "regressed", -each.size))
