"""Corrects verdicts: incomparable if the measurement was flawed, new if base can't run it."""

from collections import defaultdict
from collections.abc import Sequence

from bot.compare.result import ComparedRow
from bot.results import Measurement

#: Only these verdicts are overridden. A regressed or missing row keeps its own.
_PASSING = ("unchanged", "improved", "inconclusive")


def apply_obstacles(rows: Sequence[ComparedRow], measurements: Sequence[Measurement]) -> None:
    reasons = {(m.head.runner, e.target): e.reason for m in measurements for e in m.obstacles}
    added = {(m.head.runner, target) for m in measurements for target in m.added}
    if not (reasons or added):
        return
    for row in rows:
        where = row.key.runner, row.target
        if where in reasons and row.verdict in _PASSING:
            row.verdict, row.reason, row.suspect = "incomparable", reasons[where], False
        elif where in added and row.verdict == "incomparable" and row.values[0] is None:
            row.verdict, row.reason = (
                "new",
                "base's config does not have this, and base cannot run it",
            )


def unjudged_moves(rows: Sequence[ComparedRow]) -> list[ComparedRow]:
    """Rows that moved in a case where no metric has a direction. They could be slowdowns."""
    moved = defaultdict(list)
    for row in (each for each in rows if each.moved):
        moved[row.key.place, row.key.name].append(row)
    for row in rows if moved else ():
        if row.better and not row.quality:  # an error says nothing of the speed
            moved.pop((row.key.place, row.key.name), None)
    return [row for case in moved.values() for row in case]
