"""Collecting a file's rows and failures."""

import unicodedata
from collections import Counter
from collections.abc import Hashable, Mapping
from math import isfinite
from operator import itemgetter
from statistics import median

from bot.formats.reading.error import FormatError, quoted
from bot.formats.reading.limits import MAX_LABEL, MAX_NAME, MAX_ROWS, TOO_MANY_ROWS
from bot.formats.reading.namesakes import Origin, Output, tell_apart
from bot.formats.reading.naming import printable
from bot.formats.reading.values import Unreadable, as_number, as_text
from bot.results import Failure, Machine, Reading, Row
from bot.units import Unit, scaled

_MAX_REASON = 500
_Key = tuple[str, str, str, Origin]
_NO_TAGS: Mapping[str, str] = {}


class Results:
    """Values of one name and one origin are repetitions, and their median stands for them.

    A reader calls `begin` for each table or document, and `describe` or `separate` where its
    entries may be different things. Rows of one name from several origins are told apart.
    """

    def __init__(self) -> None:
        self.machine: Machine | None = None
        #: How many values and failures were added.
        self.count = 0
        self.outputs: list[Output] = []
        self._rows: dict[_Key, Row] = {}
        self._repeats: dict[_Key, list[float]] = {}
        self._failures: dict[tuple[str, str | None, Origin], str] = {}
        self._first_named: dict[str, Hashable] = {}
        self._namesakes: dict[str, dict[Hashable, int]] = {}
        #: Each metric and unit, as it is stored.
        self._kinds: dict[tuple[str, str], tuple[str, str]] = {}
        self._origins = self._origins_used = 0
        self._latest: Origin | None = None
        self.begin()

    def begin(self, line: int | None = None, tags: Mapping[str, str] = _NO_TAGS) -> None:
        """What follows is from another run of the tool, whose text starts at `line`."""
        self._output = Output(line, tags)
        self.outputs.append(self._output)
        self._described: dict[Hashable, Origin] = {}
        self.separate()

    def separate(self, tags: Mapping[str, str] = _NO_TAGS) -> None:
        """What follows repeats nothing, as when an entry is already a mean of its own samples."""
        self._origins += 1
        self._origin = Origin(self._origins, self._output, tags)

    def describe(self, tags: Mapping[str, str], unnamed: Hashable = None) -> None:
        """What follows repeats only the entries of this output that are described alike.

        `unnamed` tells entries apart too, but may differ from launch to launch.
        """
        key = frozenset(tags.items()) if tags else None, unnamed
        if key not in self._described:
            self.separate(tags)
            self._described[key] = self._origin
        self._origin = self._described[key]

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
        labels: Mapping[str, str] | None = None,
        note: str | None = None,
    ) -> None:
        """Add a value as it was printed. One that is not a finite number fails its row."""
        number = printed if type(printed) is float else as_number(printed)
        if number is None or not isfinite(value := scaled(number, unit.scale)):
            self.fail(name, _complaint(printed, number), metric)
            self._output.lost_a_row |= isinstance(printed, Unreadable) and printed.in_damaged_line
            return
        self.count += 1
        if (origin := self._origin) is not self._latest:
            self._latest, origin.output.used = origin, True
            self._origins_used += 1
        if not (name.isascii() and name.isprintable() and 0 < len(name) <= MAX_NAME):
            name = _clean(name)
        if not (kind := self._kinds.get((metric, unit.base))):
            kind = self._kinds[metric, unit.base] = _clean(metric), printable(unit.base)
        metric, base = kind
        key = name, metric, base, origin
        if first := self._rows.get(key):
            self._repeats.setdefault(key, [first.value]).append(value)
        elif len(self._rows) < MAX_ROWS:
            case = case and printable(case)
            row = Row(name, metric, base, unit.better, value, exact, case, unit.scale, bounds)
            if labels or note:
                row.labels, row.note = _clean_labels(labels or {}), note
            self._rows[key] = row
        else:
            raise FormatError(TOO_MANY_ROWS)

    def add_time(
        self,
        name: str,
        printed: object,
        unit: Unit,
        *,
        case: str | None = None,
        cure: str = "",
        labels: Mapping[str, str] | None = None,
    ) -> None:
        """Add a tool's timing. Nothing takes no time, so 0 is rounding or a broken timer."""
        number = printed if type(printed) is float else as_number(printed)
        if number is not None and number <= 0:
            reason = f"the time is printed as {number:g}, which is no measurement"
            self.fail(name, f"{reason}; {cure}" if cure else reason, "time")
        else:
            self.add(name, "time", number or printed, unit, case=case, labels=labels)

    def fail(self, name: str, reason: str, metric: str | None = None) -> None:
        """Fail one row, or with no `metric` all rows of that name."""
        if len(self._failures) >= MAX_ROWS:
            raise FormatError(TOO_MANY_ROWS)
        self.count += 1
        self._output.used = True
        self._output.has_failed_case |= metric is None
        key = _clean(name), metric and _clean(metric), self._origin
        self._failures.setdefault(key, printable(reason[:_MAX_REASON]))

    def unreadable(self, line: str, name: str = "") -> None:
        """Fail a line that belongs to the table and is no whole row."""
        self._output.lost_a_row |= not name
        self.fail(name or printable(" ".join(line.split())[:60]) or "a row", Unreadable.line(line))

    def distinct(self, name: str, identity: Hashable) -> str:
        """`name`, or `name #2` and so on, for problems that one run of a tool names alike."""
        if self._first_named.setdefault(name, identity) == identity:
            return name
        later = self._namesakes.setdefault(name, {})
        return f"{name} #{later.setdefault(identity, len(later) + 2)}"

    def reading(self, format_name: str) -> Reading:
        self._settle()
        rows = list(self._rows.values())
        if not self._failures and not self._has_namesakes():
            return Reading(format_name, rows, [], self.machine)
        failed = self._failures
        kept = {
            (name, metric, unit, origin): row
            for (name, metric, unit, origin), row in self._rows.items()
            if (name, None, origin) not in failed and (name, metric, origin) not in failed
        }
        names = tell_apart([*kept, *((name, metric, None, at) for name, metric, at in failed)])
        for (name, _, _, origin), row in kept.items():
            if (told := names.get((name, origin), name)) != name:
                row.name, row.case, row.aliases = told, row.case or name, (name,)
        failures = [
            Failure(name, reason, metric)
            if (told := names.get((name, origin), name)) == name
            else Failure(told, reason, metric, aliases=(name,))
            for (name, metric, origin), reason in failed.items()
        ]
        rows = list(kept.values())
        _tell_apart_by_unit(rows)
        return Reading(format_name, rows, failures, self.machine)

    def _has_namesakes(self) -> bool:
        if self._origins_used < 2 and len(dict(self._kinds.values())) == len(self._kinds):
            return False
        return len(set(map(itemgetter(0, 1), self._rows))) < len(self._rows)

    def _settle(self) -> None:
        """Take the medians, and fail the rows of a run that the tool says went wrong."""
        for key, values in self._repeats.items():
            name, metric, _, origin = key
            if origin.output.lost_a_row:
                reason = "a line that cannot be read may be one of its repetitions"
                self._failures.setdefault((name, metric, origin), reason)
            # Halved first, since the sum of the middle two could overflow.
            self._rows[key].value = 2 * median(value / 2 for value in values)
        if any(output.complaints for output in self.outputs):
            for name, _, _, origin in self._rows:
                complaints = origin.output.complaints
                if complaint := complaints.get(name) or complaints.get(None):
                    self._failures.setdefault((name, None, origin), printable(complaint))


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
    if name := printable(unicodedata.normalize("NFC", name)):
        return name
    raise FormatError("a result has no name; give each one")


def _clean_labels(labels: Mapping[str, str]) -> dict[str, str] | None:
    pairs = ((key[:MAX_LABEL], text[:MAX_LABEL]) for key, text in labels.items())
    return {printable(key): printable(text) for key, text in pairs} or None


def _complaint(printed: object, number: float | None) -> str:
    if isinstance(printed, Unreadable):
        return printed.reason
    if number is not None:
        return f"the value is not finite ({number})"
    text = as_text(printed)
    return f"the value {quoted(text)} is not a number" if text else "the value is missing"
