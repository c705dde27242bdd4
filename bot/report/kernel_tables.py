"""The tables of changed kernels and of traces, as text for any view to lay out."""

from functools import cached_property
from typing import NamedTuple

from bot.compare.result import Comparison
from bot.kernel_results import Kernel
from bot.kernels.changes import merge_diffs
from bot.kernels.names import short_names
from bot.kernels.wording import HEADINGS, change_cells, tally
from bot.text import clip
from bot.trace_results import Profile, TracedKernel
from bot.units import format_values

_NAME_LIMIT = 200


class KernelLine(NamedTuple):
    #: A change's status. In a trace it is empty.
    status: str
    #: The short name, and the whole one.
    label: str
    name: str
    cells: list[str]


class KernelTable(NamedTuple):
    title: str
    headings: list[str]
    lines: list[KernelLine]
    #: How many lines are not in `lines`.
    more: int


class KernelTables:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        #: Of all suites and runners.
        self.diff = merge_diffs(each.diff for each in comparison.kernels)

    @cached_property
    def _short(self) -> dict[str, str]:
        """A profiler spells names in its own way, so its names are shortened apart."""
        traced = (k.name for profile in self._comparison.profiles for k in profile.kernels)
        return short_names(each.kernel.name for each in self.diff.changes) | short_names(traced)

    def short(self, name: str) -> str:
        return clip(self._short[name], _NAME_LIMIT)

    def label(self, kernel: Kernel) -> str:
        variant = f" ({clip(kernel.variant, _NAME_LIMIT)})" if kernel.variant else ""
        return self.short(kernel.name) + variant

    def changes(self, most: int | None = None) -> KernelTable:
        lines = [
            KernelLine(
                each.status,
                self.label(each.kernel),
                each.kernel.name,
                [each.kernel.target, *change_cells(each)],
            )
            for each in self.diff.changes[:most]
        ]
        more = self.diff.counts.total() - len(lines)
        return KernelTable(tally(self.diff), ["Target", *HEADINGS], lines, more)

    def traces(self) -> list[KernelTable]:
        return [self._trace(each) for each in self._comparison.profiles if not each.problem]

    def _trace(self, profile: Profile) -> KernelTable:
        runner = profile.runner if len(self._comparison.runners) > 1 else ""
        base, head = (column.label for column in self._comparison.columns[:2])
        lost = "Lost in as many calls" if profile.per_call else "Lost"
        return KernelTable(
            " / ".join(filter(None, (runner, profile.suite, profile.label))),
            ["Calls", base, head, lost, "Share"],
            [
                KernelLine("", self.short(each.name), each.name, _times(each, profile))
                for each in profile.kernels
            ],
            more=0,
        )


def _times(kernel: TracedKernel, profile: Profile) -> list[str]:
    base, head = kernel.base, kernel.head
    calls = f"{head.calls:,}" if base.calls == head.calls else f"{base.calls:,} → {head.calls:,}"
    times = format_values([each.time if each.calls else None for each in (base, head)], "s")
    share = f"{min(kernel.lost / profile.lost, 1):.0%}" if kernel.lost > 0 < profile.lost else ""
    return [calls, *times, *format_values([kernel.lost or None], "s"), share]
