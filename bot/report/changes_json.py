"""Steps in the history, as JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from bot.trends.changes import Change, ChangeGroup


def changes_json(groups: Sequence[ChangeGroup]) -> dict[str, Any]:
    steps = [group for group in groups if group.settled]
    jumps = [group for group in groups if not group.settled]
    return {"version": 1, "changes": _entries(steps, 0), "new": _entries(jumps, len(steps))}


def _entries(groups: Sequence[ChangeGroup], first_number: int) -> list[dict[str, Any]]:
    entries: list[dict[str, Any]] = []
    for number, group in enumerate(groups, first_number):
        shared = {"environment": list(map(asdict, group.environment))}
        entries += (_change_json(change, group, number) | shared for change in group.changes)
    return entries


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
        "now": change.now,
        "standing": change.kept is not None,
        "recovers": change.recovers,
        "same_commit": group.same_commit,
    }
