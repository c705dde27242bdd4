"""A table, and the cells of its rows as names, parameters and values."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from bot.formats.reading.error import FormatError, quoted
from bot.formats.reading.values import (
    Quantity,
    Unreadable,
    as_label,
    as_number,
    as_quantity,
    fold,
)

NUMERIC = re.compile(r"[-+]?\d[\d.,]*(?:[eE][-+]?\d+)?%?")
#: A number whose mark cannot be a thousands separator.
_PLAIN_DECIMAL = re.compile(r"-?(?![1-9]\d{0,2}[.,]\d{3}$)(?:\d{1,3}(?:[.,]\d{3})+|\d+)([.,])\d+")
_AFTER_A_NUMBER = re.compile(r"(?<=\d) (?!\d).*")


@dataclass
class Table:
    #: The header's cells as they are spelt, and the number of its line.
    columns: list[str]
    line: int
    separator: str
    records: list["TableRow"] = field(default_factory=list)

    @cached_property
    def places(self) -> dict[str, int]:
        """Where each folded name is. Of two columns with one name, the first counts."""
        return {fold(name): i for i, name in reversed(list(enumerate(self.columns)))}

    def forget_places(self) -> None:
        """To be called after a column was renamed."""
        self.__dict__.pop("places", None)

    @cached_property
    def _marks(self) -> set[str]:
        cells = (_AFTER_A_NUMBER.sub("", cell) for row in self.records for cell in row.cells)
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
class TableRow:
    """One row of a table. Columns are asked for by their folded names."""

    table: Table
    #: At least one for each column. A short row is padded with empty cells.
    cells: list[str]
    line: int
    #: Why no value of this row can be trusted.
    damage: Unreadable | None = None
    #: The caption of the rule above it, in a table that has such rules.
    section: str = ""
    #: How many cells were missing at the end of the row.
    lacking: int = 0

    def __post_init__(self) -> None:
        if (lacking := len(self.table.columns) - len(self.cells)) > 0:
            self.cells, self.lacking = self.cells + [""] * lacking, lacking

    def text(self, column: str) -> str:
        place = self.table.places.get(column)
        return "" if place is None else self.cells[place]

    def name(self, column: str) -> str:
        """A cell that names the row. Without it the row fails, under what else it holds."""
        if name := self.text(column):
            return name
        self.require(column)
        return ",".join(self.cells)[:60].strip(", ") or "a row"

    def require(self, *columns: str) -> None:
        """Fail the row unless each of these columns that the table has holds one line of text."""
        for column in columns if not self.damage else ():
            if "\n" in (text := self.text(column)):
                self.damage = Unreadable.line(text)
            elif not text and column in self.table.places:
                header = self.table.columns[self.table.places[column]]
                self.damage = Unreadable(f"line {self.line} has no {quoted(header)}")

    def value(self, column: str) -> float | str | Unreadable:
        """The cell's number, or else what its failure should say."""
        return self.damage or self._number(column)

    def quantity(self, column: str) -> float | str | Quantity | Unreadable:
        """Like `value`, for a table whose cells may hold a spread or a unit too."""
        value = self.damage or self._number(column)
        if not isinstance(value, str):
            return value
        try:
            return as_quantity(value, self.table.is_decimal) or value
        except FormatError as error:
            raise FormatError(str(error), self.line) from None

    def _number(self, column: str) -> float | str:
        place = self.table.places.get(column)
        text = "" if place is None else self.cells[place]
        try:
            number = as_number(text, self.table.is_decimal)
        except FormatError as error:
            raise FormatError(str(error), self.line) from None
        return text if number is None else number

    def label(self, column: str) -> str:
        """The cell as a parameter in a row's name."""
        text = self.text(column)
        if text.isdigit() or not text:
            return text
        if self.damage or text[0].isalpha() or not NUMERIC.fullmatch("".join(text.split())):
            return as_label(text)
        if re.fullmatch(r"\d+\.\d+", text) and self.table.is_decimal("."):
            return as_label(text)
        return as_label(self._number(column))


def has_number(cells: list[str]) -> bool:
    return any(map(NUMERIC.fullmatch, cells))


def is_value(cell: str) -> bool:
    """Whether it is a number, bare or with its spread or unit."""
    return bool(NUMERIC.fullmatch(cell) or as_quantity(cell, lambda _: True))
