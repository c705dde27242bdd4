"""Steps in the history, as JSON and for a terminal."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from bot.report.ratios import percent
from bot.report.text import block, counted, inline
from bot.results import RowKey
from bot.trends.changes import Change, ChangeGroup
from bot.trends.timeline import Point, Timeline
from bot.units import format_values


def changes_json(groups: Sequence[ChangeGroup]) -> dict[str, Any]:
    changes = [
        _change_json(change, group, number)
        for number, group in enumerate(groups)
        for change in group.changes
    ]
    return {"version": 1, "changes": changes}


def _change_json(change: Change, group: ChangeGroup, number: int) -> dict[str, Any]:
    points = group.timeline.points
    return {
        **change.track.key._asdict(),
        "at": points[change.at].label,
        "change": change.step.change,
        "previous": points[change.previous].label,
        "until": None if change.until is None else points[change.until].label,
        "before": change.step.before,
        "after": change.step.after,
        "unit": change.track.unit,
        "better": change.better,
        "verdict": change.verdict,
        "causes": group.causes,
        "group": number,
        "stored_as": group.timeline.name or None,
    }


def changes_text(groups: Sequence[ChangeGroup], timelines: Sequence[Timeline]) -> str:
    """Oldest first, so that the latest ends up beside the prompt."""
    rows = sum(len(each.tracks) for each in timelines)
    runs = sum(len(each.points) for each in timelines)
    count = sum(len(group.changes) for group in groups)
    total = f"{counted(count, 'change')} in {counted(rows, 'row')} over {counted(runs, 'run')}."
    sections = ("\n".join(map(inline, _group_lines(group))) for group in reversed(groups))
    return block("\n\n".join([*sections, total]))


def row_label(key: RowKey) -> str:
    place = "/".join(filter(None, (key.suite, key.benchmark)))
    name = key.name if key.metric in ("", "value") else f"{key.name} ({key.metric})"
    return f"{place}: {name}" if place else name


def signed_percent(change: float | None) -> str:
    return "from 0" if change is None else f"{percent(change, '+')}%"


def _group_lines(group: ChangeGroup) -> Iterator[str]:
    timeline, points = group.timeline, group.timeline.points
    if group.until is None:
        when = f"At {_short(points[group.at])}, after {_short(points[group.previous])}"
    else:
        when = f"Drift from {_short(points[group.at])} to {_short(points[group.until])}"
    line = " on ".join(filter(None, (timeline.name, timeline.runner)))
    yield f"{when}{f', {line}' if line else ''}: {counted(len(group.changes), 'row')}"
    if group.causes:
        yield f"  The machine changed, so no commit is blamed: {', '.join(group.causes)}"
    for change in group.changes:
        step, track = change.step, change.track
        levels = " → ".join(format_values([step.before, step.after], track.unit))
        verdict, size = change.verdict or "changed", signed_percent(step.change)
        yield f"  {verdict:9} {size:>8}  {row_label(track.key)}  {levels}"


def _short(point: Point) -> str:
    label = point.label[:10] if re.fullmatch("[0-9a-f]{40,}", point.label) else point.label
    return f"{label} ({point.date:%Y-%m-%d})" if point.date else label
