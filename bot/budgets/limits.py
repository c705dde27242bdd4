"""One value against one budget: whether it passes, and how much room is left."""

import math
from typing import NamedTuple

from bot.config import Budget
from bot.config.budget import LimitKind
from bot.units import format_values, is_binary, parse_quantity

#: Converting units rounds, so two values this close are one.
_ROUNDING = 1e-13


class LimitCheck(NamedTuple):
    passed: bool
    #: The value, the limit that it was held against, and the room that is left or lacking.
    text: str


class _Bound(NamedTuple):
    kind: LimitKind
    typed: str
    limit: float
    #: How far the value could move before it fails; negative if it does.
    room: float


def unit_conflict(budget: Budget, unit: str) -> str | None:
    """Why the budget cannot be applied to a row in this unit."""
    typed = next(iter(budget.limits().values()))[0]
    if parse_quantity(typed)[1] in ("", unit):
        return None
    return f"the budget says {typed}, but the row {f'is in {unit}' if unit else 'has no unit'}"


def hold(budget: Budget, value: float, unit: str) -> LimitCheck:
    if conflict := unit_conflict(budget, unit):
        return LimitCheck(False, conflict)
    tolerance = budget.tolerance or 0.0
    # Any one of a limit's values will do, but every limit must hold.
    best = (
        max((_bound(kind, typed, value, tolerance) for typed in texts), key=lambda b: b.room)
        for kind, texts in budget.limits().items()
    )
    bound = min(best, key=lambda bound: bound.room)
    return LimitCheck(bound.room >= 0, _describe(bound, value, unit, budget))


def _bound(kind: LimitKind, typed: str, value: float, tolerance: float) -> _Bound:
    limit = parse_quantity(typed)[0]
    excess = {"max": value - limit, "min": limit - value}.get(kind, abs(value - limit))
    room = abs(limit) * tolerance - excess
    return _Bound(kind, typed, limit, 0.0 if abs(room) <= abs(limit) * _ROUNDING else room)


def _describe(bound: _Bound, value: float, unit: str, budget: Budget) -> str:
    shown, limit = format_values([value, bound.limit], unit, binary=is_binary(bound.typed))
    if shown == limit and not math.isclose(value, bound.limit, rel_tol=_ROUNDING):
        shown, limit = (f"{each:.15g} {unit}".rstrip() for each in (value, bound.limit))
    one_sided = bound.kind in ("max", "min")
    target = f"{bound.kind} {limit}" if one_sided else f"the expected {bound.typed}"
    if budget.tolerance:
        target += f" ± {budget.tolerance * 100:g}%"
    if (choices := len(budget.expect or ())) > 1:
        target += f" (the nearest of {choices})"
    if bound.room >= 0 and not (one_sided or budget.tolerance):
        return f"{shown} is {target}"
    if bound.room >= 0:
        return f"{shown} against {target}: {_share(bound.room, bound.limit, unit)} of room left"
    side = "above" if value > bound.limit else "below"
    return f"{shown} is {_share(abs(value - bound.limit), bound.limit, unit)} {side} {target}"


def _share(part: float, whole: float, unit: str) -> str:
    """As a percentage, unless that would be undefined or read as nothing."""
    if whole and (not part or part / abs(whole) >= 0.001):
        return f"{part / abs(whole):.1%}"
    return format_values([part], unit)[0]
