"""Parameters that have a unit, like the `qps` of a load sweep, and so look like measurements."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from bot.formats.reading import as_number, description, unit_of_name
from bot.formats.reading.headers import is_setting, quality_of

#: As a person types it: 32, 2.4, 12.5, 1.25, 0.125 or inf.
_TYPED = re.compile(r"\d+\.(?:0|[27]?5)|\d\.\d|0\.(?:\d|\d[27])5|inf")
#: A step that was worked out, like 12.8. Measurements look the same, so these must climb.
_SHORT = re.compile(r"\d+\.\d")


class _Candidate(NamedTuple):
    column: str
    #: With the unit that its cells state.
    header: str
    steps: list[float]


def swept_among(measured: set[str], cells: Mapping[str, Sequence[str]]) -> set[str]:
    """The columns with a unit in which alone rows differ, as a parameter would.

    Those rows would else count as repetitions, and their median hides a slowdown at one load.
    """
    swept: list[str] = []
    others = [each for each in cells if each not in measured]
    for column, header, steps in sorted(_candidates(measured, cells), key=_least_doubt):
        if len(swept) == len(measured) - 1:
            break
        rows: dict[Hashable, list[int]] = defaultdict(list)
        for row in range(len(steps)):
            tags, unnamed = description({each: cells[each][row] for each in others})
            case = *tags.items(), unnamed, *(cells[each][row] for each in swept)
            rows[case].append(row)
        cases = (Counter(steps[row] for row in own) for own in rows.values())
        if not _is_swept(column, [uses for uses in cases if len(uses) > 1]):
            continue
        rest = {each: cells[each] for each in measured - {column, *swept}}
        if not _is_worked_out(header, steps, rest, list(rows.values())):
            swept.append(column)
    return set(swept)


def _candidates(measured: set[str], cells: Mapping[str, Sequence[str]]) -> Iterator[_Candidate]:
    leads = True
    for column in (each for each in cells if each in measured):
        header, numbers = _with_unit_in_header(column, cells[column])
        steps = _steps(numbers) if _may_be_set(header, leads=leads) else None
        leads = leads and steps is not None
        if steps is not None:
            yield _Candidate(column, header, steps)


def _least_doubt(each: _Candidate) -> tuple[bool, bool]:
    """A throughput climbs with its load, so the load must get the first chance to name the rows."""
    return not _may_be_set(each.header, leads=False), not all(map(_is_typed, each.steps))


def holds_steps(column: str, cells: Sequence[str]) -> bool:
    """Whether a column without a unit holds chosen fractions, like a `rate` of 2.5, 5 and 10."""
    steps = set(_steps(cells) or ())
    if steps and is_setting(column):
        return True
    # Three measurements seldom all end in a half or a quarter.
    return len(steps) > 2 and not any(step % 0.25 for step in steps - {math.inf})


def _is_worked_out(
    column: str,
    steps: Sequence[float],
    rest: Mapping[str, Sequence[str]],
    cases: Sequence[Sequence[int]],
) -> bool:
    """Whether the rate only restates the other measurements, as in repetitions that warm up.

    A time follows a clock or a link's speed as closely, but those are named so or far apart.
    """
    if is_setting(column) or unit_of_name(column).base == "Hz":
        return False
    spans = ([steps[row] for row in rows] for rows in cases)
    if all(map(_is_typed, steps)) and any(max(span) >= 2 * min(span) for span in spans):
        return False
    speeds = [_with_unit_in_header(*each) for each in rest.items() if not quality_of(each[0])]
    # Until a server is saturated, all its rates follow the load that it is offered.
    only_rates = all(unit_of_name(header).better == "higher" for header, _ in speeds)
    if only_rates and unit_of_name(column).base == "requests/s":
        return False
    return bool(speeds) and all(
        _keeps_pace(header, [(steps[row], cells[row]) for row in rows])
        for header, cells in speeds
        for rows in cases
    )


def _keeps_pace(column: str, pairs: Sequence[tuple[float, str]]) -> bool:
    """Whether each rate and its cell give the same amount of work, but for rounding."""
    power = -1 if unit_of_name(column).better == "higher" else 1
    work = [rate * n**power for rate, cell in pairs if (n := as_number(cell, lambda _: True))]
    return len(work) == len(pairs) and max(work) <= 1.05 * min(work)


def _with_unit_in_header(column: str, cells: Sequence[str]) -> tuple[str, Sequence[str]]:
    """`load` above `10 req/s` is `load (req/s)` above `10`."""
    unit = cells[0].partition(" ")[2] if cells else ""
    if not unit:
        return column, cells
    return f"{column} ({unit})", [cell.removesuffix(f" {unit}") for cell in cells]


def _may_be_set(column: str, *, leads: bool) -> bool:
    """A coarse clock prints times like 1 and 2, so a time needs a setting's name.

    Behind a measurement, a rate such as `GB/s` is mostly worked out from it.
    """
    unit = unit_of_name(column)
    is_rate = unit.better == "higher" and not quality_of(column)
    return is_setting(column) or (is_rate and (leads or unit.base == "requests/s"))


def _steps(cells: Sequence[str]) -> list[float] | None:
    """Their numbers, if all are round or short."""
    numbers = []
    for cell in cells:
        number = as_number(cell, lambda _: True)
        if number is None or not (_is_typed(number) or _SHORT.fullmatch(repr(number))):
            return None
        numbers.append(number)
    return numbers


def _is_typed(number: float) -> bool:
    return bool(_TYPED.fullmatch(repr(number)))


def _is_swept(column: str, cases: Sequence[Counter[float]]) -> bool:
    """Each case may have steps of its own, so one clear sweep speaks for those that are wide."""
    if is_setting(column) and all(_is_typed(step) for uses in cases for step in uses):
        return bool(cases)
    return any(map(_is_no_scatter, cases)) and all(max(uses) >= 1.1 * min(uses) for uses in cases)


def _is_no_scatter(uses: Counter[float]) -> bool:
    """Whether they go one way in even or long strides, or span twofold and are equally frequent."""
    steps = list(uses)
    if len(steps) > 2 and (_is_a_climb(steps) or _is_a_climb(steps[::-1])):
        return True
    is_wide = max(steps) >= 2 * min(steps)
    return is_wide and len(set(uses.values())) == 1 and all(map(_is_typed, steps))


def _is_a_climb(steps: Sequence[float]) -> bool:
    """As 80, 85, 90 or 20, 30, 32. Repetitions seldom keep gaining, by a tenth on average."""
    strides = {later - earlier for earlier, later in pairwise(steps)}
    is_even = len(strides) == 1 and min(strides) >= max(steps) / 20
    gains = [later / earlier for earlier, later in pairwise(steps) if earlier]
    return is_even or (min(gains) >= 1.03 and sum(gains) >= 1.1 * len(gains))
