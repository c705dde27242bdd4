"""Tables for a terminal or a log. Rich's own take a minute for the rows of a large file."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from bot.text import block, inline

GAP = "  "


def aligned(rows: Sequence[Sequence[str]], sides: str, widest: int = 1000) -> Iterator[str]:
    """One string a row, without control characters. `sides` has `<` or `>` for each column.

    A cell on the left that is wider than `widest` gets a line to itself, so that the figures stay
    under their headings. The last column is never padded on its right.
    """
    cells = [list(map(inline, row)) for row in rows]
    lengths = [list(map(_length, row)) for row in cells]
    widths = [
        max((n for n in column if n <= widest or side == ">"), default=0)
        for column, side in zip(zip(*lengths, strict=True), sides, strict=True)
    ]
    for row, own in zip(cells, lengths, strict=True):
        line, end = "", 0
        for cell, length, width, side in zip(row, own, widths, sides, strict=True):
            padding, end = " " * (width - length), end + width + len(GAP)
            line += padding + cell if side == ">" else cell + padding
            line += GAP if length <= width else "\n" + " " * end
        yield block(line.rstrip())


def _length(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)
