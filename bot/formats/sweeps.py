"""Parameters that have a unit, like the `qps` of a load sweep, and so look like measurements."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise

from bot.formats.reading import description, unit_of_name
from bot.formats.reading.headers import is_setting, quality_of

#: As a person types it: 32, 2.5, 0.25 or inf. Triton adds zeros.
_TYPED = re.compile(r"\d+(?:\.0*)?|\d\.\d0*|0\.\d50*|inf")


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
    """A sweep takes each step equally often, and does not scatter as repetitions do."""
    if not cases or any(len(set(steps.values())) > 1 for steps in cases):
        return False
    return is_setting(column) or all(_is_no_scatter(list(steps)) for steps in cases)


def _is_no_scatter(steps: Sequence[float]) -> bool:
    """Whether they span twofold, or rise in even strides like 8, 10, 12."""
    strides = {later - earlier for earlier, later in pairwise(steps)}
    is_even = len(steps) > 2 and len(strides) == 1 and min(strides) >= max(steps) / 20
    return is_even or max(steps) >= 2 * min(steps)
