"""The formats that a config describes: a regular expression, or the columns of a table."""

import re
from collections import Counter
from typing import TYPE_CHECKING

from bot.formats.reading import (
    NUMBER,
    Record,
    Results,
    Source,
    default_metric,
    find_tables,
    fold,
    labelled,
    unit_of_name,
    without_unit,
)
from bot.units import parse_unit

if TYPE_CHECKING:
    from bot.config.format import CsvColumns


def read_regex(pattern: str, source: Source, results: Results) -> None:
    """With a group `value`, other groups join the name. Without one, each is a metric."""
    for match in re.finditer(pattern, source.text, re.MULTILINE):
        groups = {key.lower(): (text or "").strip() for key, text in match.groupdict().items()}
        name, metric, unit_text = (groups.pop(key, "") for key in ("name", "metric", "unit"))
        if "value" in groups:
            value = groups.pop("value")
            unit = parse_unit(unit_text) if unit_text else unit_of_name(metric)
            name = labelled(name, groups) or "result"
            results.add(name, metric or default_metric(unit), value, unit)
            continue
        for key, value in groups.items():
            if value:
                unit = parse_unit(unit_text) if unit_text else unit_of_name(key)
                results.add(name or "result", f"{metric} {key}".strip(), value, unit)
    source.hint("the regular expression matches nothing")


def read_csv(columns: "CsvColumns", source: Source, results: Results) -> None:
    unit_column = [columns.unit_column] if columns.unit_column else []
    named = [*columns.name, *columns.value, *unit_column]
    required = [fold(column) for column in named]
    for table in find_tables(source, required, totals=True):
        others = [each for each in table.columns if fold(each) and fold(each) not in required]
        metrics = _metrics(columns.value or others)
        for record in table.records:
            name = _name(record, columns.name)
            stated = record.text(fold(unit_column[0])) if unit_column else columns.unit
            for column, metric in metrics.items():
                unit = parse_unit(stated) if stated else unit_of_name(column)
                results.add(name, metric, record.value(fold(column)), unit)
    source.hint(f"no table has the columns {', '.join(named)}")


def _metrics(columns: list[str]) -> dict[str, str]:
    """Each column's name without its unit, unless only the unit tells it from another."""
    bare = {column: without_unit(column) for column in columns}
    uses = Counter(map(fold, bare.values()))
    return {column: name if uses[fold(name)] == 1 else column for column, name in bare.items()}


def _name(record: Record, columns: list[str]) -> str:
    """`gemm M=256 N=256`: words speak for themselves, and a number needs its column."""
    cells = ((column, record.label(fold(column))) for column in columns)
    parts = (f"{column}={cell}" if re.fullmatch(NUMBER, cell) else cell for column, cell in cells)
    return " ".join(filter(None, parts)) or record.name(fold(columns[0]))
