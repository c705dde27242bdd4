"""What Google Benchmark's three outputs have in common: entries, some of them aggregates."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field

from bot.formats.reading import FormatError, Results, unit_of_name
from bot.formats.reading.error import quoted
from bot.units import Unit, parse_unit

_KNOWN_COUNTERS = {"memory_overhead": Unit("%", 1.0, "lower")}  # UMF's fragmentation
_ZERO_CURE = "print JSON, use a smaller time unit, or check the manual timer"


@dataclass(slots=True)
class Entry:
    """One line of the tool's table: a repetition, or an aggregate of them."""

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


def counter_unit(name: str) -> Unit:
    return _KNOWN_COUNTERS.get(name.lower()) or unit_of_name(name)


def add_entries(entries: list[Entry], results: Results) -> None:
    """Add each case's repetitions or, where the tool left those out, their median or mean."""
    if any(entry.aggregate is None for entry in entries):
        _mark_aggregates(entries)
    cases: dict[str, dict[Hashable, dict[str | None, list[Entry]]]] = {}
    for entry in entries:
        kinds = cases.setdefault(entry.name, {}).setdefault(entry.family, {})
        kinds.setdefault(entry.aggregate, []).append(entry)
    for case, families in cases.items():
        for place, kinds in enumerate(families.values(), 1):
            name = case if place == 1 else f"{case} #{place}"
            for entry in kinds.get("") or kinds.get("median") or kinds.get("mean") or ():
                _add(name, entry, results)


def _add(name: str, entry: Entry, results: Results) -> None:
    if entry.error is not None:
        results.fail(name, entry.error or "an error occurred")
        return
    unit = parse_unit(entry.time_unit)
    if unit.base != "s":
        message = f"the time unit {quoted(entry.time_unit)} is not ns, us, ms or s"
        raise FormatError(message, entry.line)
    case = None if name == entry.name else entry.name
    results.add_time(name, entry.time, unit, case=case, cure=_ZERO_CURE)
    for counter, value, unit in entry.counters:
        metric = "time counter" if counter == "time" else counter
        results.add(name, metric, value, unit, case=case)


def _mark_aggregates(entries: list[Entry]) -> None:
    """Find aggregates by suffix, without taking a benchmark called `reduce_mean` for one.

    They start at NAME_mean, follow one another, and share an iteration count.
    """
    uses = Counter(entry.name for entry in entries)
    stem, iterations = "", None
    for entry, following in zip(entries, [*entries[1:], None], strict=True):
        if entry.aggregate is not None:
            continue
        if entry.name.endswith("_mean"):
            name = entry.name.removesuffix("_mean")
            if uses[name] > 1 or _continues(following, name, entry.iterations):
                stem, iterations = name, entry.iterations
        if stem and entry.name.startswith(f"{stem}_") and entry.iterations in (iterations, 0):
            entry.name, entry.aggregate = stem, entry.name[len(stem) + 1 :]
        else:
            stem = ""
            entry.aggregate = "complexity" if entry.name.endswith(("_BigO", "_RMS")) else ""


def _continues(entry: Entry | None, stem: str, iterations: object) -> bool:
    return (
        entry is not None
        and entry.name in (f"{stem}_median", f"{stem}_stddev")
        and entry.iterations in (iterations, 0)
    )
