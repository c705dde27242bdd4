"""A plain JSON list: github-action-benchmark's custom format, plus `metric`, `exact`, `better`."""

from typing import Any

from bot.formats.reading import (
    FormatError,
    Results,
    Source,
    as_fields,
    as_flag,
    as_records,
    as_text,
    default_metric,
)
from bot.formats.reading.error import quoted
from bot.formats.reading.limits import MAX_ROWS, TOO_MANY_ROWS
from bot.results import Better
from bot.units import parse_unit

_DIRECTIONS: dict[str, Better] = {"lower": "lower", "higher": "higher"}


def read(source: Source, results: Results) -> None:
    if source.prose.strip() == "[]":
        source.hint("the list of results is empty")
    for document in source.documents:
        for number, entry in enumerate(_entries(document), 1):
            _add(entry, number, results)


def _entries(document: object) -> list[dict[str, Any]]:
    if not isinstance(document, list):
        # One object a line. All three keys must be there, or it could be any line of a log.
        entry = as_fields(document)
        return [entry] if {"name", "value", "unit"} <= entry.keys() else []
    if len(document) > MAX_ROWS:
        raise FormatError(TOO_MANY_ROWS)
    entries = as_records(document)
    if not any(len(entry.keys() & {"name", "value", "unit"}) > 1 for entry in entries):
        return []
    if len(entries) < len(document):
        raise FormatError('each entry of the list must be like {"name": …, "value": …, "unit": …}')
    return entries


def _add(entry: dict[str, Any], number: int, results: Results) -> None:
    name = as_text(entry.get("name"))
    if not name:
        raise FormatError(f'entry {number} of the list has no "name"')
    unit = parse_unit(as_text(entry.get("unit")))
    if better := as_text(entry.get("better")).lower():
        if better not in _DIRECTIONS:
            raise FormatError(f'{quoted(name)}: "better" is {quoted(better)}, not lower or higher')
        unit = unit._replace(better=_DIRECTIONS[better])
    metric = as_text(entry.get("metric")) or default_metric(unit)
    results.add(name, metric, entry.get("value"), unit, exact=as_flag(entry.get("exact")))
