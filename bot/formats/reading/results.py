"""Collecting a file's rows and failures."""

import unicodedata
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from math import isfinite, isnan
from operator import itemgetter
from statistics import median

from bot.formats.reading.error import FormatError, quoted
from bot.formats.reading.headers import is_latency, is_speedup, quality_of_row
from bot.formats.reading.limits import MAX_LABEL, MAX_NAME, MAX_ROWS, TOO_MANY_ROWS
from bot.formats.reading.namesakes import Origin, Output, as_tag, tell_apart
from bot.formats.reading.naming import gpu_machine, printable, without_addresses
from bot.formats.reading.speedups import leave_explained_unjudged
from bot.formats.reading.values import Quantity, Unreadable, as_number, as_quantity, as_text
from bot.results import Better, Count, Failure, Machine, Reading, Row
from bot.row_names import TITLE, settings_in
from bot.units import Unit, scaled

_MAX_REASON = 500
_OF_SPEED = {"s", "B", "B/s", "FLOP/s"}
_MISSING = "the value is missing"
_Key = tuple[str, str, str, Origin]
_NO_TAGS: Mapping[str, str] = {}
#: How tables say that there is no such measurement.
_BLANK = {"", "nan", "-nan", "n/a", "na", "<na>", "none", "null", "-", "--", "—"}
_BLANK |= {"not supported", "unsupported", "skipped", "skip"}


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
        self._blanks: dict[tuple[str, str, Origin], str] = {}
        self._first_named: dict[str, Hashable] = {}
        self._namesakes: dict[str, dict[Hashable, int]] = {}
        #: Each metric and unit, as it is stored.
        self._kinds: dict[tuple[str, str], tuple[str, str]] = {}
        self._origins = self._origins_used = 0
        self._latest: Origin | None = None
        self.begin()

    def begin(
        self,
        line: int | None = None,
        tags: Mapping[str, str] = _NO_TAGS,
        settings: Sequence[str] = (),
    ) -> None:
        """What follows is from another run of the tool, whose text starts at `line`.

        `settings` are the keys in its names that say how the tool was run, such as on which
        device. Rows that differ only in those are matched.
        """
        self._output = Output(line, tags, settings=settings)
        self.outputs.append(self._output)
        self._described: dict[Hashable, Origin] = {}
        self.separate()

    def separate(self, tags: Mapping[str, str] = _NO_TAGS) -> None:
        """Never merge the next values with earlier ones, as when each entry is already a mean."""
        self._origins += 1
        self._origin = Origin(self._origins, self._output, tags)

    def describe(self, tags: Mapping[str, str], unnamed: Hashable = None) -> None:
        """Merge the next values only with entries of this output that have the same tags.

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
        settings: tuple[str, ...] = (),
        work: dict[str, Count] | None = None,
        cure: str = "",
    ) -> None:
        """Add a value as it was printed. One that is not a finite number fails its row.

        So does a time of 0 or less, for which `cure` is the advice. `settings` are the row's
        own, and `work` has the counts in which two sides must agree.
        """
        number = printed if type(printed) is float else as_number(printed)
        if number is None and (quantity := _dressed(printed, unit)):
            number, unit = quantity.number, quantity.unit or unit
            note = None if quantity.unit else note
        if (
            number is None
            or not isfinite(value := scaled(number, unit.scale))
            or (number <= 0 and no_measurement(number, unit, metric))
        ):
            self.fail(name, _complaint(printed, number, unit, metric, cure), metric)
            return
        self.count += 1
        if (origin := self._origin) is not self._latest:
            self._latest, origin.output.used = origin, True
            self._origins_used += 1
        is_plain = name.isascii() and name.isprintable() and 0 < len(name) <= MAX_NAME
        if not is_plain or " at 0x" in name:
            name = self._name(name)
        base, scale, better = unit
        if not (kind := self._kinds.get((metric, base))):
            kind = self._kinds[metric, base] = _clean(metric), printable(base)
        metric, base = kind
        key = name, metric, base, origin
        if key in (rows := self._rows):
            self._repeats.setdefault(key, [rows[key].value]).append(value)
        elif len(rows) < MAX_ROWS:
            case = case if not case or case.isprintable() else printable(case)
            row = Row(name, metric, base, better, value, exact, case, scale, bounds)
            row.settings = settings
            if labels or note or work:
                row.labels = _clean_labels(labels) if labels else None
                row.note, row.work = note and printable(note), work
            if base not in _OF_SPEED and (quality := quality_of_row(name, metric, base)):
                row.quality, row.better = quality[0], row.better or quality[1]
            rows[key] = row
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
        self.add(name, "time", printed, unit, case=case, labels=labels, cure=cure)

    def add_flag(self, name: str, metric: str, is_set: bool, better: Better | None) -> None:
        """Add a yes or no, as an exact row of 1 or 0."""
        self.add(name, metric, float(is_set), Unit("", 1.0, better), exact=True)
        if better:
            self._rows[self._name(name), _clean(metric), "", self._origin].quality = "score"

    def is_blank(self, name: str, metric: str, printed: object) -> bool:
        """Note a table's cell that holds no measurement, and say whether this is one."""
        is_empty = printed is None or (isinstance(printed, str) and printed.lower() in _BLANK)
        if not is_empty and not (isinstance(printed, float) and isnan(printed)):
            return False
        if len(self._blanks) >= MAX_ROWS:
            raise FormatError(TOO_MANY_ROWS)
        self.count += 1
        key = self._name(name), _clean(metric), self._origin
        self._blanks[key] = (
            f"the value is {quoted(text)}" if (text := as_text(printed)) else _MISSING
        )
        return True

    def fail(self, name: str, reason: str | Unreadable, metric: str | None = None) -> None:
        """Fail one row, or with no `metric` all rows of that name. Damage fails its output."""
        if len(self._failures) >= MAX_ROWS:
            raise FormatError(TOO_MANY_ROWS)
        self.count += 1
        self._output.used = True
        self._output.has_failed_case |= metric is None
        if isinstance(reason, Unreadable):
            if reason.in_damaged_line:
                self._output.damage, metric = self._output.damage or reason.reason, None
            reason = reason.reason
        key = self._name(name), metric and _clean(metric), self._origin
        self._failures.setdefault(key, printable(reason[:_MAX_REASON]))

    def unreadable(self, line: str) -> None:
        """Fail the table that this line belongs to, since it is no whole row."""
        line = _composed(" ".join(line[:MAX_LABEL].split()))
        self.fail(line[:60] or "a row", Unreadable.line(line))

    def name_gpu(self, model: str = "", arch: str = "") -> None:
        """Record the GPU that the output names, if it names one."""
        self.machine = gpu_machine(model, arch) or self.machine

    def distinct(self, name: str, identity: Hashable) -> str:
        """`name`, or `name #2` and so on, for problems that one run of a tool names alike."""
        if self._first_named.setdefault(name, identity) == identity:
            return name
        later = self._namesakes.setdefault(name, {})
        return f"{name} #{later.setdefault(identity, len(later) + 2)}"

    def reading(self, format_name: str) -> Reading:
        self._settle()
        failed: dict[tuple[str, str | None, Origin], str] = {}
        failed |= self._failures
        failed |= self._blanks.items()
        kept = self._rows
        failures = []
        if failed or self._has_namesakes():
            kept = {
                (name, metric, unit, origin): row
                for (name, metric, unit, origin), row in self._rows.items()
                if (name, None, origin) not in failed and (name, metric, origin) not in failed
            }
            names = tell_apart([*kept, *((name, metric, None, at) for name, metric, at in failed)])
            for (name, _, _, origin), row in kept.items():
                if (told := names.get((name, origin), name)) != name:
                    row.name, row.case, row.aliases = told, row.case or name, (name,)
            # An empty cell is a failure where nothing was measured, or a repetition of it was.
            measured = {(name, metric, origin) for name, metric, _, origin in self._rows}
            blank = self._blanks.keys() - measured - self._failures.keys() if self._rows else ()
            for (name, metric, origin), reason in failed.items():
                told, is_blank = names.get((name, origin), name), (name, metric, origin) in blank
                aliases = () if told == name else (name,)
                failures.append(Failure(told, reason, metric, aliases=aliases, blank=is_blank))
            _tell_apart_by_unit(list(kept.values()))
        if ratios := {
            metric for metric, unit in self._kinds.values() if not unit and is_speedup(metric)
        }:
            leave_explained_unjudged(kept.values(), ratios)
        if any(output.used and output.tags.get(TITLE) for output in self.outputs):
            _label_with_titles(kept)
        if any(output.settings and output.used for output in self.outputs):
            for (*_, origin), row in kept.items():
                if keys := origin.output.settings:
                    row.settings = settings_in(row.name, keys)
        return Reading(format_name, list(kept.values()), failures, self.machine)

    def _name(self, name: str) -> str:
        if " at 0x" in name:
            name = self.distinct(without_addresses(name), name)
        return _clean(name)

    def _has_namesakes(self) -> bool:
        if self._origins_used < 2 and len(dict(self._kinds.values())) == len(self._kinds):
            return False
        return len(set(map(itemgetter(0, 1), self._rows))) < len(self._rows)

    def _settle(self) -> None:
        """Take the medians, and fail the rows of a run that the tool says went wrong."""
        for key, values in self._repeats.items():
            # Halved first, since the sum of the middle two could overflow.
            self._rows[key].value = 2 * median(value / 2 for value in values)
        if any(output.complaints or output.damage for output in self.outputs):
            for name, metric, origin in self._failures:
                if damage := origin.output.damage:
                    self._failures[name, metric, origin] = printable(damage)
            for name, _, _, origin in self._rows:
                complaints, damage = origin.output.complaints, origin.output.damage
                if complaint := damage or complaints.get(name) or complaints.get(None):
                    self._failures.setdefault((name, None, origin), printable(complaint))


