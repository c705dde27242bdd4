"""The formats that a config describes: a regular expression, or the columns of a table."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from bot.formats.reading import (
    NUMBER,
    Results,
    Source,
    Table,
    TableRow,
    default_metric,
    description,
    find_tables,
    fold,
    labelled,
    unit_of_name,
    without_unit,
)
from bot.units import parse_unit

if TYPE_CHECKING:
    from bot.config.format import CsvColumns

#: Triton's and aiter's `title:`, a Markdown heading, or torch's `[--- title ---]`.
_TITLE = re.compile(r"(\w[\w .=-]{0,80}):|#+ (.{1,80})|\[-+ (.{1,80}) -+\]")
_IS_NUMBER = re.compile(NUMBER).fullmatch
_TORCH_UNIT = re.compile(r"\s*Times are in \w+ \((\w+)\)\.")


def read_regex(pattern: str, label_groups: list[str], source: Source, results: Results) -> None:
    """With a group `value`, other groups join the name. Without one, each is a metric."""
    for match in _matches(re.compile(pattern, re.MULTILINE), source):
        groups = {key.lower(): (text or "").strip() for key, text in match.groupdict().items()}
        labels = {key: groups.pop(key.lower(), "") for key in label_groups}
        name, metric = groups.pop("name", ""), groups.pop("metric", "")
        unit_text = groups.pop("unit", "")
        if "value" in groups:
            value = groups.pop("value")
            unit = parse_unit(unit_text) if unit_text else unit_of_name(metric)
            name = (labelled(name, groups) if groups else name) or "result"
            results.add(name, metric or default_metric(unit), value, unit, labels=labels)
            continue
        for key, value in groups.items():
            if value:
                unit = parse_unit(unit_text) if unit_text else unit_of_name(key)
                results.add(name or "result", f"{metric} {key}".strip(), value, unit, labels=labels)
    source.hint("the regular expression matches nothing")


def _matches(pattern: re.Pattern[str], source: Source) -> Iterator[re.Match[str]]:
    """In the text without its lines' prefixes, unless the pattern is written for them."""

    def count(text: str) -> int:
        return sum(1 for _ in pattern.finditer(text))

    needs_prefixes = source.raw != source.text and count(source.raw) > count(source.text)
    return pattern.finditer(source.raw if needs_prefixes else source.text)


def read_csv(columns: "CsvColumns", source: Source, results: Results) -> None:
    unit_column = [columns.unit_column] if columns.unit_column else []
    named = [*columns.name, *columns.value, *unit_column, *columns.labels]
    # An index has no name, and could not be searched for.
    required = sorted(map(fold, named), key=lambda name: not name)
    for table in find_tables(source, required, totals=True, aligned=True):
        results.begin(table.line, {"table": _title(table, source)})
        others = [each for each in table.columns if fold(each) and fold(each) not in required]
        metrics = _metrics(columns.value or others)
        unit_text = columns.unit or _unit_below(table, source)
        fixed = [
            (fold(column), metric, parse_unit(unit_text) if unit_text else unit_of_name(column))
            for column, metric in metrics.items()
        ]
        name_keys, label_keys, other_keys = (
            {column: fold(column) for column in each}
            for each in (columns.name, columns.labels, others if columns.value else ())
        )
        unit_key = fold(columns.unit_column or "")
        for record in table.records:
            name = _name(record, name_keys)
            if other_keys or record.section:
                rest = {column: record.label(key) for column, key in other_keys.items()}
                results.describe(*description({"section": record.section, **rest}))
            labels = {column: record.text(key) for column, key in label_keys.items()}
            stated = record.text(unit_key) if unit_key else ""
            for key, metric, unit in fixed:
                unit = parse_unit(stated) if stated else unit
                results.add(name, metric, record.value(key), unit, labels=labels)
    source.hint(f"no table has the columns {', '.join(named)}")


def _title(table: Table, source: Source) -> str:
    above = source.lines[max(table.line - 3, 0) : table.line - 1]
    titles = [title for line in above if (title := _TITLE.fullmatch(line.strip()))]
    return next(filter(None, titles[-1].groups())) if titles else ""


def _unit_below(table: Table, source: Source) -> str:
    last = table.records[-1].line if table.records else table.line
    return next(
        (each[1] for each in map(_TORCH_UNIT.match, source.lines[last : last + 3]) if each), ""
    )


def _metrics(columns: list[str]) -> dict[str, str]:
    """Each column's name without its unit, unless only the unit tells it from another."""
    bare = {column: without_unit(column) for column in columns}
    uses = Counter(map(fold, bare.values()))
    return {column: name if uses[fold(name)] == 1 else column for column, name in bare.items()}


def _name(record: TableRow, columns: dict[str, str]) -> str:
    """`gemm M=256 N=256`: words speak for themselves, and a number needs its column."""
    cells = ((column, record.label(key)) for column, key in columns.items())
    parts = (f"{key}={cell}" if key and _IS_NUMBER(cell) else cell for key, cell in cells)
    return " ".join(filter(None, parts)) or record.name(next(iter(columns.values())))
