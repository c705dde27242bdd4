"""Tables that pandas prints after `groupby`, `pivot` or `set_index`.

The names of the index have a line of their own below the header, padded to the table's width.
"""

import re
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise, takewhile

from bot.formats.reading import aligned_rows
from bot.formats.reading.records import Table, TableRow, has_number
from bot.formats.reading.values import Unreadable

_WORD = re.compile(r"\S+")
_WIDEST = 10_000
_ROWS_THAT_SHOW_EDGES = 50
_MOST_LEVELS = 4


@dataclass
class IndexedTable(Table):
    #: The number of the line that names the index. `line` is the header's first.
    names_line: int = 0
    #: Where each level of the index starts.
    starts: list[int] = field(default_factory=list)
    #: Where the index ends, and then each column.
    ends: list[int] = field(default_factory=list)

    @property
    def header_lines(self) -> range:
        """As indexes."""
        return range(self.line - 1, self.names_line)


def tables(lines: list[str]) -> list[IndexedTable]:
    padded = (index for index, line in enumerate(lines[1:-1], 1) if line.endswith("  "))
    return [table for index in padded if (table := _named_by(lines, index))]


def _named_by(lines: list[str], index: int) -> IndexedTable | None:
    header, names = lines[index - 1], lines[index].rstrip()
    if not names or not len(lines[index]) == len(header) < _WIDEST:
        return None
    below = lines[index + 1 : index + 1 + _ROWS_THAT_SHOW_EDGES]
    is_whole = partial(aligned_rows.is_flush, header)
    # A log may have torn the first row in two.
    first = next((place for place, row in enumerate(below[:3]) if is_whole(row)), 0)
    rows = list(takewhile(is_whole, below[first:]))
    if not rows or has_number(names.split()) or not has_number(rows[0].split()):
        return None
    starts = [
        at
        for at in (word.start() for word in _WORD.finditer(names))
        if any(row[at : at + 1].strip() for row in rows)
        and not any(row[at - 1 : at].strip() for row in rows)
    ]
    # After `pivot`, the name of the columns stands above the index.
    corner = _WORD.search(header)
    if not starts or not corner:
        return None
    left = max(len(names), corner.end() if corner.start() <= starts[-1] else 0)
    # Names that are numbers are padded on the right.
    flush = rows if has_number(header.split()) else [header, *rows]
    shared = set.intersection(*map(aligned_rows.edges, flush))
    if not (edges := sorted(edge for edge in shared if edge > left)):
        return None
    gaps = (
        at
        for gap in ("  ", " ")
        for at in range(left, edges[0])
        if not header[:at][left:].strip() and all(row.startswith(gap, at) for row in rows)
    )
    if (margin := next(gaps, None)) is None:
        return None
    ends = [margin, *edges]
    levels = _levels(lines, index, ends)
    columns = [" ".join(filter(None, parts)) for parts in zip(*levels, strict=True)]
    columns[:0] = _cut(names, [*starts, margin])
    line = index - len(levels) + 1
    return IndexedTable(columns, line, aligned_rows.SPACES, [], index + 1, starts, ends)


def _levels(lines: list[str], index: int, ends: list[int]) -> list[list[str]]:
    """The header's lines. After `agg` there are several, and an upper name spans some columns."""
    levels = [_cut(lines[index - 1], ends)]
    for line in reversed(lines[max(index - _MOST_LEVELS, 0) : index - 1]):
        cells = _cut(line, ends)
        is_flush = all(cell[-1] != " " for cell in _pieces(line, ends) if cell.strip())
        if len(line) != ends[-1] or not cells[0] or not is_flush or has_number(cells):
            break
        for place in range(1, len(cells)):
            cells[place] = cells[place] or cells[place - 1]
        levels.insert(0, cells)
    return levels


def records(lines: list[str], table: IndexedTable, end: int) -> list[TableRow]:
    aligned_rows.refuse_shortened(lines[table.names_line - 2], table)
    found, index = [], [""] * len(table.starts)
    for number, line in aligned_rows.body(lines, table.names_line, end, []):
        if len(line) == table.ends[-1] and aligned_rows.edges(line).issuperset(table.ends[1:]):
            # An outer level is printed only where it changes.
            own = _cut(line, [*table.starts, table.ends[0]])
            index = [cell or above for cell, above in zip(own, index, strict=True)]
            found.append(TableRow(table, index + _cut(line, table.ends), number))
        elif aligned_rows.is_part_of_a_row(line):
            found.append(TableRow(table, line.split(), number, Unreadable.line(line)))
    return found


def _pieces(line: str, places: list[int]) -> list[str]:
    return [line[left:right] for left, right in pairwise(places)]


def _cut(line: str, places: list[int]) -> list[str]:
    return [piece.strip() for piece in _pieces(line, places)]