def no_measurement(number: float, unit: Unit, metric: str) -> str | None:
    """Why the value is invalid. A time of 0 or less is rounding, a bad timer or an error code.

    A rate below 0 was worked out from such a time.
    """
    if number < 0 and unit.base in ("B/s", "FLOP/s", "OP/s", "tokens/s"):
        return f"the rate is printed as {number:g}, which is no measurement"
    is_time = unit.base.partition("/")[0] == "s" if unit.base else is_latency(metric)
    if number > 0 or not is_time or unit.better == "higher":
        return None
    return f"the time is printed as {number:g}, which is no measurement"


def _dressed(printed: object, expected: Unit) -> Quantity | None:
    """A number with its spread or its own unit, if that does not contradict the one expected."""
    found = as_quantity(printed) if isinstance(printed, str) else printed
    if not isinstance(found, Quantity):
        return None
    if found.unit is None or not expected.base:
        return found
    unit = found.unit._replace(better=expected.better)
    return Quantity(found.number, unit) if unit.base == expected.base else None


def _label_with_titles(rows: dict[_Key, Row]) -> None:
    """Label rows with their table's title, so they still match when a second table adds tags."""
    for (*_, origin), row in rows.items():
        # A comment such as `# Date: …` differs at each launch.
        if (title := origin.output.tags.get(TITLE)) and ":" not in title:
            row.labels = {TITLE: as_tag(title), **(row.labels or {})}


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
    if name := _composed(name):
        return name
    raise FormatError("a result has no name; give each one")


def _composed(text: str) -> str:
    return printable(unicodedata.normalize("NFC", text))


def _clean_labels(labels: Mapping[str, str]) -> dict[str, str] | None:
    pairs = ((key[:MAX_LABEL], text[:MAX_LABEL]) for key, text in labels.items())
    return {_composed(key): _composed(text) for key, text in pairs} or None


def _complaint(
    printed: object, number: float | None, unit: Unit, metric: str, cure: str
) -> str | Unreadable:
    if isinstance(printed, Unreadable):
        return printed
    if number is None and isinstance(printed, Quantity):
        return "the unit in the cell is not that of its column"
    if number is not None and isfinite(number) and (reason := no_measurement(number, unit, metric)):
        return f"{reason}; {cure}" if cure else reason
    if number is not None:
        return f"the value is not finite ({number})"
    text = as_text(printed)
    return f"the value {quoted(text)} is not a number" if text else _MISSING
