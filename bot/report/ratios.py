"""Relative performance, of a row and of many. Above 1 is always better."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from math import exp, inf, log
from statistics import fmean

from bot.compare.result import ComparedRow

_ROUNDING = 1e-12


def gain(row: ComparedRow) -> float | None:
    """The logarithm of a matched row's relative performance, where it has one."""
    return None if (loss := row.loss) is None else -loss


def size_of_change(row: ComparedRow) -> float:
    """For putting the worst first. A change from or to zero is larger than any ratio."""
    change = row.change
    return abs(log(1 + change)) if change is not None and change > -1 else inf


def mean_gain(rows: Iterable[ComparedRow]) -> float | None:
    """Over the rows of one suite and runner. A case counts once, whatever its metrics."""
    cases: dict[tuple[str, ...], list[float]] = defaultdict(list)
    for row in rows:
        if (own := gain(row)) is not None:
            cases[row.key.benchmark, row.key.name].append(own)
    return sum(sum(each) / len(each) for each in cases.values()) / len(cases) if cases else None


def overall_gain(suites: Iterable[Iterable[ComparedRow]]) -> float | None:
    """Each suite counts once, so that the one with the most rows does not decide."""
    gains = [each for each in map(mean_gain, suites) if each is not None]
    return fmean(gains) if gains else None


def relative(gain: float | None) -> str:
    return "" if gain is None else f"{percent(exp(min(gain, 700)))}%"


def percent(share: float, sign: str = "") -> str:
    """The number of a percentage, with no exponent. Only rounding error prints as zero."""
    size = abs(share * 100) if abs(share) > _ROUNDING else 0
    if 0 < size < 0.05:
        text = format(Decimal(f"{size:.1g}"), "f")
    else:
        text = format(size, ",.1f" if size < 1e6 else ",.0f" if size < 1e15 else ".1g")
    return ("−" if share < 0 < size else sign) + text
