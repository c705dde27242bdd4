"""The cells of a table as rows, once it is known which column holds what."""

import re
from collections import Counter
from dataclasses import dataclass, field

from bot.formats import tritonbench
from bot.formats.checks import Checks
from bot.formats.reading import (
    NUMBER,
    Results,
    Source,
    Table,
    TableRow,
    aligned_rows,
    description,
    doubt_about,
    fold,
    unit_of_name,
)
from bot.formats.reading.headers import without_unit
from bot.row_names import TITLE
from bot.units import Unit, parse_unit

#: Triton's and aiter's `title:`, a Markdown heading, or torch's `[--- title ---]`.
_TITLE = re.compile(
    r"(?:\[aiter\] )?(\w[\w .=-]{0,80}?)(?: \(markdown\))?:|#+ (.{1,80})|\[-+ (.{1,80}) -+\]"
)
#: Triton prints any `plot_name`. Text with a colon in it may be a log line with a timestamp.
_PLOT_NAME = re.compile(r"(\w[^:]{0,300}):")
_IS_NUMBER = re.compile(NUMBER).fullmatch
_TORCH_UNIT = re.compile(r"\s*Times are in \w+ \((\w+)\)\.")
_REPEAT = re.compile(r"(.*?)((?: #\d+)?)")


@dataclass
class Roles:
    """Each role's columns: the name that rows use for one, and its header."""

    name: dict[str, str]
    value: dict[str, str]
    labels: dict[str, str] = field(default_factory=dict)
    #: The columns that tell rows of one name apart.
    others: list[str] = field(default_factory=list)
    #: The unit of all values, or else the header of the column that has each row's.
    unit: str | None = None
    unit_column: str = ""
    #: Units that override what the header suggests, by header.
    units: dict[str, Unit] = field(default_factory=dict)


def number_repeats(table: Table) -> None:
    """A second column of one name is `name #2`."""
    uses: Counter[str] = Counter()
    for place, column in enumerate(table.columns):
        uses[key := fold(column)] += 1
        if key and uses[key] > 1:
            table.columns[place] = f"{column} #{uses[key]}"
    table.forget_places()


def first_of(column: str) -> str:
    """The header as it was printed, without the number of a repeat."""
    return _split_repeat(column)[0]


def _split_repeat(column: str) -> tuple[str, str]:
    found = _REPEAT.fullmatch(column)
    return (found[1], found[2]) if found else (column, "")


def add_table(table: Table, roles: Roles, source: Source, results: Results) -> None:
    results.begin(table.line, {TITLE: _title(table, source)})
    is_tritonbench = tritonbench.printed(table)
    records = tritonbench.without_summary(table) if is_tritonbench else table.records
    stated = roles.unit or _unit_below(table, source)
    values = []
    for metric, column in _metrics(roles.value).items():
        header = first_of(column)
        known = roles.units.get(column) or (tritonbench.unit_of(header) if is_tritonbench else None)
        unit = parse_unit(stated) if stated else known or unit_of_name(header)
        values.append(
            (fold(column), metric, unit, None if stated or known else doubt_about(header))
        )
    name_keys, label_keys = (
        {name: fold(column) for name, column in each.items()} for each in (roles.name, roles.labels)
    )
    other_keys = {column: fold(column) for column in roles.others}
    rest_of = [c for c in table.columns if c not in roles.name.values()]
    answers = {fold(c) for c in rest_of if is_tritonbench and tritonbench.is_check(c)}
    unknown = (c for c in roles.others if fold(c) not in answers)
    checks = Checks((c for c in rest_of if fold(c) not in answers), unknown)
    unit_key, has_checks = fold(roles.unit_column), bool(checks)
    if records and "gfx" in table.places:  # as in aiter's
        results.name_gpu(arch=records[0].text("gfx"))
    for record in records:
        name = _name(record, name_keys)
        if other_keys or record.section:
            rest = {column: record.label(key) for column, key in other_keys.items()}
            results.describe(*description({"section": record.section, **rest}))
        if has_checks:
            checks.add(name, record, results)
        labels = (
            {key: record.text(each) for key, each in label_keys.items()} if label_keys else None
        )
        own = record.text(unit_key) if unit_key else ""
        for key, metric, unit, note in values:
            value = record.quantity(key)
            if key in answers:
                tritonbench.add_answer(name, metric, value, results)
            elif isinstance(value, str) and checks.is_verdict(key, value):
                continue
            elif (type(value) is float and value > 0) or not results.is_blank(name, metric, value):
                unit, note = (parse_unit(own), None) if own else (unit, note)
                results.add(name, metric, value, unit, labels=labels, note=note)


def is_titled(table: Table, source: Source) -> bool:
    """Whether it has Triton's layout: a line that ends in a colon, then rows numbered from 0."""
    above = source.lines[table.line - 2] if table.line > 1 else ""
    return above.endswith(":") and aligned_rows.is_indexed(source.lines, table.line - 1)


def _title(table: Table, source: Source) -> str:
    above = source.lines[max(table.line - 3, 0) : table.line - 1]
    if is_titled(table, source) and (plot := _PLOT_NAME.fullmatch(above[-1].strip())):
        return plot[1]
    titles = [title for line in above if (title := _TITLE.fullmatch(line.strip()))]
    return next(filter(None, titles[-1].groups())) if titles else ""


def _unit_below(table: Table, source: Source) -> str:
    last = table.records[-1].line if table.records else table.line
    return next(
        (each[1] for each in map(_TORCH_UNIT.match, source.lines[last : last + 3]) if each), ""
    )


def _metrics(columns: dict[str, str]) -> dict[str, str]:
    """Each column under its name without its unit, unless only the unit tells it from another."""
    parts = {name: _split_repeat(name) for name in columns}
    bare = {name: without_unit(header) + repeat for name, (header, repeat) in parts.items()}
    uses = Counter(map(fold, bare.values()))
    return {bare[n] if uses[fold(bare[n])] == 1 else n: column for n, column in columns.items()}


def _name(record: TableRow, columns: dict[str, str]) -> str:
    """`gemm M=256 N=256`: text cells stand alone, and numbers get their column's name."""
    parts = []
    for key, column in columns.items():
        if cell := record.label(column):
            parts.append(
                f"{key}={cell}" if key and (cell.isdecimal() or _IS_NUMBER(cell)) else cell
            )
    return " ".join(parts) or (record.name(next(iter(columns.values()))) if columns else "result")
