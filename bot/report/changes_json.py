"""Steps in the history, as JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from bot.trends.changes import Change, ChangeGroup


def changes_json(groups: Sequence[ChangeGroup]) -> dict[str, Any]:
    environments = [list(map(asdict, group.environment)) for group in groups]
    changes = [
        _change_json(change, group, number) | {"environment": environments[number]}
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
        "now": change.now,
        "standing": change.kept is not None,
        "same_commit": group.same_commit,
    }
