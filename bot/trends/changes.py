"""The steps of a whole timeline: which rows moved together, and whether the machine did it."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bot.config import Config
from bot.results import Better, Verdict
from bot.stats.exact import direction
from bot.trends.steps import Step, find_steps, unsettled_step
from bot.trends.timeline import Timeline, Track


@dataclass(frozen=True, slots=True)
class Change:
    """A step of one row. Its places are indices of the timeline's points."""

    track: Track
    step: Step
    better: Better | None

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
    def verdict(self) -> Verdict | None:
        return self.better and direction(self.step.before, self.step.after, self.better)

    @property
    def size(self) -> float:
        change = self.step.change
        return abs(math.log1p(change)) if change is not None and change > -1 else math.inf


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
    #: The new level has lasted long enough to be one.
    settled: bool = True


def find_changes(timelines: Sequence[Timeline], config: Config) -> list[ChangeGroup]:
    return latest_first([group for each in timelines for group in _groups(each, config)])


def latest_first(groups: Sequence[ChangeGroup]) -> list[ChangeGroup]:
    """A drift counts from its middle, or one that still goes on would always lead."""

    def recency(group: ChangeGroup) -> tuple[float, int, int]:
        index = (group.at + (group.until or group.at)) // 2
        date = group.timeline.points[index].date
        return date.timestamp() if date else 0, index, len(group.changes)

    return sorted(groups, key=recency, reverse=True)


def find_unsettled(timeline: Timeline, config: Config) -> list[ChangeGroup]:
    """The rows that have just jumped. The next runs will tell a step from an outlier."""
    changes = []
    for track in timeline.shown(config):
        settings = timeline.settings(track, config)
        threshold = settings.threshold_at(track.values[-1], track.unit)
        current = track.runs[-1] == len(timeline.points) - 1 and not track.exact
        if current and (step := unsettled_step(track.values, threshold)):
            changes.append(Change(track, step, settings.better or track.better))
    return [replace(group, settled=False) for group in _steps_together(timeline, changes)]


def _groups(timeline: Timeline, config: Config) -> Iterator[ChangeGroup]:
    changes = []
    for track in timeline.shown(config):
        settings = timeline.settings(track, config)
        better = settings.better or track.better
        exact = track.exact if settings.exact is None else settings.exact
        threshold = settings.threshold_at(track.values[0], track.unit)
        steps = find_steps(track.values, threshold, better, exact=exact)
        changes += [Change(track, step, better) for step in steps]
    yield from _steps_together(timeline, [each for each in changes if each.until is None])
    yield from _drifts_together(timeline, [each for each in changes if each.until is not None])


def _steps_together(timeline: Timeline, changes: list[Change]) -> Iterator[ChangeGroup]:
    """A change of the machine takes the steps that it can explain; then the busiest run does."""
    possible: dict[int, list[Change]] = {}
    for change in changes:
        for place in change.places:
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
    """The longest drift takes those that lie within it for at least half of its length."""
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
