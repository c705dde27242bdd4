"""The tables of changed kernels and of traces, as text for any view to lay out."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote

from bot.compare.result import Comparison
from bot.kernel_results import InstructionEvent, KernelChange
from bot.kernels.changes import interest, merge_diffs
from bot.kernels.names import short_names, within
from bot.kernels.wording import (
    NEW_AND_WORSE,
    Labels,
    change_cells,
    event_at,
    event_phrase,
    event_place,
    headings_for,
    tally,
    what_differs,
)
from bot.report.words import Quoted, Words

_NAME_LIMIT = 200


class KernelLine(NamedTuple):
    #: A change's status. In a trace it is empty.
    status: str
    #: The short name, and the whole one.
    label: str
    name: str
    cells: list[str]
    #: What changed in its instructions, and how it was paired.
    notes: Sequence[Words] = ()
    is_unpaired: bool = False


class KernelTable(NamedTuple):
    title: str
    headings: list[str]
    lines: list[KernelLine]
    #: How many lines are not in `lines`.
    more: int
    #: The heading over the names.
    subject: str = "Kernel"


class Assembly(NamedTuple):
    label: str
    #: Each starts with `-`, `+`, `@` or a space, as in a diff.
    lines: list[str]


class KernelTables:
    def __init__(self, comparison: Comparison, source_url: str | None = None) -> None:
        self._comparison, self._source_url = comparison, source_url
        #: Of all suites and runners.
        self.diff = merge_diffs(each.diff for each in comparison.kernels)

    @cached_property
    def labels(self) -> Labels:
        return Labels((each.kernel for each in self.diff.changes), self.diff.changes)

    @cached_property
    def _traced(self) -> dict[str, str]:
        """A profiler spells names in its own way, so its names are shortened separately."""
        return short_names(k.name for profile in self._comparison.profiles for k in profile.kernels)

    @cached_property
    def _by_interest(self) -> list[KernelChange]:
        return sorted(self.diff.changes, key=interest)

    def short(self, name: str) -> str:
        return within(self._traced.get(name) or self.labels.short[name], _NAME_LIMIT)

    def place(self, event: InstructionEvent) -> Words:
        """` at tile.hip:88`, linked where the commit has that file. Empty without line tables."""
        if not (place := event_place(event)):
            return []
        path, url = event.file or "", ""
        is_own = re.fullmatch(r"[0-9a-f]+", event.commit or "") and ".." not in path.split("/")
        if self._source_url and is_own:
            url = f"{self._source_url}/blob/{event.commit}/{quote(path)}#L{event.line}"
        return [event_at(event), Quoted(place, url)]

    def changes(self, most: int | None = None) -> KernelTable:
        changes = self._by_interest[:most]
        headings = headings_for([each.kernel for each in changes])
        lines = [
            KernelLine(
                each.status,
                self.labels.of(each.kernel),
                each.kernel.name,
                change_cells(each, headings),
                list(self._notes(each)),
                not (each.base and each.head),
            )
            for each in changes
        ]
        more = self.diff.counts.total() - len(lines)
        return KernelTable(tally(self.diff), ["Target", *headings], lines, more)

    def _notes(self, change: KernelChange) -> Iterator[Words]:
        for event in change.instructions or ():
            yield [event_phrase(event), *self.place(event)]
        if (was := self.labels.was(change)) is not None:
            yield ["inexact pair: ", *(["was ", Quoted(was)] if was else [what_differs(change)])]
        if not change.base and change.status == "worse":
            yield [NEW_AND_WORSE]

    def assemblies(self) -> list[Assembly]:
        return [
            Assembly(f"{self.labels.of(c.kernel)} for {c.kernel.target}", c.assembly.split("\n"))
            for c in self._by_interest
            if c.assembly
        ]
