"""The rows of a table whose cells are divided by commas, semicolons, tabs or pipes."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass

from bot.formats.reading.error import FormatError
from bot.formats.reading.limits import MAX_BYTES
from bot.formats.reading.records import NUMERIC, Table, TableRow, has_number, is_value
from bot.formats.reading.values import Unreadable, fold

# One cell can hold every raw sample of a benchmark.
csv.field_size_limit(MAX_BYTES)

_PIPES = "|│║"
_SEPARATORS = f",;\t{_PIPES}"
_MAX_LINES_IN_A_ROW = 50
_LOG_START = re.compile(r'\[|[^",;\t|│]*: ')
_RULE_MARKS = "-:=+ |" + "".join(map(chr, range(0x2500, 0x2580)))  # and those that draw boxes
_FILLING = f'{_RULE_MARKS}{_SEPARATORS}"'
#: torch.utils.benchmark divides a table with rules like `4 threads: ------`.
_CAPTION = re.compile(r"(\w[\w ]{0,40}): -{3,}\s*")


@dataclass(slots=True)
class _TextRow:
    number: int
    text: str
    cells: list[str]


def headers(line: str) -> Iterator[tuple[str, list[str]]]:
    """Each separator that the line holds, with the columns that it gives."""
    separators = [each for each in _SEPARATORS if each in line]
    for separator in separators or ",":
        bordered = _is_bordered(line, separator)
        cells = _split(line, separator, bordered=bordered) or []
        if len(columns := cells if bordered else _trimmed(cells, 0)) > 1 or not separators:
            yield separator, columns


def cells_under(header: str, line: str, separator: str) -> list[str]:
    """The line, divided as its header is. Empty cells at the end of both do not count."""
    bordered = _is_bordered(header, separator)
    cells = _split(line, separator, bordered=bordered) or []
    width = len(_trimmed(_split(header, separator) or [], 0))
    return cells if bordered else _trimmed(cells, width)


def records(lines: list[str], table: Table, end: int, shortest: int) -> list[TableRow]:
    """The table's rows, among them the damaged ones. Lines of a log are left out."""
    return _Body(lines, table, shortest).records(end)


