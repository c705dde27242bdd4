"""The kinds of result that a report shows, and cases: the rows that share a name."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from bot.compare.result import ComparedRow
from bot.report.ratios import size_of_change

Level = Literal["red", "yellow", "green"]


class Kind(NamedTuple):
    icon: str
    words: str
    level: Level


#: In the order of the headline, which begins with what needs action.
KINDS = {
    "regressed": Kind("🔴", "regressed", "red"),
    "failed": Kind("❌", "failed", "red"),
    "broken": Kind("🚫", "broken", "red"),
    "kernel": Kind("🔴", "worse", "red"),
    "kernel ungated": Kind("", "worse", "yellow"),
    "kernel gap": Kind("", "whose kernels were not all compared", "yellow"),
    "suspect": Kind("🟡", "suspect", "yellow"),
    "missing": Kind("❓", "missing", "yellow"),
    "incomparable": Kind("⚠️", "incomparable", "yellow"),
    "moved": Kind("❔", "moved without a direction", "yellow"),
    "base_failed": Kind("🩹", "failed on base only", "yellow"),
    "budgeted": Kind("📏", "worse but left to a budget", "green"),
    "kernel advice": Kind("", "worse", "green"),
    "improved": Kind("🟢", "improved", "green"),
    "new": Kind("🆕", "new", "green"),
    "held": Kind("✅", "held", "green"),
    "kernel held": Kind("", "no worse", "green"),
    "kernel new": Kind("", "new", "green"),
    "kernel gone": Kind("", "gone", "green"),
    "unchanged": Kind("", "unchanged", "green"),
    "inconclusive": Kind("⚪", "too noisy to tell", "green"),
    "undirected": Kind("", "without a direction", "green"),
    "measured": Kind("", "measured", "green"),
}
#: The kinds that report no change.
QUIET = ("unchanged", "undirected", "measured")
_PRECEDENCE = {kind: (kind in QUIET, place) for place, kind in enumerate(KINDS)}


def kind_of(row: ComparedRow) -> str:
    """The row's verdict, or a more specific kind where the verdict would mislead."""
    verdict = row.verdict
    if verdict == "failed":
        return verdict
    if len(row.values) == 1:
        return "measured"
    if verdict == "incomparable" and not row.needs_comparing:
        return "moved" if row.moved else "undirected"
    if row.suspect:
        return "suspect"
    return "budgeted" if verdict == "regressed" and row.budgeted else verdict


class Case(NamedTuple):
    """The rows of one name. `row` is the worst of them, and is the one shown."""

    kind: str
    row: ComparedRow
    others: list[ComparedRow]


def cases_of(rows: Iterable[ComparedRow]) -> list[Case]:
    """In the order of the rows. A value that is compared with nothing is a case of its own."""
    cases: dict[tuple[str, ...], Case] = {}
    for row in rows:
        key = row.key if len(row.values) == 1 else row.key[:4]
        if case := cases.get(key):
            case.others.append(row)
        else:
            cases[key] = Case(kind_of(row), row, [])
    return [_led_by_worst(each) if each.others else each for each in cases.values()]


def _led_by_worst(case: Case) -> Case:
    worst, *others = sorted([case.row, *case.others], key=_rank)
    return Case(kind_of(worst), worst, others)


def _rank(row: ComparedRow) -> tuple[tuple[bool, int], bool, float]:
    """Of one kind, the time leads, and then the largest change. Quiet rows keep their order."""
    kind = kind_of(row)
    return _PRECEDENCE[kind], row.key.metric != "time", 0 if kind in QUIET else -size_of_change(row)
