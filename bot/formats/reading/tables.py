"""Tables amid log lines, as programs print them and as spreadsheets save them."""

from collections.abc import Callable, Iterator, Sequence

from bot.formats.reading import aligned_rows, named_index, separated_rows
from bot.formats.reading.error import quoted
from bot.formats.reading.headers import last_bracket
from bot.formats.reading.records import Table, TableRow, has_number
from bot.formats.reading.results import Results
from bot.formats.reading.source import Source
from bot.formats.reading.values import fold

SPREADSHEET_TOTALS = ("Total", "TOTAL")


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
    With `aligned`, spaces may be all that divides the columns, and a name may lack its brackets.
    """
    if required[0] not in source.folded:
        return
    tables = list(_headers(source, required, aligned=aligned))
    if aligned:
        tables = with_named_indexes(
            tables, source, lambda columns: set().union(*map(answers_to, columns)) >= {*required}
        )
    ends = [table.line - 1 for table in tables[1:]] + [len(source.lines)]
    for table, end in zip(tables, ends, strict=False):
        if unnamed and unnamed not in map(fold, table.columns):
            table.columns.append(unnamed)
        read_records(source, table, end, may_end_at)
        if not totals and table.records and table.records[-1].cells[0] in SPREADSHEET_TOTALS:
            table.records.pop()
        if not table.records:
            source.hint("the table has a header and no rows", table.line)
        yield table


def with_named_indexes(
    tables: list[Table], source: Source, is_wanted: Callable[[list[str]], bool]
) -> list[Table]:
    """Add the tables whose header takes several lines, in place of any reading of one line."""
    named = [each for each in named_index.tables(source.lines) if is_wanted(each.columns)]
    taken = {index for each in named for index in each.header_lines}
    others = (each for each in tables if each.line - 1 not in taken)
    return sorted([*others, *named], key=lambda each: each.line)


def read_records(source: Source, table: Table, end: int, may_end_at: str | None = None) -> None:
    """Give the table the rows between its header and the line `end`."""
    if isinstance(table, named_index.IndexedTable):
        table.records = named_index.records(source.lines, table, end)
    elif table.separator == aligned_rows.SPACES:
        table.records = aligned_rows.records(source.lines, table, end)
    else:
        last = len(table.columns) - 1
        shortest = (table.places.get(may_end_at, last) if may_end_at else last) + 1
        table.records = separated_rows.records(source.lines, table, end, shortest)


def answers_to(column: str) -> set[str]:
    """The folded names by which a config may ask for a column: `Triton (TFLOPS)` is `Triton`."""
    names = {fold(column)}
    while (bracket := last_bracket(column)) and (column := bracket.before):
        names.add(fold(column))
    return names


def _headers(source: Source, required: Sequence[str], *, aligned: bool) -> Iterator[Table]:
    for index in source.lines_with(required[0]):
        line = source.lines[index]
        layouts = [*separated_rows.headers(line)]
        layouts += aligned_rows.headers(source.lines, index) if aligned else ()
        for separator, columns in layouts:
            if not required[0] and not _heads_an_index(separator, columns):
                continue
            names = set().union(*map(answers_to, columns)) if aligned else set(map(fold, columns))
            missing = [name for name in required if name not in names]
            if not missing:
                yield Table(columns, index + 1, separator)
                break
            if required[0] in names and len(missing) <= len(required) / 2:
                source.has_near_table = True
                source.hint(f"the table has no column {quoted(missing[0])}", index + 1)


def _heads_an_index(separator: str, columns: list[str]) -> bool:
    """With no column to ask for by name, a header is known by its blank corner."""
    return separator != aligned_rows.SPACES and columns[:1] == [""] and not has_number(columns)
