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
    for row in rows if reasons or added else ():
        where = row.key.runner, row.target
        if where in reasons and row.verdict in _PASSING:
            row.verdict, row.reason, row.suspect = "incomparable", reasons[where], False
        elif where in added and row.verdict == "incomparable" and row.values[0] is None:
            row.verdict, row.reason = (
                "new",
                "base's config does not have this, and base cannot run it",
            )
    undirected = [r for r in rows if r.verdict == "incomparable" and not (r.better or r.quality)]
    for row in _in_unjudged_cases(undirected, rows):
        reason = reasons.get((row.key.runner, row.target))
        base, head = row.values[:2]
        if head is not None and (base is None or (reason and not row.moved)):
            row.unwatched, row.reason = True, reason or row.reason


def unjudged_moves(rows: Sequence[ComparedRow]) -> list[ComparedRow]:
    """Rows that moved in a case whose speed no other row shows. They could be slowdowns."""
    return _in_unjudged_cases([row for row in rows if row.moved], rows)


def _in_unjudged_cases(
    some: Sequence[ComparedRow], rows: Sequence[ComparedRow]
) -> list[ComparedRow]:
    cases = defaultdict(list)
    for row in some:
        cases[row.key.place, row.key.name].append(row)
    for row in rows if cases else ():
        if _shows_a_slowdown(row):
            cases.pop((row.key.place, row.key.name), None)
    return [row for case in cases.values() for row in case]


def _shows_a_slowdown(row: ComparedRow) -> bool:
    """An error or a size says nothing of the speed, and a new row is held against nothing."""
    is_size = row.better == "lower" and row.unit.partition("/")[0] in ("B", "bit")
    return row.better is not None and not (row.quality or is_size or row.verdict == "new")
