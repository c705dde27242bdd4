"""Entries from Google Benchmark's JSON and CSV."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from bot.formats.google_benchmark.entries import Entry, counter_unit, damaged
from bot.formats.reading import (
    Source,
    Table,
    TableRow,
    as_fields,
    as_flag,
    as_text,
    find_tables,
    fold,
)
from bot.formats.reading.error import FormatError
from bot.formats.reading.limits import MAX_ROWS, TOO_MANY_ROWS
from bot.units import Unit

# `cpu_time` is no row: on a GPU it is the host's wait, and elsewhere it repeats the time.
_NOT_COUNTERS = set(
    fold(
        "name,family_index,per_family_instance_index,run_name,run_type,repetitions,threads,"
        "repetition_index,aggregate_name,aggregate_unit,iterations,real_time,cpu_time,time_unit,"
        "label,error_occurred,error_message,skipped,skip_message,big_o,rms,cpu_coefficient,"
        "real_coefficient"
    ).split(",")
)
_NUMERIC = re.compile(r"[-+]?(?:\d[-+\d.,e\s]*|nan|inf|infinity)", re.IGNORECASE)
_RATES = {"bytespersecond": "bytes_per_second", "itemspersecond": "items_per_second"}


def from_json(source: Source) -> Iterator[tuple[str, list[Entry]]]:
    """Each document's program and entries."""
    for document in source.objects:
        listed = document.get("benchmarks")
        if not isinstance(listed, list):
            continue
        records = [each for each in listed if isinstance(each, dict)]
        if not records:
            source.hint("the list of benchmarks is empty; does the filter match any?")
        elif any(
            {"real_time", "cpu_time", "error_occurred"} & as_fields(r).keys() for r in records
        ):
            if len(records) > MAX_ROWS:
                raise FormatError(TOO_MANY_ROWS)
            source.hint("every benchmark was skipped")
            program = as_text(as_fields(document.get("context")).get("executable"))
            yield program, [entry for record in records if (entry := _json_entry(record))]


def _json_entry(record: dict[str, Any]) -> Entry | None:
    lowered, counters = _layout(tuple(record))
    get = (record if lowered else as_fields(record)).get
    if (skipped := get("skipped")) and as_flag(skipped):
        return None
    unit = get("time_unit", "ns")
    unit = unit if unit in ("ns", "us", "ms") else as_text(unit)
    entry = Entry(as_text(get("name")), get("iterations"), get("real_time"), unit)
    if (kind := get("run_type")) == "iteration" or (kind := as_text(kind).lower()):
        entry.aggregate = ""
        family = get("family_index"), get("per_family_instance_index")
        entry.family = (
            family if type(family[0]) is type(family[1]) is int else tuple(map(as_text, family))
        )
    if kind == "aggregate":
        stem, _, suffix = entry.name.rpartition("_")
        entry.name = as_text(get("run_name")) or stem
        entry.aggregate = as_text(get("aggregate_name")).lower() or suffix
    if (failed := get("error_occurred")) and as_flag(failed):
        entry.error = as_text(get("error_message"))
    if counters:
        entry.counters = [
            (metric, record[key], unit) for key, metric, unit in counters if _is_value(record[key])
        ]
    return entry


def _is_value(value: object) -> bool:
    """Reporters add text and lists of their own, which are no counters."""
    if isinstance(value, str):
        return bool(_NUMERIC.fullmatch(value))
    return value is None or type(value) in (int, float)


@lru_cache(maxsize=256)
def _layout(keys: tuple[str, ...]) -> tuple[bool, list[tuple[str, str, Unit]]]:
    """Whether the tool's own keys are in lower case, and each counter's key, metric and unit."""
    own = [key for key in keys if fold(key) in _NOT_COUNTERS]
    metrics = {key: _RATES.get(fold(key), key) for key in keys if key.strip() and key not in own}
    counters = [(key, metric, counter_unit(metric)) for key, metric in metrics.items()]
    return all(key == key.lower() for key in own), counters


def from_csv(source: Source) -> Iterator[tuple[str, list[Entry]]]:
    required = ("realtime", "name", "iterations", "timeunit")
    for table in find_tables(source, required, may_end_at="errormessage"):
        counters = [
            (fold(key), name, unit)
            for key, name, unit in _layout(tuple(table.columns))[1]
            if _has_values(table, fold(key))
        ]
        entries = (_csv_entry(record, counters, len(source.lines)) for record in table.records)
        yield "", [entry for entry in entries if entry]


def _has_values(table: Table, column: str) -> bool:
    cells = (record.text(column) for record in table.records)
    return any(_is_value(text) or text[:1].isdigit() for text in cells)


def _csv_entry(
    record: TableRow, counters: list[tuple[str, str, Unit]], last_line: int
) -> Entry | None:
    name, flag, message = (
        record.text("name"),
        record.text("erroroccurred"),
        record.text("errormessage"),
    )
    if record.damage or not name or "\n" in name:
        return damaged(",".join(record.cells), record.line)
    entry = Entry(name, record.text("iterations"), line=record.line, label=record.text("label"))
    if (flag and as_flag(flag)) or (message and not flag and not record.text("realtime")):
        entry.error = message
    elif message and not record.text("realtime"):
        return None  # skipped, with a message
    elif record.lacking:
        if record.line == last_line:
            raise FormatError("this row lacks its counters; is it cut short?", record.line)
        return damaged(",".join(record.cells), record.line)
    elif not (time_unit := record.text("timeunit")) and not name.endswith("_RMS"):
        return damaged(",".join(record.cells), record.line)
    else:
        entry.time, entry.time_unit = record.value("realtime"), time_unit
        for column, metric, unit in counters:
            if record.text(column):
                entry.counters.append((metric, record.value(column), unit))
    return entry
