"""What Google Benchmark's three outputs have in common: entries, some of them aggregates."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import groupby

from bot.formats.reading import FormatError, Results, Unreadable, doubt_about, unit_of_name
from bot.formats.reading.error import quoted
from bot.units import Unit, parse_unit

_KNOWN_COUNTERS = {"memory_overhead": Unit("%", 1.0, "lower")}  # UMF's fragmentation
_SUFFIXES = ("_mean", "_median", "_stddev", "_cv")
_ZERO_CURE = "print JSON, use a smaller time unit, or check the manual timer"


@dataclass(slots=True)
class Entry:
    """One line of the tool's table: a repetition, or an aggregate of them."""

    #: Empty for a line that cannot be read. Its text is then the `label`.
    name: str
    iterations: object = None
    time: object = None
    time_unit: str = "ns"
    counters: list[tuple[str, object, Unit]] = field(default_factory=list)
    error: str | None = None
    #: The statistic, or "" for a repetition. None where only the name's suffix can tell.
    aggregate: str | None = None
    #: Tells apart two benchmarks that were registered under one name.
    family: Hashable = None
    line: int | None = None
    label: str = ""


def damaged(text: str, line: int) -> Entry:
    return Entry("", error="", line=line, label=text)


def counter_unit(name: str) -> Unit:
    return _KNOWN_COUNTERS.get(name.lower()) or unit_of_name(name)


def add_entries(entries: list[Entry], results: Results) -> None:
    """Add each case's repetitions or, where the tool left those out, their median or mean."""
    mark_aggregates(entries)
    if lost := [entry for entry in entries if not entry.name and entry.error is not None]:
        results.unreadable(lost[0].label)
        entries = [entry for entry in entries if entry.name]
    if _are_single(entries):
        for entry in entries:
            _add(entry.name, entry, results)
        return
    cases: dict[str, dict[Hashable, dict[str | None, list[Entry]]]] = {}
    for entry in entries:
        kinds = cases.setdefault(entry.name, {}).setdefault(entry.family, {})
        kinds.setdefault(entry.aggregate, []).append(entry)
    for case, families in cases.items():
        for place, kinds in enumerate(families.values(), 1):
            name = case if place == 1 else f"{case} #{place}"
            chosen = kinds.get("") or kinds.get("median") or kinds.get("mean") or []
            _add_repetitions(name, chosen, results)


def _add_repetitions(name: str, entries: list[Entry], results: Results) -> None:
    for entry in entries:
        _add(name, entry, results)
    if entries[1:] and entries[0].line:  # in text, where a counter can get lost
        uses = Counter(counter for entry in entries for counter, _, _ in entry.counters)
        for counter in (each for each in uses if uses[each] < len(entries)):
            results.fail(name, Unreadable(f"a repetition lacks the counter {quoted(counter)}"))


def _are_single(entries: list[Entry]) -> bool:
    """Most outputs have neither repetitions nor aggregates, and need no grouping."""
    return len({entry.name for entry in entries if not entry.aggregate}) == len(entries)


def _add(name: str, entry: Entry, results: Results) -> None:
    if entry.error is not None:
        results.fail(name, entry.error or "an error occurred")
        return
    unit = parse_unit(entry.time_unit)
    if unit.base != "s":
        message = f"the time unit {quoted(entry.time_unit)} is not ns, us, ms or s"
        raise FormatError(message, entry.line)
    case = None if name == entry.name else entry.name
    results.add(name, "time", entry.time, unit, case=case, cure=_ZERO_CURE)
    for counter, value, unit in entry.counters:
        metric = "time counter" if counter == "time" else counter
        results.add(name, metric, value, unit, case=case, note=doubt_about(counter))


def mark_aggregates(entries: list[Entry]) -> None:
    """Work out what only JSON states: which entries are aggregates, and of which benchmark."""
    if unmarked := [entry for entry in entries if entry.aggregate is None]:
        _mark_by_suffix(entries)
        if not _are_single(entries):
            _mark_families(unmarked)


def _mark_families(entries: list[Entry]) -> None:
    """A benchmark's repetitions follow one another, and have one label or end in aggregates."""
    uses: Counter[str] = Counter()
    for name, group in groupby((each for each in entries if each.name), lambda each: each.name):
        adjacent = list(group)
        aggregated = any(entry.aggregate for entry in adjacent)
        ended = True
        for entry in adjacent:
            if ended and (not entry.aggregate or entry is adjacent[0]):
                uses[name] += 1
            ended = bool(entry.aggregate)
            entry.family = uses[name], "" if aggregated or entry.error else entry.label.strip()


def _mark_by_suffix(entries: list[Entry]) -> None:
    """Find aggregates by suffix, without taking a benchmark called `reduce_mean` for one.

    They start at NAME_mean, follow one another, and share an iteration count.
    """
    if not any(entry.name.endswith(("_mean", "_BigO", "_RMS")) for entry in entries):
        for entry in entries:
            entry.aggregate = entry.aggregate or ""
        return
    uses = Counter(entry.name for entry in entries)
    stem, iterations = "", None
    for entry, following in zip(entries, [*entries[1:], None], strict=True):
        if entry.aggregate is not None or not entry.name:
            continue
        if entry.name.endswith("_mean"):
            name = entry.name.removesuffix("_mean")
            if uses[name] > 1 or _continues(following, name, entry.iterations):
                stem, iterations = name, entry.iterations
        if stem and entry.name.startswith(f"{stem}_") and _counts_alike(entry, iterations):
            entry.name, entry.aggregate = stem, entry.name[len(stem) + 1 :]
        else:
            stem = ""
            entry.aggregate = "complexity" if entry.name.endswith(("_BigO", "_RMS")) else ""


def _continues(entry: Entry | None, stem: str, iterations: object) -> bool:
    return (
        entry is not None
        and entry.name in (f"{stem}_median", f"{stem}_stddev")
        and _counts_alike(entry, iterations)
    )


def _counts_alike(entry: Entry, iterations: object) -> bool:
    """Whether the iteration counts match. A damaged line has none, and matches any."""
    return entry.iterations in (iterations, 0) or not entry.iterations or not iterations
