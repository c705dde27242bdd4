"""Tables amid log lines, as programs print them and as spreadsheets save them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from bot.formats.reading import aligned_rows, separated_rows
from bot.formats.reading.error import FormatError, quoted
from bot.formats.reading.records import Table, TableRow, has_number
from bot.formats.reading.results import Results
from bot.formats.reading.source import Source
from bot.formats.reading.values import fold


def table_records(source: Source, results: Results, *required: str) -> Iterator[TableRow]:
    """The rows of each table that has the `required` columns. Each table is an output."""
    for table in find_tables(source, required):
        results.begin(table.line)
        yield from table.records


def find_tables(
    source: Source,
    required: Sequence[str],
    *,
    unnamed: str | None = None,
    may_end_at: str | None = None,
    totals: bool = False,
    aligned: bool = False,
) -> Iterator[Table]:
    """Each table that has the `required` columns, the first of which should be a rare word.

    `unnamed` names a last column that the header may lack, and rows may stop after the column
    `may_end_at`. A last row called Total is a spreadsheet's, and dropped unless `totals`.
    With `aligned`, spaces may be all that divides the columns.
    """
    if required[0] not in source.folded:
        return
    tables = list(_headers(source, required, aligned=aligned))
    if tables:
        _refuse_parted_header(source, tables[0], required)
    ends = [table.line - 1 for table in tables[1:]] + [len(source.lines)]
    for table, end in zip(tables, ends, strict=False):
        if unnamed and unnamed not in map(fold, table.columns):
            table.columns.append(unnamed)
        if table.separator == aligned_rows.SPACES:
            table.records = aligned_rows.records(source.lines, table, end)
        else:
            last = len(table.columns) - 1
            shortest = (table.places.get(may_end_at, last) if may_end_at else last) + 1
            table.records = separated_rows.records(source.lines, table, end, shortest)
        if not totals and table.records and table.records[-1].cells[0] in ("Total", "TOTAL"):
            table.records.pop()
        if not table.records:
            source.hint("the table has a header and no rows", table.line)
        yield table


def _refuse_parted_header(source: Source, first: Table, required: Sequence[str]) -> None:
    """Above the first whole header, two lines that make up another mean that its rows are lost."""
    for index, pair in enumerate(pairwise(source.folded_lines[: first.line - 1])):
        if len(required) > 1 and first.separator in pair[0] and first.separator in pair[1]:
            above, below = ({*line.split(first.separator)} & {*first.places} for line in pair)
            if above and below and len({*required} - above - below) < 2:
                raise FormatError("other text has landed inside the table's header", index + 1)


def _headers(source: Source, required: Sequence[str], *, aligned: bool) -> Iterator[Table]:
    for index, folded in enumerate(source.folded_lines):
        if required[0] not in folded:
            continue
        line = source.lines[index]
        layouts = [*separated_rows.headers(line), *(aligned_rows.headers(line) if aligned else ())]
        for separator, columns in layouts:
            if not required[0] and not _heads_an_index(separator, columns):
                continue
            names = set(map(fold, columns))
            missing = [name for name in required if name not in names]
            if not missing:
                yield Table(columns, index + 1, separator)
                break
            if required[0] in names and len(missing) <= len(required) / 2:
                source.hint(f"the table has no column {quoted(missing[0])}", index + 1)


def _heads_an_index(separator: str, columns: list[str]) -> bool:
    """With no column to ask for by name, a header is known by its blank corner."""
    return separator != aligned_rows.SPACES and columns[:1] == [""] and not has_number(columns)
