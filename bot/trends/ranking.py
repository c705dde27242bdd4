"""The steps of all timelines, merged by commit, with the costliest that still stands first."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, get_args

from bot.trends.changes import Change, ChangeGroup
from bot.trends.timeline import Timeline

#: In the order in which they are shown. `standing` is a regression that a commit brought, `new` a
#: jump that is too young to be a step, `recovery` a step back from a regression, and `changed` a
#: step of a row without a direction.
Kind = Literal["standing", "new", "machine", "work", "undone", "recovery", "gain", "changed"]


@dataclass(frozen=True, slots=True)
class RankedChange:
    change: Change
    group: ChangeGroup
    #: Its part of the finding's weight. The metrics of one case share theirs.
    weight: float
    #: The other runners and names on which the row made this step too.
    recurs: list[Timeline]

    @property
    def before_gap(self) -> int | None:
        """The row's last run at the old level, if it missed the one that its group starts from."""
        previous = self.change.previous
        return previous if previous < self.group.previous < self.change.at else None


@dataclass(frozen=True, slots=True)
class Finding:
    """The changes of one kind at one commit, on any runner, the largest first."""

    kind: Kind
    changes: list[RankedChange]

    @property
    def weight(self) -> float:
        """For standing regressions, the loss: the sum of the logarithms of what is left of each."""
        return sum(each.weight for each in self.changes)


def rank(groups: Sequence[ChangeGroup]) -> list[Finding]:
    """By kind, and then by weight."""
    merged: dict[tuple[Kind, Hashable], list[tuple[Change, ChangeGroup]]] = defaultdict(list)
    for group in groups:
        for change in group.changes:
            merged[_kind(change, group), _place(group)].append((change, group))
    recurs = _recurrences(groups)
    findings = [_finding(kind, members, recurs) for (kind, _), members in merged.items()]
    return sorted(findings, key=lambda each: (get_args(Kind).index(each.kind), -each.weight))


def _kind(change: Change, group: ChangeGroup) -> Kind:
    if not group.settled:
        return "new"
    if group.other_work:
        return "work"
    if group.causes or group.same_commit:
        return "machine"
    if change.kept is None:
        return "undone"
    if change.verdict is None:
        return "changed"
    if change.recovers:
        return "recovery"
    return "standing" if change.verdict == "regressed" else "gain"


def _place(group: ChangeGroup) -> Hashable:
    """What is blamed: a commit, or a drift's two ends, and what happened to the machine there."""
    points = group.timeline.points
    ends = points[group.at].label, group.until and points[group.until].label
    return ends, tuple(group.causes), group.same_commit


def _finding(
    kind: Kind, members: list[tuple[Change, ChangeGroup]], recurs: dict[Change, list[Timeline]]
) -> Finding:
    def case(change: Change, group: ChangeGroup) -> Hashable:
        return group.timeline, change.track.key.place, change.track.key.name

    def size(change: Change) -> float:
        return change.size_at(change.step.after if kind == "undone" else change.kept)

    metrics = Counter(case(*each) for each in members)
    changes = [
        RankedChange(change, group, size(change) / metrics[case(change, group)], recurs[change])
        for change, group in sorted(members, key=lambda each: -size(each[0]))
    ]
    return Finding(kind, changes)


def _recurrences(groups: Sequence[ChangeGroup]) -> dict[Change, list[Timeline]]:
    """For each change, the other timelines in which its row moved the same way at that time."""
    alike: dict[Hashable, list[tuple[Change, Timeline]]] = defaultdict(list)
    for group in groups:
        for change in group.changes:
            track, step = change.track, change.step
            way = track.key.on_any_runner, track.unit, step.after > step.before
            alike[way].append((change, group.timeline))

    @cache
    def commits(timeline: Timeline) -> set[str]:
        return {point.commit for point in timeline.points if point.commit}

    def coincide(one: Change, ours: Timeline, other: Change, theirs: Timeline) -> bool:
        """Compare commits if both timelines measured them, and otherwise the dates of the runs."""
        a, b = ours.points[_span(one)], theirs.points[_span(other)]
        if a[-1].commit in commits(theirs) and b[-1].commit in commits(ours):
            return not {point.commit for point in a[1:]}.isdisjoint(point.commit for point in b[1:])
        if a[0].date and a[-1].date and b[0].date and b[-1].date:
            return a[0].date < b[-1].date and b[0].date < a[-1].date
        return False

    return {
        change: list(
            dict.fromkeys(
                theirs
                for other, theirs in members
                if theirs is not ours and coincide(change, ours, other, theirs)
            )
        )
        for members in alike.values()
        for change, ours in members
    }


def _span(change: Change) -> slice:
    """From the last run that is surely at the old level to the first surely at the new."""
    return slice(change.places[0] - 1, max(change.places[-1], change.until or 0) + 1)
