"""New limits for a budget, from measured values."""

import json
import re
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal

from bot.budgets.limits import hold
from bot.config import Budget
from bot.units import parse_quantity

DEFAULT_HEADROOM = 0.1
DIGITS = 3
#: All the digits of a float that converting its unit leaves intact.
_ALL_DIGITS = 15
_NUMBER = re.compile(r"\s*[-+]?[\d.,]+(?:[eE][-+]?\d+)?")


def refit(budget: Budget, values: Sequence[float], unit: str, headroom: float) -> Budget | None:
    """The budget with limits that these values pass, or None if no limits of its kind would."""
    if budget.max or budget.min:
        fitted = budget.model_copy(update=_sides(budget, values, headroom))
    elif budget.expect:
        fitted = budget.model_copy(update={"expect": _expected(budget, values, unit)})
    else:
        fitted = budget.model_copy(update={"equals": _centre(budget, budget.equals or "", values)})
    return fitted if all(hold(fitted, value, unit).passed for value in values) else None


def budget_line(budget: Budget) -> str:
    """The budget as an entry of `budgets:`."""
    given = budget.model_dump(exclude={"within"}, exclude_none=True)
    if budget.tolerance is not None:
        given["tolerance"] = f"{budget.tolerance * 100:g}%"
    return f"- {{{', '.join(f'{key}: {_yaml(value)}' for key, value in given.items())}}}"


def _yaml(value: str | list[str]) -> str:
    if isinstance(value, list):
        return _yaml(value[0]) if len(value) == 1 else f"[{', '.join(map(_yaml, value))}]"
    plain = re.fullmatch(r"\w([\w ./%+-]*[\w%])?", value)
    keyword = value.lower() in ("null", "true", "false", "yes", "no", "on", "off")
    return value if plain and not keyword else json.dumps(value, ensure_ascii=False)


def _sides(budget: Budget, values: Sequence[float], headroom: float) -> dict[str, str]:
    limits = {}
    for kind, typed, sign, outwards in (
        ("max", budget.max, 1, ROUND_CEILING),
        ("min", budget.min, -1, ROUND_FLOOR),
    ):
        if typed:
            worst = sign * max(sign * value for value in values)
            limits[kind] = _like(typed, worst + sign * abs(worst) * headroom, DIGITS)
            if sign * parse_quantity(limits[kind])[0] < sign * worst:
                limits[kind] = _like(typed, worst, DIGITS, outwards)
    return limits


def _expected(budget: Budget, values: Sequence[float], unit: str) -> list[str]:
    """Of a list, only the entries nearest to failing values move: the rest may be other chips'."""
    texts = list(budget.expect or ())
    groups: dict[int, list[float]] = {}
    for value in values:
        distances = [abs(parse_quantity(text)[0] - value) for text in texts]
        groups.setdefault(distances.index(min(distances)), []).append(value)
    for index, group in groups.items():
        if len(texts) == 1 or not all(hold(budget, value, unit).passed for value in group):
            texts[index] = _centre(budget, texts[index], group)
    return texts


def _centre(budget: Budget, typed: str, values: Sequence[float]) -> str:
    """The middle of the values, rounded only where the tolerance leaves room for that."""
    middle = min(values) / 2 + max(values) / 2
    rounded = _like(typed, middle, DIGITS)
    near = parse_quantity(rounded)[0]
    room = abs(near) * (budget.tolerance or 0)
    fits = all(abs(value - near) <= room for value in values)
    return rounded if fits else _like(typed, middle, _ALL_DIGITS)


def _like(typed: str, value: float, digits: int, rounding: str = ROUND_HALF_EVEN) -> str:
    """A value in base units, written in the unit of `typed`."""
    unit = _NUMBER.sub("", typed, count=1)
    number = Decimal(f"{value / parse_quantity(f'1 {unit}')[0]:.{_ALL_DIGITS}g}")
    return f"{Context(digits, rounding).normalize(number):f}{unit}"
