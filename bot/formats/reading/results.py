"""Collecting a file's rows and failures."""

import math
import unicodedata
from collections import Counter
from collections.abc import Hashable
from statistics import median

from bot.formats.reading.error import FormatError, quoted
from bot.formats.reading.limits import MAX_NAME, MAX_ROWS, TOO_MANY_ROWS
from bot.formats.reading.naming import printable
from bot.formats.reading.values import as_number, as_text
from bot.results import Failure, Machine, Reading, Row
from bot.units import Unit, scaled

_MAX_REASON = 500
_Key = tuple[str, str, str]


class Results:
    """A row that is added again is a repetition, and the median stands for them all."""

    def __init__(self) -> None:
        self.machine: Machine | None = None
        #: How many values and failures were added.
        self.count = 0
        self._rows: dict[_Key, Row] = {}
        self._repeats: dict[_Key, list[float]] = {}
        self._failures: dict[tuple[str, str | None], Failure] = {}
        self._namesakes: dict[str, dict[Hashable, int]] = {}

    def add(
        self,
        name: str,
        metric: str,
        printed: object,
        unit: Unit,
        *,
        exact: bool = False,
        case: str | None = None,
        bounds: tuple[float, float] | None = None,
    ) -> None:
        """Add a value as it was printed. One that is not a finite number fails its row."""
        number = printed if type(printed) is float else as_number(printed)
        if number is None or not math.isfinite(value := scaled(number, unit.scale)):
            self.fail(name, _complaint(printed, number), metric)
            return
        self.count += 1
        key = _clean(name), _clean(metric), printable(unit.base)
        if first := self._rows.get(key):
            self._repeats.setdefault(key, [first.value]).append(value)
        elif len(self._rows) < MAX_ROWS:
            case = case and printable(case)
            self._rows[key] = Row(*key, unit.better, value, exact, case, unit.scale, bounds)
        else:
            raise FormatError(TOO_MANY_ROWS)

    def add_time(
        self, name: str, printed: object, unit: Unit, *, case: str | None = None, cure: str = ""
    ) -> None:
        """Add a tool's timing. Nothing takes no time, so 0 is rounding or a broken timer."""
        number = printed if type(printed) is float else as_number(printed)
        if number is not None and number <= 0:
            reason = f"the time is printed as {number:g}, which is no measurement"
            self.fail(name, f"{reason}; {cure}" if cure else reason, "time")
        else:
            self.add(name, "time", printed, unit, case=case)

    def fail(self, name: str, reason: str, metric: str | None = None) -> None:
        """Fail one row, or with no `metric` all rows of that name."""
        if len(self._failures) >= MAX_ROWS:
            raise FormatError(TOO_MANY_ROWS)
        self.count += 1
        name, metric = _clean(name), metric and _clean(metric)
        failure = Failure(name, printable(reason[:_MAX_REASON]), metric)
        self._failures.setdefault((name, metric), failure)

    def distinct(self, name: str, identity: Hashable) -> str:
        """`name`, or `name #2` and so on if something else already goes by it."""
        known = self._namesakes.setdefault(name, {})
        place = known.setdefault(identity, len(known) + 1)
        return name if place == 1 else f"{name} #{place}"

    def reading(self, format_name: str) -> Reading:
        for key, values in self._repeats.items():
            # Halved first, since the sum of the middle two could overflow.
            self._rows[key].value = 2 * median(value / 2 for value in values)
        failed = self._failures
        rows = [
            row
            for row in self._rows.values()
            if (row.name, None) not in failed and (row.name, row.metric) not in failed
        ]
        _tell_apart_by_unit(rows)
        return Reading(format_name, rows, list(failed.values()), self.machine)


def _tell_apart_by_unit(rows: list[Row]) -> None:
    """Values in units that do not convert are not repetitions of one row."""
    uses = Counter((row.name, row.metric) for row in rows)
    if len(uses) == len(rows):
        return
    for row in rows:
        if uses[row.name, row.metric] > 1:
            row.metric = f"{row.metric} [{row.unit}]"
            if (row.name, row.metric) in uses:
                raise FormatError(f"{quoted(row.name)} has one metric in several units; rename one")


def _clean(name: str) -> str:
    if len(name) > MAX_NAME:
        raise FormatError(f"the name {quoted(name)} is past the limit of {MAX_NAME:,} characters")
    if name.isascii() and name.isprintable() and name:
        return name
    if name := printable(unicodedata.normalize("NFC", name)):
        return name
    raise FormatError("a result has no name; give each one")


def _complaint(printed: object, number: float | None) -> str:
    if number is not None:
        return f"the value is not finite ({number})"
    text = as_text(printed)
    return f"the value {quoted(text)} is not a number" if text else "the value is missing"
