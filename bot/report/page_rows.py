"""The rows of report.html: their words, and the data for those that a script shows on demand."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from math import inf
from operator import attrgetter
from typing import NamedTuple, Protocol

from markupsafe import Markup, escape

from bot.compare.result import ComparedRow
from bot.report.data import BATCH, encode
from bot.report.digest import Digest
from bot.report.lines import Line
from bot.report.sample_plot import SamplePlot, sample_plot
from bot.results import Better
from bot.units import format_values

LONG_LABEL = 24

_PLOTTED = ("regressed", "suspect", "improved", "budgeted")
_ROLES = {"reference": "the reference", "candidate": "the judged input"}
_QUOTED = re.compile("`([^`\n]+)`")
#: Every field that affects a plain row's text, besides its change.
_circumstances = attrgetter(
    *("key.metric", "unit", "better", "threshold", "quality"),
    *("verdict", "reason", "suspect", "budgeted", "moved"),
)

#: What report.js sorts by: the direction, the reference's value, and each column's change.
Ranks = tuple[Better | None, float | None, Sequence[float | None]]


class Macros(Protocol):
    """Those of templates/report.row.html.j2."""

    def row(self, line: Line, plot: str) -> str: ...
    def sample_plot(self, plot: SamplePlot) -> str: ...


class RowExtras(NamedTuple):
    """What the page has of a row beyond its `Line`."""

    ranks: Ranks
    plot: SamplePlot | None


class _Wording(NamedTuple):
    """A row without its name, place and values. Many rows share one."""

    #: The number of its markup, which has a slot like `{name}` for each text.
    stencil: int
    kind: str
    metric: str
    asides: tuple[str, ...]
    outcome_html: str
    trend: str
    plot_html: str


def prose(text: str) -> Markup:
    """A message, with what it quotes in backticks as code."""
    return Markup(_QUOTED.sub(r"<code>\1</code>", str(escape(text))))


def line_of(row: ComparedRow, digest: Digest) -> Line:
    """In a reason, a long column label is replaced by the column's role."""
    line = digest.describe.row(row)
    if line.reason:
        for column in sorted(digest.columns, key=lambda each: -len(each.label)):
            if len(column.label) > LONG_LABEL and column.role in _ROLES:
                line.reason = line.reason.replace(column.label, _ROLES[column.role])
    return line


def extras_of(row: ComparedRow, line: Line, candidate: int) -> RowExtras:
    plot = sample_plot(row, candidate) if line.kind in _PLOTTED else None
    return RowExtras((row.better, row.values[0], row.changes), plot)


class RowData:
    """Rows as JSON for report.js. Each batch brings the stencils and wordings that are new."""

    def __init__(self, digest: Digest, macros: Macros) -> None:
        self._digest, self._macros = digest, macros
        self._candidate = digest.comparison.candidate
        self._stencils: dict[Hashable, int] = {}
        self._new_stencils: list[str] = []
        self._wordings = 0
        self._new_wordings: list[_Wording] = []

    def pieces(self, rows: Sequence[ComparedRow]) -> Iterator[Markup]:
        """The items of a JSON list, in which no text can end the script element."""
        shared, place = self._shared_wordings(rows), self._digest.describe.place
        needs_place = any(map(place, {row.key[:3] for row in rows}))

        def entry(row: ComparedRow, wording: int | None) -> tuple[object, ...]:
            key, values = row.key, row.values
            texts: Sequence[str]
            if wording is None:
                line = line_of(row, self._digest)
                wording, texts = self._add(self._wording(row, line)), line.values
            else:
                texts = format_values(values, row.unit, binary=row.binary)
            where = place(key, key.name) if needs_place else ""
            return wording, key.name, where, texts, (row.better, values[0], row.changes)

        for start in range(0, len(rows), BATCH):
            entries = list(map(entry, rows[start : start + BATCH], shared[start : start + BATCH]))
            new = {"stencils": self._new_stencils, "wordings": self._new_wordings}
            self._new_stencils, self._new_wordings = [], []
            batch = encode(new | {"rows": entries}).decode().replace("<", r"\u003c")
            yield Markup(f",{batch}" if start else batch)

    def _shared_wordings(self, rows: Sequence[ComparedRow]) -> list[int | None]:
        """The index of each plain row's wording, found by formatting only a few rows.

        Similar rows are sorted by their change. If two have the same text, so do all between.
        """
        groups: dict[Hashable, list[int]] = defaultdict(list)
        for index, row in enumerate(rows):
            if _is_plain(row):
                groups[_circumstances(row)].append(index)
        changes = [row.change or 0 for row in rows]
        numbers: list[int | None] = [None] * len(rows)

        def word(index: int) -> _Wording:
            return self._wording(rows[index], line_of(rows[index], self._digest))

        for members in groups.values():
            members.sort(key=changes.__getitem__)
            for wording, alike in _equal_stretches(members, word):
                number = self._add(wording)
                for index in alike:
                    numbers[index] = number
        return numbers

    def _add(self, wording: _Wording) -> int:
        self._new_wordings.append(wording)
        self._wordings += 1
        return self._wordings - 1

    def _wording(self, row: ComparedRow, line: Line) -> _Wording:
        plot = extras_of(row, line, self._candidate).plot if row.samples else None
        drawn = str(self._macros.sample_plot(plot)) if plot else ""
        words = line.metric, tuple(line.asides), str(prose(line.outcome)), line.trend
        return _Wording(self._stencil(line), line.kind, *words, drawn)

    def _stencil(self, line: Line) -> int:
        shape = line.kind, line.best, *map(bool, line.asides)
        if shape not in self._stencils:
            slots = Line(line.kind, "{name}", "{metric}", "{place}", best=line.best)
            slots.values = [f"{{values{column}}}" for column in range(len(line.values))]
            slots.asides = [text and f"{{asides{n}}}" for n, text in enumerate(line.asides)]
            slots.change, slots.trend = "{outcome}", "{trend}"
            self._stencils[shape] = len(self._stencils)
            self._new_stencils.append(str(self._macros.row(slots, "{plot}")))
        return self._stencils[shape]


def _is_plain(row: ComparedRow) -> bool:
    """It has one value, or two with a ratio, and nothing else to show."""
    if row.interval or row.bounds or row.samples or row.trend or row.labels:
        return False
    count = len(row.values)
    has_ratio = row.change is not None and -1 < row.change < inf and (row.values[0] or 0) > 0
    return count == 1 or (count == 2 and has_ratio)


def _equal_stretches(
    items: list[int], word: Callable[[int], _Wording]
) -> Iterator[tuple[_Wording, list[int]]]:
    """Each wording with its items, by bisection. Items of one wording must be adjacent."""
    start, wording = 0, word(items[0])
    # `ahead` is a stack of formatted items, the nearest on top. All up to `end` have `wording`.
    end, ahead = 0, [(len(items) - 1, word(items[-1]))]
    while ahead:
        place, found = ahead[-1]
        if found != wording and place > end + 1:
            middle = (end + place) // 2
            ahead.append((middle, word(items[middle])))
            continue
        if found != wording:
            yield wording, items[start:place]
            start, wording = place, found
        end = place
        ahead.pop()
    yield wording, items[start:]
