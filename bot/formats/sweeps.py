"""Parameters that have a unit, like the `qps` of a load sweep, and so look like measurements."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise

from bot.formats.reading import as_number, description, unit_of_name
from bot.formats.reading.headers import is_setting, quality_of

#: As a person types it: 32, 2.4, 12.5, 1.25, 0.125 or inf.
_TYPED = re.compile(r"\d+\.(?:0|[27]?5)|\d\.\d|0\.(?:\d|\d[27])5|inf")


def swept_among(measured: set[str], cells: Mapping[str, Sequence[str]]) -> set[str]:
    """The columns with a unit in which alone rows differ, as a parameter would.

    Those rows would else count as repetitions, and their median hides a slowdown at one load.
    """
    swept: list[str] = []
    others, leads = [each for each in cells if each not in measured], True
    for column in (each for each in cells if each in measured):
        steps = _typed(cells[column]) if _may_be_set(column, leads=leads) else None
        leads = leads and steps is not None
        if steps is None or len(swept) == len(measured) - 1:
            continue
        cases: dict[Hashable, Counter[float]] = defaultdict(Counter)
        for row, step in enumerate(steps):
            tags, unnamed = description({each: cells[each][row] for each in others})
            case = *tags.items(), unnamed, *(cells[each][row] for each in swept)
            cases[case][step] += 1
        if _is_swept(column, [uses for uses in cases.values() if len(uses) > 1]):
            swept.append(column)
    return set(swept)


def _may_be_set(column: str, *, leads: bool) -> bool:
    """A coarse clock prints times like 1 and 2, so a time needs a setting's name.

    Behind a measurement, a rate such as `GB/s` is mostly worked out from it.
    """
    unit = unit_of_name(column)
    is_rate = unit.better == "higher" and not quality_of(column)
    return is_setting(column) or (is_rate and (leads or unit.base == "requests/s"))


def _typed(cells: Sequence[str]) -> list[float] | None:
    """Their numbers, if all are round."""
    numbers = []
    for cell in cells:
        number = as_number(cell, lambda _: True)
        if number is None or not _TYPED.fullmatch(repr(number)):
            return None
        numbers.append(number)
    return numbers


def _is_swept(column: str, cases: Sequence[Counter[float]]) -> bool:
    return bool(cases) and (is_setting(column) or all(map(_is_no_scatter, cases)))


def _is_no_scatter(uses: Counter[float]) -> bool:
    """Whether they go one way in even or long strides, or span twofold and are equally frequent."""
    steps = list(uses)
    if len(steps) > 2 and (_is_a_climb(steps) or _is_a_climb(steps[::-1])):
        return True
    return len(set(uses.values())) == 1 and max(steps) >= 2 * min(steps)


def _is_a_climb(steps: Sequence[float]) -> bool:
    """As 80, 85, 90 or 20, 25, 32. Repetitions seldom gain a tenth each time."""
    strides = {later - earlier for earlier, later in pairwise(steps)}
    is_even = len(strides) == 1 and min(strides) >= max(steps) / 20
    return is_even or all(later >= 1.1 * earlier for earlier, later in pairwise(steps))
