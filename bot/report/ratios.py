"""Relative performance, and percentages. Above 1 is always better."""

from decimal import Decimal
from math import exp, inf, log

from bot.compare.result import ComparedRow

_ROUNDING = 1e-12


def gain(row: ComparedRow) -> float | None:
    """The logarithm of a matched row's relative performance, where it has one."""
    return None if (loss := row.loss) is None else -loss


def size_of_change(row: ComparedRow) -> float:
    """For putting the worst first. A change from or to zero is larger than any ratio."""
    change = row.change
    return abs(log(1 + change)) if change is not None and change > -1 else inf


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
