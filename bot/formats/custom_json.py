"""A plain JSON list: github-action-benchmark's custom format, with a few keys more."""

from typing import Any

from bot.formats.reading import (
    FormatError,
    Results,
    Source,
    as_flag,
    as_labels,
    as_text,
    default_metric,
    description,
)
from bot.formats.reading.error import quoted
from bot.formats.reading.limits import MAX_ROWS, TOO_MANY_ROWS
from bot.results import Better
from bot.units import parse_unit

_KEYS = {"name", "metric", "unit", "value", "better", "exact", "labels", "range", "extra"}
_DIRECTIONS: dict[str, Better] = {"lower": "lower", "higher": "higher"}


def read(source: Source, results: Results) -> None:
    if source.prose.strip() == "[]":
        source.hint("the list of results is empty")
    for document, records in source.listed:
        if isinstance(document, list):
            results.begin()
        for number, entry in enumerate(_entries(document, records), 1):
            _add(entry, number, results)


def _entries(document: object, entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if not isinstance(document, list):
        # One object a line. All three keys must be there, or it could be any line of a log.
        return [entry for entry in entries if {"name", "value", "unit"} <= entry.keys()]
    if len(document) > MAX_ROWS:
        raise FormatError(TOO_MANY_ROWS)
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
    if "better" in entry and (better := as_text(entry["better"]).lower()):
        if better not in _DIRECTIONS:
            raise FormatError(f'{quoted(name)}: "better" is {quoted(better)}, not lower or higher')
        unit = unit._replace(better=_DIRECTIONS[better])
    metric = as_text(entry.get("metric")) or default_metric(unit)
    extra = as_text(entry["extra"]) if "extra" in entry else ""
    if _KEYS.issuperset(entry):
        results.describe({}, (extra, ()))
    else:
        others = {key: entry[key] for key in sorted(entry.keys() - _KEYS)}
        tags, unnamed = description(as_labels(others))
        results.describe(tags, (extra, unnamed))
    given = entry.get("labels")
    labels = (
        {key: as_text(text) for key, text in given.items()} if isinstance(given, dict) else None
    )
    exact = "exact" in entry and as_flag(entry["exact"])
    results.add(name, metric, entry.get("value"), unit, exact=exact, labels=labels)
