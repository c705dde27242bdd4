"""The rows of a table whose columns are lined up with spaces, as pandas and tabulate print it."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from bot.formats.reading.error import FormatError
from bot.formats.reading.records import Table, TableRow
from bot.formats.reading.values import NUMBER, Unreadable

SPACES = " "
#: Cells are words with single spaces between them or, in a tight table, single words.
_PHRASE = re.compile(r"\S+(?: \S+)*")
_WORD = re.compile(r"\S+")
_RULE = re.compile(r"[-=─ ]*[-=─]{2}[-=─ ]*")
_VALUE = re.compile(rf"{NUMBER}%?|\d[\d,.]*|N/A|None")
_SHORTENED = "pandas left a part of this table out; print it with to_string() or to_markdown()"

_Cells = Sequence[re.Match[str]]


def headers(line: str) -> Iterator[tuple[str, list[str]]]:
    """The columns by either way of dividing the line. The first, unnamed one is for an index."""
    for pattern in _PHRASE, _WORD:
        if len(columns := pattern.findall(line)) > 1:
            yield SPACES, ["", *columns]


def records(lines: list[str], table: Table, end: int) -> list[TableRow]:
    header = lines[table.line - 1]
    if header.rstrip().endswith(" \\") or "..." in table.columns:
        raise FormatError(_SHORTENED, table.line)
    pattern = _PHRASE if _PHRASE.findall(header) == table.columns[1:] else _WORD
    columns = list(pattern.finditer(header))
    # With single spaces the header is a list of words, and no cell need stand below its name.
    loose = "  " not in header.strip()
    body = list(_body(lines, table.line, end))
    indexed = _has_index([line for _, line in body], columns)
    found = []
    for number, line in body:
        if set(line.split()) <= {"..", "..."}:
            raise FormatError(_SHORTENED, number)
        index = _index_in(line, columns) if indexed else None
        start = index.end() if index else 0
        cells = _cells(line, start, columns, loose=loose) if index or not indexed else None
        if cells and _values(line) and (not loose or _VALUE.fullmatch(cells[-1])):
            found.append(TableRow(table, [index[0] if index else "", *cells], number))
        elif _is_part_of_a_row(line):
            words = line.split() if indexed else ["", *line.split()]
            found.append(TableRow(table, words, number, Unreadable.line(line)))
    return found


def _body(lines: list[str], start: int, end: int) -> Iterator[tuple[int, str]]:
    """The lines up to the header of some other table."""
    for index in range(start, end):
        line = lines[index]
        if not line.strip() or _RULE.fullmatch(line[:1000]):
            continue
        below = lines[index + 1] if index + 1 < len(lines) else ""
        if not _values(line) and len(_PHRASE.findall(line)) > 1:
            flush = len(below.rstrip()) == len(line.rstrip()) and _values(below)
            if flush or _RULE.fullmatch(below[:1000]):
                return
        yield index + 1, line


def _index_in(line: str, columns: _Cells) -> re.Match[str] | None:
    """What stands left of the first column, unless it is the start of that column's cell."""
    index = _PHRASE.search(line[: columns[0].start()])
    return index if index and not line[index.end() :][:1].strip() else None


def _has_index(lines: list[str], columns: _Cells) -> bool:
    """pandas prints an index to the left of the first column."""
    rows = [line for line in lines if _is_part_of_a_row(line)]
    indexed = 0
    for line in rows:
        if (first := _PHRASE.search(line)) and first.end() < columns[0].start():
            indexed += first[0].isdigit() or len(_PHRASE.findall(line)) > len(columns)
    return indexed * 2 > len(rows)


def _cells(line: str, start: int, columns: _Cells, *, loose: bool) -> list[str] | None:
    phrases, words = (list(pattern.finditer(line, start)) for pattern in (_PHRASE, _WORD))
    if len(phrases) == len(columns):
        return [each[0] for each in phrases]
    if loose:
        return [each[0] for each in words] if len(words) == len(columns) else None
    if not _is_part_of_a_row(line):
        return None
    return _by_place(phrases, columns) or _by_place(words, columns) or _cut(line, start, columns)


def _cut(line: str, start: int, columns: _Cells) -> list[str] | None:
    """Right-aligned cells that one space divides, as in `to_string(index=False)`."""
    ends = [column.end() for column in columns]
    cells = [line[left:right] for left, right in pairwise([start, *ends])]
    flush = all(cell[-1:].strip() for cell in cells) and len(line.rstrip()) == ends[-1]
    apart = all(cell.startswith(" ") for cell in cells[1:])
    return [cell.strip() for cell in cells] if flush and apart else None


def _by_place(cells: _Cells, columns: _Cells) -> list[str] | None:
    """Each cell under the column whose edge it shares, which leaves the blank ones blank."""
    ends = {column.end(): place for place, column in enumerate(columns)}
    starts = {column.start(): place for place, column in enumerate(columns)}
    placed = [""] * len(columns)
    for cell in cells:
        place = ends.get(
            cell.end(), None if _VALUE.fullmatch(cell[0]) else starts.get(cell.start())
        )
        if place is None or placed[place] or (place and cell.start() < columns[place - 1].end()):
            return None
        placed[place] = cell[0]
    return placed


def _values(line: str) -> int:
    return sum(1 for word in line.split() if _VALUE.fullmatch(word))


def _is_part_of_a_row(line: str) -> bool:
    """A log has more words than numbers, and does not set its numbers apart."""
    apart = sum(1 for cell in _PHRASE.findall(line) if _VALUE.fullmatch(cell))
    return apart > 0 or _values(line) * 2 > len(line.split())
