"""Warnings about a comparison that the reader should see before trusting its rows."""

from collections.abc import Iterator, Mapping, Sequence

from bot.compare.result import ComparedRow, Comparison
from bot.results import Measurement, Run
from bot.units import parse_quantity


def of_measurement(measurement: Measurement, further: Mapping[str, Run | None]) -> Iterator[str]:
    yield from measurement.doubts
    yield from measurement.warnings
    for label, run in further.items():
        if run:
            yield from of_machines(label, run, "this run", measurement.head)
        else:
            yield f"{label} has no run on {measurement.head.runner}."


def of_stored(measurement: Measurement, stored: Run) -> Iterator[str]:
    base = measurement.base.commit if measurement.base else None
    if base and stored.commit != base:
        yield (
            f"Base {base[:7]} has no stored run, so the stored values are those of "
            f"its nearest ancestor that has one, {(stored.commit or '')[:7]}."
        )
    yield from of_machines("the stored run", stored, "this one", measurement.head)


def of_machines(one_label: str, one: Run, other_label: str, other: Run) -> Iterator[str]:
    if found := one.machine.differences(other.machine):
        yield f"The machine differs between {one_label} and {other_label}: {', '.join(found)}."


def of_rows(rows: Sequence[ComparedRow]) -> list[str]:
    """What the parsers had to assume, and each `min-change` whose unit fits none of its rows."""
    notes = [row.note for row in rows if row.note]
    used = {row.min_change for row in rows if row.least_change}
    idle = {row.min_change: row.unit for row in rows if row.min_change not in (None, *used)}
    notes += (
        f"`min-change: {typed}` has no effect, since its rows are measured in {unit or 'no unit'}."
        for typed, unit in idle.items()
        if typed and parse_quantity(typed)[0]
    )
    return list(dict.fromkeys(notes))


def doubt_zero_times(comparison: Comparison) -> None:
    """Warn when a time falls to zero, which usually means that the code didn't run."""
    candidate = comparison.candidate
    names = [
        row.key.name
        for row in comparison.rows
        if row.verdict == "improved" and row.unit == "s" and (row.values[candidate] or 0) <= 0
    ]
    if names:
        more = f" and {len(names) - 1} more" if names[1:] else ""
        comparison.warnings.append(f"The time of {names[0]}{more} fell to 0 or less: did it run?")
        comparison.doubted = True


def doubt_appended(comparison: Comparison) -> None:
    """Warn if a tool seems to have appended to its file, so that an old run was compared."""
    compared = {row.key.name for row in comparison.rows if row.verdict != "new"}
    added = (row.key.name.rpartition(" #") for row in comparison.rows if row.verdict == "new")
    if name := next((name for name, _, tag in added if tag.isdigit() and name in compared), None):
        comparison.warnings.append(
            f"The last file holds {name} more often than the first, and namesakes are matched "
            "by order. If the tool appended to an older file, the newest run was not compared."
        )
        comparison.doubted = True