class _Body:
    def __init__(self, lines: list[str], table: Table, shortest: int) -> None:
        self._lines, self._table = lines, table
        self._width = len(table.columns)
        self._counts = range(shortest, self._width + 1)
        header = lines[table.line - 1]
        self._bordered = _is_bordered(header, table.separator)
        self._piped = table.separator in _PIPES
        # Prose has a space after a comma, and a table has none, unless its header has.
        self._spaced = None if f"{table.separator} " in header else f"{table.separator} "
        self._found: list[TableRow] = []
        self._section = ""

    def records(self, end: int) -> list[TableRow]:
        #: A line of words, which is a header if the next row fits it and not this table.
        words: _TextRow | None = None
        for row in self._rows(end):
            if self._piped and self._is_header(row):
                break
            if self._is_whole(row):
                damage = self._broken_header(words) if words else None
                self._found.append(
                    TableRow(self._table, row.cells, row.number, damage, self._section)
                )
                words = words if damage else None
            elif self._is_part_of_a_row(row):
                if words and self._belongs_under(words, row):
                    break
                self._add_damaged(row)
            elif self._has_another_separator(row):
                reason = f"line {row.number} has another separator than its header"
                self._add(row, Unreadable(reason))
            elif len(row.cells) > 2 and all(row.cells[1:]) and not self._is_log(row):
                words = row
        return self._found

    def _is_whole(self, row: _TextRow) -> bool:
        if len(row.cells) not in self._counts or (self._bordered and not self._is_closed(row)):
            return False
        like_prose = self._spaced and self._spaced in row.text and row.text[0] != '"'
        if like_prose and '"' in row.text:
            like_prose = any(f"{self._spaced}" in part for part in row.text.split('"')[::2])
        return not like_prose or not self._is_log(row)

    def _is_part_of_a_row(self, row: _TextRow) -> bool:
        cells, text = row.cells, row.text.strip()
        # A part of a row with borders has one of them. A progress bar has pipes too.
        if self._bordered and self._table.separator not in (text[0], text[-1]):
            return False
        # A tool may fill a row that has no numbers with one word, such as ERROR.
        has_values = any(map(is_value, cells)) or (len(cells) > 2 and cells[1] == cells[2] != "")
        return len(cells) > 1 and has_values and not self._is_log(row)

    def _has_another_separator(self, row: _TextRow) -> bool:
        """As when a tool appends to a file that a spreadsheet has saved."""
        splits = (row.text.split(each) for each in ",;\t" if each != self._table.separator)
        return any(len(cells) == self._width > 2 and has_number(cells) for cells in splits)

    def _belongs_under(self, words: _TextRow, row: _TextRow) -> bool:
        """Whether these are another table's header and row, rather than one row split in two."""
        above, below = len(words.cells), len(row.cells)
        parted = row.number == words.number + 1 and above + below == self._width + 1
        first = fold(self._table.columns[0])
        if first and words.number - 1 > self._table.line:
            parted |= fold(self._lines[words.number - 2]).startswith(first)
        return below - above in (0, 1) and not parted and not self._piped

    def _add(self, row: _TextRow, damage: Unreadable | None) -> None:
        self._found.append(TableRow(self._table, row.cells, row.number, damage, self._section))

    def _add_damaged(self, row: _TextRow) -> None:
        count, separator = len(row.cells), self._table.separator
        counted = f"this row has {count} cells and needs {self._width}"
        if count < self._width and row.number == len(self._lines):
            raise FormatError(f"{counted}; is it cut short?", row.number)
        if count > self._width and all(map(NUMERIC.fullmatch, row.cells[self._width - 1 :])):
            raise FormatError(f"{counted}; is there a {separator!r} in a cell?", row.number)
        self._add(row, Unreadable.line(row.text))

    def _broken_header(self, words: _TextRow) -> Unreadable | None:
        """Rows below a part of a header may have other columns than these."""
        if sum(fold(cell) in self._table.places for cell in words.cells) > 1:
            return Unreadable(f"the header in line {words.number} is not whole")
        return None

    def _is_closed(self, row: _TextRow) -> bool:
        return not self._bordered or _is_bordered(row.text, self._table.separator)

    def _is_header(self, row: _TextRow) -> bool:
        below = self._lines[row.number] if row.number < len(self._lines) else ""
        ruled = "--" in below and not below.strip(_RULE_MARKS)
        return ruled and len(row.cells) > 1 and not any(map(is_value, row.cells))

    def _is_log(self, row: _TextRow) -> bool:
        fits = len(row.cells) in self._counts
        if self._spaced and self._spaced in row.text:
            if not any(map(is_value, row.cells)):
                return True
            if row.text.startswith('"') or self._spaced not in row.text[: len(row.cells[0]) + 3]:
                return bool(_LOG_START.match(row.text))
            return bool(_LOG_START.match(row.text)) if fits else " " in row.cells[0]
        if fits and self._is_closed(row):
            return False
        return bool(_LOG_START.match(row.text)) and len(row.cells) < self._width

    def _rows(self, end: int) -> Iterator[_TextRow]:
        """Each row that is not blank or a rule. A log line's stray quote swallows no row."""
        lines, index, separator = self._lines, self._table.line, self._table.separator
        while index < end:
            line, taken = lines[index], 1
            cells = _split(line, separator, bordered=self._bordered)
            while cells is None and taken < _MAX_LINES_IN_A_ROW and index + taken < end:
                taken += 1
                if '"' in lines[index + taken - 1]:
                    cells = _split("\n".join(lines[index : index + taken]), separator)
                    break
            if cells is None:
                if index == len(lines) - 1:
                    raise FormatError(
                        "the last row is cut short; did the program finish?", index + 1
                    )
                cells, taken = _split(line.replace('"', ""), separator) or [], 1
            if self._piped and (caption := _CAPTION.fullmatch(line)):
                self._section = caption[1]
            elif line.strip(_FILLING) and not (self._piped and _is_rule(cells)):
                trimmed = _trimmed(cells, self._width) if len(cells) > self._width else cells
                yield _TextRow(index + 1, line, trimmed)
            index += taken


def _is_rule(cells: list[str]) -> bool:
    """Markdown's line below the header, though a column was added to it carelessly."""
    return 2 * sum("--" in cell and not cell.strip("-:") for cell in cells) > len(cells)


def _is_bordered(line: str, separator: str) -> bool:
    line = line.strip()
    return separator in _PIPES and len(line) > 1 and line[0] == line[-1] == separator


def _split(line: str, separator: str, *, bordered: bool = False) -> list[str] | None:
    """The cells, or None if a quote is left open."""
    if bordered:
        line = line.strip().removeprefix(separator).removesuffix(separator)
    if separator in _PIPES and (bordered or not line.startswith('"')):
        return [
            cell.strip().replace("\\|", "|") for cell in re.split(rf"(?<!\\)[{separator}]", line)
        ]
    if '"' not in line:
        return _stripped(line, separator)
    if (quotes := line.count('"')) % 2:
        return None
    if quotes == 2 and line[0] == '"':
        # Tools quote a row's name, and this is several times as fast as a reader for each line.
        name, closed, rest = line[1:].partition(f'"{separator}')
        if closed:
            return [name.strip(), *_stripped(rest, separator)]
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return None
    return list(map(str.strip, cells))


def _stripped(text: str, separator: str) -> list[str]:
    cells = text.split(separator)
    return list(map(str.strip, cells)) if " " in text or not text.isprintable() else cells


def _trimmed(cells: list[str], width: int) -> list[str]:
    while len(cells) > width and not cells[-1]:
        cells.pop()
    return cells
