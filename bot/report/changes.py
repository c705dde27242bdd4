"""Steps in the history, for a terminal."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from bot.environments import distinct
from bot.report.ratios import percent
from bot.report.why.environment import listed
from bot.report.why.words import as_text
from bot.results import RowKey
from bot.text import block, counted, inline
from bot.trends.changes import ChangeGroup
from bot.trends.ranking import Finding, Kind, RankedChange
from bot.trends.timeline import Point, Timeline
from bot.units import format_values

#: Without --all, the findings take this many lines at most. Each keeps at least MIN_ROWS.
MAX_LINES, MIN_ROWS = 90, 3

#: How the last line counts each kind, and the title of their section.
_NAMES: dict[Kind, tuple[str, str]] = {
    "standing": ("still standing", "Regressions that still stand, the costliest first"),
    "new": ("new", "Jumps in the last two runs, too new to be steps"),
    "machine": ("of the machine", "Steps of the machine, for which no commit is blamed"),
    "work": ("of the work", "Steps to another amount of work, for which no commit is blamed"),
    "undone": ("undone", "Steps that were undone"),
    "recovery": ("recovered", "Steps back from a regression"),
    "gain": ("improved", "Gains"),
    "changed": ("without a direction", "Steps of rows without a direction"),
}


def changes_text(
    findings: Sequence[Finding], timelines: Sequence[Timeline], *, everything: bool = False
) -> str:
    writer = _Writer(findings)
    lines = writer.everything() if everything else writer.standing()
    rows = sum(len(each.tracks) for each in timelines)
    runs = sum(len(each.points) for each in timelines)
    kinds = Counter(each.kind for each in findings if each.kind != "new" for _ in each.changes)
    total = f"{counted(kinds.total(), 'change')} in {counted(rows, 'row')}"
    total += f" over {counted(runs, 'run')}"
    tally = ", ".join(f"{count:,} {_NAMES[kind][0]}" for kind, count in kinds.items())
    lines.append(f"{total}: {tally}." if tally else f"{total}.")
    if not everything:
        lines += writer.new_jumps()
        lines += ["`benchbot changes --all` shows every one."] if findings else []
    return block("\n".join(map(inline, lines)))


def row_label(key: RowKey) -> str:
    place = "/".join(filter(None, (key.suite, key.benchmark)))
    name = key.name if key.metric in ("", "value") else f"{key.name} ({key.metric})"
    return f"{place}: {name}" if place else name


def signed_percent(change: float | None) -> str:
    return "from 0" if change is None else f"{percent(change, '+')}%"


def environment_text(finding: Finding) -> str:
    groups = {id(each.group): each.group for each in finding.changes}.values()
    found = distinct(each for group in groups for each in group.environment)
    return f"The runs differ in {as_text(listed(found))}." if found else ""


class _Writer:
    def __init__(self, findings: Sequence[Finding]) -> None:
        self._findings = findings
        self._standing = [each for each in findings if each.kind == "standing"]
        self._loss = sum(each.weight for each in self._standing)

    def everything(self) -> list[str]:
        lines = []
        for kind, findings in groupby(self._findings, lambda each: each.kind):
            lines += [f"{_NAMES[kind][1]}:", ""]
            for finding in findings:
                lines += self._section(finding, finding.changes)
        return lines

    def new_jumps(self) -> list[str]:
        """The largest jumps for the worse, each with its run."""
        jumps = (each for found in self._findings if found.kind == "new" for each in found.changes)
        worse = [each for each in jumps if each.change.verdict == "regressed"]
        if not worse:
            return []
        worse.sort(key=lambda each: -each.change.size)
        first = row_label(worse[0].change.track.key)
        more = f" and {counted(len(worse) - 1, 'more row')}" if worse[1:] else ""
        several = len({each.group.timeline for each in worse}) > 1
        rows = (
            f"{self._row(each, name_timeline=several)}, "
            f"at {_short(each.group.timeline.points[each.change.at])}{_excuse(each.group)}"
            for each in worse[:MIN_ROWS]
        )
        return [f"Too new to be a step: {first}{more} just got worse.", *rows]

    def standing(self) -> list[str]:
        """Fit MAX_LINES: first show fewer rows of each commit, then drop the cheapest commits."""
        if not self._standing:
            settled = any(each.kind != "new" for each in self._findings)
            return ["No regression still stands."] if settled else []
        rows = [_each_row_once(finding.changes) for finding in self._standing]

        def height(limit: int) -> int:
            return sum(2 + min(len(each), limit + 1) for each in rows)

        limit = next(
            (n for n in range(MAX_LINES, MIN_ROWS, -1) if height(n) <= MAX_LINES), MIN_ROWS
        )
        lines: list[str] = []
        for index, (finding, own) in enumerate(zip(self._standing, rows, strict=True)):
            section = self._section(finding, own, limit)
            if len(lines) + len(section) > MAX_LINES:
                rest = self._standing[index:]
                lines += [f"… and {len(rest):,} more, with {self._share(rest)}.", ""]
                break
            lines += section
        return [f"{_NAMES['standing'][1]}:", "", *lines]

    def _section(
        self, finding: Finding, rows: Sequence[RankedChange], limit: int | None = None
    ) -> list[str]:
        shown = rows if limit is None or len(rows) <= limit + 1 else rows[:limit]
        more = [f"  … and {len(rows) - len(shown):,} more rows"] if len(shown) < len(rows) else []
        several = len(_timelines(finding)) > 1
        lines = (self._row(each, name_timeline=several) for each in shown)
        return [*self._heading(finding), *lines, *more, ""]

    def _heading(self, finding: Finding) -> Iterator[str]:
        # Runners may have measured different commits before this one.
        group = finding.changes[0].group
        parts = [_when(group), *_timelines(finding)]
        size = counted(len(_each_row_once(finding.changes)), "row")
        share = f", {self._share([finding])}" if finding.kind == "standing" else ""
        yield f"{', '.join(parts)}: {size}{share}"
        if group.causes:
            what = "work" if group.other_work else "machine"
            yield f"  The {what} changed, so no commit is blamed: {', '.join(group.causes)}"
        elif group.same_commit:
            yield "  The code was the same, so no commit is blamed."
        if differing := environment_text(finding):
            yield f"  {differing}"

    def _row(self, ranked: RankedChange, *, name_timeline: bool) -> str:
        change, timeline = ranked.change, ranked.group.timeline
        step, track = change.step, change.track
        levels = step.before, step.after, change.now
        before, after, now = format_values(levels, track.unit, binary=track.binary)
        notes = [f"{before} → {after}", f"now {now}"]
        if change.fate != "stands":
            notes.append(change.fate)
        if ranked.before_gap is not None:
            notes.append(f"somewhere after {_short(timeline.points[ranked.before_gap])}")
        if track.runs[-1] < len(timeline.points) - 1:
            notes.append(f"last measured at {_short(timeline.points[track.runs[-1]])}")
        if name_timeline:
            notes.append(timeline.label)
        if ranked.recurs:
            notes.append(f"also {' and '.join(each.label for each in ranked.recurs)}")
        size = signed_percent(step.change)
        return f"  {change.outcome:9} {size:>8}  {row_label(track.key)}  {', '.join(notes)}"

    def _share(self, findings: Sequence[Finding]) -> str:
        share = sum(each.weight for each in findings) / self._loss
        return f"{share:.0%} of the loss" if share >= 0.01 else "under 1% of the loss"


def _each_row_once(changes: Sequence[RankedChange]) -> list[RankedChange]:
    """A row that moved on several runners keeps its first entry, which is its largest."""
    first: dict[RowKey, RankedChange] = {}
    for each in changes:
        first.setdefault(each.change.track.key.on_any_runner, each)
    return list(first.values())


def _excuse(group: ChangeGroup) -> str:
    """Why the commit of a new jump may be innocent."""
    if group.causes:
        return f", where the machine changed: {', '.join(group.causes)}"
    return ", in a second run of that commit" if group.same_commit else ""


def _timelines(finding: Finding) -> list[str]:
    return sorted({each.group.timeline.label for each in finding.changes} - {""})


def _when(group: ChangeGroup) -> str:
    previous, at, last = (group.timeline.points[n] for n in (group.previous, group.at, group.last))
    if group.same_commit:
        return f"Between two runs of {_short(last)}"
    if group.until is None:
        return f"At {_short(at)}, after {_short(previous)}"
    return f"Drift from {_short(at)} to {_short(last)}"


def _short(point: Point) -> str:
    label = point.label[:10] if re.fullmatch("[0-9a-f]{40,}", point.label) else point.label
    return f"{label} ({point.date:%Y-%m-%d})" if point.date else label
