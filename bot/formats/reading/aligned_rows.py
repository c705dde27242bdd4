"""The rows of a table whose columns are lined up with spaces, as pandas and tabulate print it."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from bot.formats.reading.error import FormatError
from bot.formats.reading.records import Table, TableRow
from bot.formats.reading.values import NUMBER, Unreadable

SPACES = " "
#: Cells are words with single spaces between them or, in a tight table, single words.
_PHRASE = re.compile(r"\S+(?: \S+)*")
_WORD = re.compile(r"\S+")
_PADDED_PART = re.compile(r" \| +")
_RULE = re.compile(r"[-=─ ]*[-=─]{2}[-=─ ]*")
_VALUE = re.compile(rf"{NUMBER}%?|\d[\d,.]*|N/A|None")
_NUMBERED = re.compile(r"\s*\d+(?: |$)|\.\.+ +\.\.")
_ROWS_THAT_SHOW_EDGES = 50
_SHORTENED = "pandas left a part of this table out; print it with to_string() or to_markdown()"

_Cells = Sequence[re.Match[str]]
_Spans = list[tuple[int, int]]


def headers(lines: list[str], index: int) -> Iterator[tuple[str, list[str]]]:
    """The columns by each way of dividing the line. The first, unnamed one is for an index."""
    line = lines[index]
    below = lines[index + 1 : index + 1 + _ROWS_THAT_SHOW_EDGES]
    for columns in _by_edges(line, below), _PHRASE.findall(line), _WORD.findall(line):
        if len(columns) > 1 or (columns and is_indexed(lines, index)):
            yield SPACES, ["", *columns]


def is_indexed(lines: list[str], index: int) -> bool:
    """Whether pandas printed this line, as the header of rows that it numbers from 0."""
    below = lines[index + 1] if index + 1 < len(lines) else ""
    return below.lstrip().startswith("0 ") and is_flush(lines[index], below)


def is_flush(header: str, below: str) -> bool:
    return len(header.rstrip(" \\")) == len(below.rstrip(" \\"))


def is_lined_up(header: str, below: str) -> bool:
    """Whether each name has one cell below it, though the lines may differ in length."""
    names, cells = (list(_PHRASE.finditer(line)) for line in (header, below))
    neighbours = (*zip(names, cells[1:], strict=False), *zip(cells, names[1:], strict=False))
    return len(names) == len(cells) > 1 and all(a.end() < b.start() for a, b in neighbours)


def is_rule(line: str) -> bool:
    return bool(_RULE.fullmatch(line[:10_000]))


def _by_edges(header: str, below: list[str]) -> list[str]:
    """pandas may leave one space between two names, so a name ends where all its cells do."""
    rows = list(takewhile(lambda row: is_flush(header, row) and not is_rule(row), below))
    if not rows:
        return []
    shared = set.intersection(*map(edges, [header, *rows]))
    if not shared.issuperset(phrase.end() for phrase in _PHRASE.finditer(header)):
        return []
    return [header[left:right].strip() for left, right in pairwise([0, *sorted(shared)])]


def edges(line: str) -> set[int]:
    """Where its words end, but not inside brackets."""
    if "(" not in line and "[" not in line:
        return {word.end() for word in _WORD.finditer(line)}
    ends, depth = set(), 0
    for word in _WORD.finditer(line):
        depth += sum(map(word[0].count, "([")) - sum(map(word[0].count, ")]"))
        if depth <= 0:
            ends.add(word.end())
    return ends


def refuse_shortened(header: str, table: Table) -> None:
    if header.rstrip().endswith(" \\") or "..." in table.columns:
        raise FormatError(_SHORTENED, table.line)


def records(lines: list[str], table: Table, end: int) -> list[TableRow]:
    header = lines[table.line - 1]
    refuse_shortened(header, table)
    columns = _located(header, table.columns[1:])
    spans = _spans(lines[table.line] if table.line < end else "", columns)
    # With single spaces the header is a list of words, and no cell need stand below its name.
    loose = "  " not in header.strip()
    first = _index_in(lines[table.line], columns) if is_indexed(lines, table.line - 1) else None
    if numbered := bool(first and first[0] == "0"):
        end = _end_of_numbered(lines, table.line, end)
    rows = list(body(lines, table.line, end, spans))
    indexed = numbered or _has_index([line for _, line in rows], columns)
    found = []
    for number, line in rows:
        if spans and (ruled := _under_rule(line, spans)):
            found.append(TableRow(table, ruled, number))
            continue
        index = _index_in(line, columns) if indexed else None
        if numbered and index and not index[0].isdigit() and not is_flush(header, line):
            index = None
        start = index.end() if index else 0
        cells = _cells(line, start, columns, loose=loose) if index or not indexed else None
        if cells and _values(line) and (not loose or _VALUE.fullmatch(cells[-1])):
            found.append(TableRow(table, [index[0] if index else "", *cells], number))
        elif is_part_of_a_row(line):
            words = line.split() if indexed else ["", *line.split()]
            found.append(TableRow(table, words, number, Unreadable.line(line)))
    return found


def _end_of_numbered(lines: list[str], start: int, end: int) -> int:
    """A table whose rows are numbered ends with the last of them, whatever is printed next.

    A log may have landed before a row's number, and a row of totals has none.
    """
    width = len(lines[start - 1].rstrip())
    for index in range(end - 1, start, -1):
        line = lines[index].rstrip()
        if len(line) == width or _NUMBERED.match(line) or _NUMBERED.match(line[-width:]):
            return index + 1
    return min(start + 1, end)


def _located(header: str, names: list[str]) -> _Cells:
    found: list[re.Match[str]] = []
    for name in names:
        place = re.compile(re.escape(name)).search(header, found[-1].end() if found else 0)
        assert place
        found.append(place)
    return found


def _spans(rule: str, columns: _Cells) -> _Spans:
    """tabulate draws a piece of rule under each column, and under the index if there is one."""
    spans = [piece.span() for piece in _WORD.finditer(rule)] if is_rule(rule) else []
    if len(spans) == len(columns):
        spans.insert(0, (0, 0))
    return spans if len(spans) == len(columns) + 1 > 2 else []


def _under_rule(line: str, spans: _Spans) -> list[str] | None:
    """The cells, if the line keeps within the pieces. They may be blank or hold any text."""
    gaps = (line[end:start] for (_, end), (start, _) in pairwise([*spans, (len(line), 0)]))
    cells = [line[start:end].strip() for start, end in spans]
    # tritonbench pads the second part of an input like `(8, 16) |   causal`.
    cells = [_PADDED_PART.sub(" | ", cell) for cell in cells] if " | " in line else cells
    torn = any("   " in cell for cell in cells)
    return None if "".join(gaps).strip() or torn or sum(map(bool, cells)) < 2 else cells


def body(lines: list[str], start: int, end: int, spans: _Spans) -> Iterator[tuple[int, str]]:
    """The lines up to the header of some other table."""
    for index in range(start, end):
        line = lines[index]
        if not line.strip() or is_rule(line):
            continue
        if ".." in line and len(words := line.split()) > 1 and set(words) <= {"..", "..."}:
            raise FormatError(_SHORTENED, index + 1)
        below = lines[index + 1] if index + 1 < len(lines) else ""
        if not _values(line) and len(_PHRASE.findall(line)) > 1:
            is_row = spans and _under_rule(line, spans)
            if is_rule(below) or (not is_row and is_flush(line, below) and _values(below)):
                return
        yield index + 1, line


def _index_in(line: str, columns: _Cells) -> re.Match[str] | None:
    """What stands left of the first column, unless it is the start of that column's cell."""
    index = _PHRASE.search(line[: columns[0].start()])
    return index if index and not line[index.end() :][:1].strip() else None


