"""The formats that a config describes: a regular expression, or the columns of a table."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from bot.formats.cells import Roles, add_table, first_of, number_repeats
from bot.formats.reading import (
    Results,
    Source,
    Table,
    default_metric,
    doubt_about,
    find_tables,
    fold,
    labelled,
    unit_of_name,
)
from bot.formats.reading.headers import spreads_among
from bot.formats.reading.tables import answers_to
from bot.units import parse_unit

if TYPE_CHECKING:
    from bot.config.format import CsvColumns


def read_regex(pattern: str, label_groups: list[str], source: Source, results: Results) -> None:
    """With a group `value`, other groups join the name. Without one, each is a metric."""
    compiled = re.compile(pattern, re.MULTILINE)
    spelt = {key.lower(): key for key in compiled.groupindex}
    label_keys = {key: spelt.pop(key.lower(), "") for key in label_groups}
    own = [spelt.pop(key, "") for key in ("name", "metric", "unit", "value")]
    name_key, metric_key, unit_key, value_key = own
    for match in _matches(compiled, source):
        get = match.groupdict("").get
        labels = {key: get(k, "").strip() for key, k in label_keys.items()} if label_keys else None
        name, metric = get(name_key, "").strip(), get(metric_key, "").strip()
        unit_text = get(unit_key, "").strip()
        others = {key: get(k, "").strip() for key, k in spelt.items()} if spelt else {}
        if value_key:
            unit = parse_unit(unit_text) if unit_text else unit_of_name(metric)
            name = (labelled(name, others) if others else name) or "result"
            note, metric = (
                None if unit_text else doubt_about(metric),
                metric or default_metric(unit),
            )
            results.add(name, metric, get(value_key, ""), unit, labels=labels, note=note)
            continue
        for key, value in others.items():
            if value:
                unit = parse_unit(unit_text) if unit_text else unit_of_name(key)
                note, full = None if unit_text else doubt_about(key), f"{metric} {key}".strip()
                results.add(name or "result", full, value, unit, labels=labels, note=note)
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
        number_repeats(table)
        add_table(table, _roles(columns, table), source, results)
    source.hint(f"no table has the columns {', '.join(named)}")


def _roles(given: "CsvColumns", table: Table) -> Roles:
    def first(names: list[str]) -> dict[str, str]:
        return {name: _columns_called(name, table)[0] for name in names}

    roles = Roles(first(given.name), {}, first(given.labels), unit=given.unit)
    if given.unit_column:
        roles.unit_column = _columns_called(given.unit_column, table)[0]
    for name in given.value:
        column, *more = _columns_called(name, table)
        is_exact = fold(column) == fold(name)
        roles.value |= {name if is_exact or not more else column: column} | {c: c for c in more}
    taken = {*roles.name.values(), *roles.value.values(), *roles.labels.values(), roles.unit_column}
    others = [column for column in table.columns if fold(column) and column not in taken]
    if given.value:
        roles.others = others
    else:
        spreads = spreads_among(table.columns)
        roles.value = {column: column for column in others if column not in spreads}
    return roles


def _columns_called(name: str, table: Table) -> list[str]:
    """The columns with this exact name, or else with this name before their brackets."""
    key = fold(name)
    exact = [each for each in table.columns if key in (fold(each), fold(first_of(each)))]
    return exact or [each for each in table.columns if key in answers_to(first_of(each))]
