"""Parameters that have a unit, like the `qps` of a load sweep, and so look like measurements."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise

from bot.formats.reading import description, unit_of_name
from bot.formats.reading.headers import is_setting, quality_of

#: As a person types it: 32, 2.4, 12.5, 1.25, 0.125 or inf. Triton adds zeros.
_TYPED = re.compile(r"\d+(?:\.(?:[27]?5)?0*)?|\d\.\d0*|0\.(?:\d|\d[27])50*|inf")


def swept_among(measured: set[str], cells: Mapping[str, Sequence[str]]) -> set[str]:
    """The leading columns with a unit in which alone rows differ, as a parameter would.

    Those rows would else count as repetitions, and their median hides a slowdown at one load.
    """
    swept: list[str] = []
    for column in [each for each in cells if each in measured][:-1]:
        if not _may_be_set(column, cells[column]):
            break
        others = [each for each in cells if each not in measured]
        cases: dict[Hashable, Counter[float]] = defaultdict(Counter)
        for row, cell in enumerate(cells[column]):
            tags, unnamed = description({each: cells[each][row] for each in others})
            case = *tags.items(), unnamed, *(cells[each][row] for each in swept)
            cases[case][float(cell)] += 1
        if _is_swept(column, [steps for steps in cases.values() if len(steps) > 1]):
            swept.append(column)
    return set(swept)


def _may_be_set(column: str, cells: Sequence[str]) -> bool:
    """A coarse clock prints times like 1 and 2, so a time needs a setting's name."""
    is_rate = unit_of_name(column).better == "higher" and not quality_of(column)
    return (is_rate or is_setting(column)) and all(map(_TYPED.fullmatch, cells))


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
