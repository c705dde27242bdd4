"""Checks the config's `format` names, and applies its `rows:` settings to a reading."""

import math
from collections.abc import Iterable
from dataclasses import replace

from bot.config import Config, Lookup, RowSettings
from bot.config.rename import rename_rows
from bot.errors import InputError
from bot.formats.reading.results import no_measurement
from bot.formats.registry import check_format
from bot.results import Failure, Reading, Row
from bot.units import Unit, parse_unit


def check_formats(config: Config, suites: Iterable[str], source: str) -> None:
    """Refuse a mistyped format name, which would otherwise come out only after both builds."""
    for suite in suites:
        for name, benchmark in config.suites[suite].benchmarks.items():
            try:
                check_format(benchmark.format)
            except InputError as error:
                key = f"suites.{suite}.benchmarks.{name}.format"
                raise InputError(f"{source}: {key}: {error}") from None


def apply_settings(reading: Reading, lookup: Lookup) -> Reading:
    """The rows under their `rename`, in their `unit` and direction, and without the ignored."""
    reading = rename_rows(reading, lookup)
    rows = []
    failures = [
        each
        for each in reading.failures
        if each.name is None or not lookup(each.name, each.metric or "", *each.aliases).ignore
    ]
    for row in reading.rows:
        settings = lookup(row.name, row.metric, *row.aliases)
        if settings.ignore:
            continue
        adjusted = _adjusted(row, settings)
        unit = Unit(adjusted.unit, adjusted.scale, adjusted.better)
        if not math.isfinite(adjusted.value):
            failures.append(Failure(row.name, "too large in the unit of `rows:`", row.metric))
        elif row.value <= 0 and (reason := no_measurement(row.value, unit, row.metric)):
            failures.append(Failure(row.name, reason, row.metric))
        else:
            rows.append(adjusted)
    return replace(reading, rows=rows, failures=failures)


def _adjusted(row: Row, settings: RowSettings) -> Row:
    if settings.unit is not None:
        unit = parse_unit(settings.unit)
        factor = unit.scale / row.scale
        row = replace(
            row,
            unit=unit.base,
            note=None,
            quality=None if unit.better else row.quality,
            scale=unit.scale,
            value=row.value * factor,
            better=unit.better or row.better,
            bounds=row.bounds and (row.bounds[0] * factor, row.bounds[1] * factor),
        )
    if settings.better is not None:
        row = replace(row, better=settings.better)
    if settings.exact is not None:
        row = replace(row, exact=settings.exact)
    return row
