"""CSV tables amid log lines, as programs print them and as spreadsheets save them."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from bot.formats.reading.error import FormatError, quoted
from bot.formats.reading.limits import MAX_BYTES
from bot.formats.reading.source import Source
from bot.formats.reading.values import as_label, as_number, fold

# One cell can hold every raw sample of a benchmark.
csv.field_size_limit(MAX_BYTES)

_SEPARATORS = ",;\t"
_MAX_LINES_IN_A_ROW = 50
_NUMERIC = re.compile(r"[-+]?\d[\d.,]*(?:[eE][-+]?\d+)?%?")
_LOG_START = re.compile(r'\[|[^",;\t]*: ')
#: A number whose mark cannot be a thousands separator.
_PLAIN_DECIMAL = re.compile(r"-?(?![1-9]\d{0,2}[.,]\d{3}$)(?:\d{1,3}(?:[.,]\d{3})+|\d+)([.,])\d+")


@dataclass
class Table:
    #: The header's cells as they are spelt, and the number of its line.
    columns: list[str]
    line: int
    separator: str
    records: list["Record"] = field(default_factory=list)

    @cached_property
    def places(self) -> dict[str, int]:
        """Where each folded name is. Of two columns with one name, the first counts."""
        return {fold(name): i for i, name in reversed(list(enumerate(self.columns)))}

    @cached_property
    def _marks(self) -> set[str]:
        cells = (cell for record in self.records for cell in record.cells)
        found = filter(None, map(_PLAIN_DECIMAL.fullmatch, cells))
        return {each[1] for each in found if each[0].count(each[1]) == 1}

    def is_decimal(self, mark: str) -> bool | None:
        """Whether the mark in `1,234` or `1.234` is the decimal one, going by the other cells."""
        if mark == ".":
            return True if self.separator == "," or "," not in self._marks else None
        if "." not in self._marks:
            return True if self._marks or self.separator == ";" else None
        return False if self._marks == {"."} and self.separator != ";" else None


@dataclass(slots=True)
class Record:
    """One row of a table. Columns are asked for by their folded names."""

    table: Table
    cells: list[str]
    line: int

    def text(self, column: str) -> str:
        place = self.table.places.get(column, len(self.cells))
        return self.cells[place] if place < len(self.cells) else ""

    def name(self, column: str) -> str:
        if name := self.text(column):
            return name
        header = self.table.columns[self.table.places[column]]
        raise FormatError(f"this row has no {quoted(header)}; fill it in or remove it", self.line)

    def value(self, column: str) -> float | str:
        """The cell's number, or else its text for the failure to quote."""
        text = self.text(column)
        try:
            number = as_number(text, self.table.is_decimal)
        except FormatError as error:
            raise FormatError(str(error), self.line) from None
        return text if number is None else number

    def label(self, column: str) -> str:
        """The cell as a parameter in a row's name."""
        text = self.text(column)
        if text.isdigit() or not _NUMERIC.fullmatch("".join(text.split())):
            return as_label(text)
        if re.fullmatch(r"\d+\.\d+", text) and self.table.is_decimal("."):
            return as_label(text)
        return as_label(self.value(column))


def table_records(source: Source, *required: str) -> Iterator[Record]:
    for table in find_tables(source, required):
        yield from table.records


def find_tables(
    source: Source,
    required: Sequence[str],
    *,
    unnamed: str | None = None,
    may_end_at: str | None = None,
    totals: bool = False,
) -> Iterator[Table]:
    """Each table that has the `required` columns, the first of which should be a rare word.

    `unnamed` names a last column that the header may lack, and rows may stop after the column
    `may_end_at`. A last row called Total is a spreadsheet's, and dropped unless `totals`.
    """
    if required[0] not in source.folded:
        return
    tables = list(_headers(source, required))
    ends = [table.line - 1 for table in tables[1:]] + [len(source.lines)]
    for table, end in zip(tables, ends, strict=False):
        if unnamed and unnamed not in map(fold, table.columns):
            table.columns.append(unnamed)
        shortest = table.places.get(may_end_at or "", len(table.columns) - 1) + 1
        table.records = list(_records(source.lines, table, end, shortest))
        if not totals and table.records and table.records[-1].cells[0] in ("Total", "TOTAL"):
            table.records.pop()
        if not table.records:
            source.hint("the table has a header and no rows", table.line)
        yield table


def _headers(source: Source, required: Sequence[str]) -> Iterator[Table]:
    for index, folded in enumerate(source.folded.split("\n")):
        if required[0] not in folded:
            continue
        for separator in _SEPARATORS:
            columns = _trimmed(_split(source.lines[index], separator) or [], 0)
            names = set(map(fold, columns))
            missing = [name for name in required if name not in names]
            if not missing and (len(columns) > 1 or not set(folded) & set(_SEPARATORS)):
                yield Table(columns, index + 1, separator)
                break
            if missing and required[0] in names and len(missing) <= len(required) / 2:
                source.hint(f"the table has no column {quoted(missing[0])}", index + 1)


def _records(lines: list[str], table: Table, end: int, shortest: int) -> Iterator[Record]:
    width, separator = len(table.columns), table.separator
    # Prose has a space after a comma, and a table has none, unless its header has.
    spaced = f"{separator} "
    roomy = spaced in lines[table.line - 1]
    for number, line, cells in _rows(lines, table.line, end, separator):
        count = len(cells := _trimmed(cells, width))
        like_prose = spaced in line and not roomy
        if shortest <= count <= width:
            if not like_prose or _has_number(cells):
                yield Record(table, cells, number)
        elif not _has_number(cells):
            if count > 2 and not like_prose and all(cells):
                return  # the header of some other table
        elif count > 1 and not (" " in cells[0] if like_prose else _LOG_START.match(line)):
            cause = "is it cut short?" if count < width else f"is there a {separator!r} in a cell?"
            raise FormatError(f"this row has {count} cells and needs {width}; {cause}", number)


def _rows(
    lines: list[str], index: int, end: int, separator: str
) -> Iterator[tuple[int, str, list[str]]]:
    """Each row that is not blank, with its line. A log line's stray quote swallows no row."""
    while index < end:
        line, taken = lines[index], 1
        cells = _split(line, separator)
        while cells is None and taken < _MAX_LINES_IN_A_ROW and index + taken < end:
            taken += 1
            if '"' in lines[index + taken - 1]:
                cells = _split("\n".join(lines[index : index + taken]), separator)
                break
        if cells is None:
            if index == len(lines) - 1:
                raise FormatError("the last row is cut short; did the program finish?", index + 1)
            taken = 1
        elif any(cell.strip("-") for cell in cells):
            yield index + 1, line, cells
        index += taken


def _split(line: str, separator: str) -> list[str] | None:
    """The cells, or None if a quote is left open."""
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    if line.count('"') % 2:
        return None
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return None
    return [cell.strip() for cell in cells]


def _trimmed(cells: list[str], width: int) -> list[str]:
    while len(cells) > width and not cells[-1]:
        cells.pop()
    return cells


def _has_number(cells: list[str]) -> bool:
    return any(map(_NUMERIC.fullmatch, cells))