def _has_index(lines: list[str], columns: _Cells) -> bool:
    """pandas prints an index to the left of the first column."""
    rows = [line for line in lines if is_part_of_a_row(line)]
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
    if not is_part_of_a_row(line):
        cut = _cut(line, start, columns)
        return cut if cut and _VALUE.fullmatch(cut[-1]) else None
    return _by_place(phrases, columns) or _by_place(words, columns) or _cut(line, start, columns)


def _cut(line: str, start: int, columns: _Cells) -> list[str] | None:
    """Right-aligned cells that one space divides, as in `to_string(index=False)`."""
    ends = [column.end() for column in columns]
    cells = [line[left:right] for left, right in pairwise([start, *ends])]
    flush = all(cell[-1:].strip() for cell in cells) and len(line.rstrip()) == ends[-1]
    apart = all(cell.startswith(" ") for cell in cells[1:]) and "  " not in cells[0].strip()
    return [cell.strip() for cell in cells] if flush and apart else None


def _by_place(cells: _Cells, columns: _Cells) -> list[str] | None:
    """Assign each cell to the column that it lines up with. Other columns stay blank."""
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


def is_part_of_a_row(line: str) -> bool:
    """Tell a broken row from a log line, which is mostly words and does not pad its numbers."""
    apart = sum(1 for cell in _PHRASE.findall(line) if _VALUE.fullmatch(cell))
    return apart > 0 or _values(line) * 2 > len(line.split())
