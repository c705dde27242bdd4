"""`benchbot parse`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bot.cli.options import config_option, config_path, format_option, json_option, optional_config

if TYPE_CHECKING:
    from bot.results import Reading, Row

#: A longer name gets a line to itself, and so does not widen the table.
_NAME_WIDTH = 72


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@format_option
@config_option
@json_option
def command(file: Path, format_name: str | None, config_file: Path | None, as_json: bool) -> None:
    """Show the rows of a result file or workload directory.

    The config's `rows:` apply, if there is a config. --format also takes a {regex: …} or a
    {csv: …}, so that one can be tried before it goes into the config.
    """
    from bot.formats import read_path

    config = optional_config(config_file) if config_file or config_path(None).exists() else None
    reading = read_path(file, format_name, fallback=config.only_custom_format() if config else None)
    if config:
        from bot.formats.from_config import apply_settings
        from bot.results import Machine, Place

        lookup = config.row_settings(Place(), reading.machine or Machine())
        reading = apply_settings(reading, lookup)
    click.echo(json.dumps(_as_data(reading)) if as_json else "\n".join(_as_lines(reading)))


def _as_data(reading: "Reading") -> dict[str, Any]:
    keys = "name", "metric", "unit", "better", "exact", "value"
    rows = [
        {key: getattr(row, key) for key in keys}
        | {key: given for key in ("bounds", "labels", "note") if (given := getattr(row, key))}
        for row in reading.rows
    ]
    failures = [
        {"name": each.name, "reason": each.reason}
        | ({"metric": each.metric} if each.metric else {})
        for each in reading.failures
        if not each.blank
    ]
    return {"version": 1, "format": reading.format, "rows": rows, "failures": failures}


def _as_lines(reading: "Reading") -> Iterator[str]:
    from bot.columns import aligned
    from bot.text import counted, inline

    heading = f"{reading.format}: {counted(len(reading.rows), 'row')}"
    failures = [each for each in reading.failures if not each.blank]
    for noun, count in (
        ("failure", len(failures)),
        ("empty cell", len(reading.failures) - len(failures)),
    ):
        heading += f", {counted(count, noun)}" if count else ""
    if reading.machine and (gpu := reading.machine.gpu or reading.machine.arch):
        heading += f", on {inline(gpu)}"
    yield click.style(heading, bold=True)
    table = [("Name", "Metric", "Value", "Better"), *map(_cells, reading.rows)]
    yield from aligned(table, "<<><", _NAME_WIDTH) if reading.rows else ()
    for failure in failures:
        what = " ".join(filter(None, (failure.name, failure.metric)))
        yield click.style(f"failed: {inline(what)}: {inline(failure.reason)}", fg="red")
    yield from dict.fromkeys(row.note for row in reading.rows if row.note)


def _cells(row: "Row") -> tuple[str, str, str, str]:
    from bot.units import BINARY_SCALES, format_values

    values = [row.value, *(row.bounds or ())]
    value, *bounds = format_values(values, row.unit, binary=row.scale in BINARY_SCALES)
    labels = (f"{key}={text}" for key, text in (row.labels or {}).items())
    remarks = row.better or "unknown", "exact" * row.exact, " to ".join(bounds), *labels
    return row.name, row.metric, value, "  ".join(filter(None, remarks))
