"""Reports made from recordings, with a few rows slowed by a known amount, and their scores."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from random import Random
from statistics import fmean
from typing import NamedTuple

from benchmarks.noise.recordings import LAUNCHES, Group, RecordedRow

INTERLEAVED_SLOWDOWNS = (0.03, 0.05, 0.05, 0.10)
STORED_SLOWDOWNS = (0.05, 0.10, 0.20) * 2
NIGHTS = 30


class Row(NamedTuple):
    #: Of unchanged code, in time order, and turned so that larger is worse.
    costs: list[float]
    slowdown: float = 0.0


class Answer(NamedTuple):
    verdict: str
    #: For each side.
    launches: float = 1.0


class Answers(NamedTuple):
    rows: list[Answer]
    #: None, like the next, for a rule that says nothing of the whole.
    green: bool | None = None
    suite: str | None = None


Report = list[Row]
Rule = Callable[[Report], Answers]


def interleaved_reports(
    groups: Sequence[Group], count: int, slowdowns: Sequence[float], keep: int | None = None
) -> Iterator[Report]:
    """A short recording is continued by drawing from it. `keep` picks so many of the rows."""
    for number in range(count):
        rng = Random(number)
        rows = filter(None, map(_costs, groups[number % len(groups)].rows.values()))
        longer = [row + rng.choices(row, k=max(LAUNCHES - len(row), 0)) for row in rows]
        if keep:
            longer = rng.sample(longer, min(keep, len(longer)))
        yield slowed(longer, slowdowns, rng)


def all_slowed(reports: Iterable[Report], slowdown: float) -> list[Report]:
    return [[Row(row.costs, slowdown) for row in report] for report in reports]


def stored_reports(groups: Sequence[Group], count: int) -> Iterator[Report]:
    """Each row's last cost is the night that is judged. Nights recur, with other rows slowed."""
    nights = [(group, night) for group in groups for night in group.unchanged or ()]
    for number, (group, night) in enumerate(nights * max(count // len(nights), 1)):
        window = slice(max(night - NIGHTS, 0), night + 1)
        rows = [
            _costs(row, window)
            for row in group.rows.values()
            if row.values[night] and row.values[night - 1]
        ]
        yield slowed(rows, STORED_SLOWDOWNS, Random(number))


def _costs(row: RecordedRow, window: slice = slice(None)) -> list[float]:
    return [each if row.better == "lower" else 1 / each for each in row.values[window] if each]


def slowed(rows: list[list[float]], slowdowns: Sequence[float], rng: Random) -> Report:
    chosen = rng.sample(range(len(rows)), min(len(slowdowns), len(rows)))
    by_row = dict(zip(chosen, slowdowns, strict=False))
    return [Row(costs, by_row.get(index, 0)) for index, costs in enumerate(rows)]


def score(rule: Rule, reports: Iterable[Report]) -> dict[str, float]:
    """Means. What is caught, passed off, inconclusive or launched is by row; the rest by report."""
    seen: dict[str, list[float]] = defaultdict(list)
    for report in reports:
        answers, green, suite = rule(report)
        flagged = any(answer.verdict == "regressed" for answer in answers)
        seen["not green"].append(flagged if green is None else not green)
        if suite:
            seen["suite regressed"].append(suite == "regressed")
        pairs = list(zip(report, answers, strict=True))
        untouched = [answer.verdict for row, answer in pairs if not row.slowdown]
        seen["false alarms"].append("regressed" in untouched)
        seen["false gains"].append("improved" in untouched)
        seen["inconclusive"] += [verdict == "inconclusive" for verdict in untouched]
        for row, answer in pairs:
            if row.slowdown:
                seen[f"+{row.slowdown:.0%} caught"].append(answer.verdict == "regressed")
            if row.slowdown >= 0.05:
                seen["passed off"].append(answer.verdict == "unchanged")
        seen["launches"] += [answer.launches for answer in answers]
        seen["rounds"].append(max(answer.launches for answer in answers))
    return {name: fmean(values) for name, values in seen.items() if values}
