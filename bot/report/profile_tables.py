"""The tables of traces and of host profiles, as text for any view to lay out."""

from collections.abc import Iterator

from bot.compare.result import Comparison
from bot.kernels.names import short_names, within
from bot.report.kernel_tables import KernelLine, KernelTable, KernelTables
from bot.trace_results import HostProfile, Profile, Timelines, TracedKernel
from bot.traces.split import lost_in
from bot.units import format_values


def profile_tables(comparison: Comparison, names: KernelTables) -> Iterator[KernelTable]:
    sides = [comparison.columns[0].label, comparison.columns[comparison.candidate].label]
    for profile in comparison.profiles:
        runner = profile.runner if len(comparison.runners) > 1 else ""
        place = " / ".join(filter(None, (runner, profile.suite, profile.label)))
        title = f"{place}: " if place else ""
        lost = "Lost in as many calls" if profile.per_call else "Lost"
        if profile.timelines:
            lines = _timeline(profile.timelines)
            yield KernelTable(f"{title}GPU timeline", ["Calls", *sides, lost], lines, 0, "Part")
            lines = [
                KernelLine("", names.short(each.name), each.name, _times(each, profile))
                for each in profile.kernels
            ]
            yield KernelTable(f"{title}kernels", ["Calls", *sides, lost, "Share"], lines, 0)
        if host := profile.host:
            case = f" of {host.case}" if host.case else ""
            title = f"{title}host functions{case}, by {host.profiler}"
            yield KernelTable(title, ["Where", *sides, "Lost"], _functions(host), 0, "Function")


def _timeline(timelines: Timelines) -> list[KernelLine]:
    base, head, lost = timelines.base, timelines.head, lost_in(timelines)
    parts = {
        "kernels": (
            _calls(base.launches, head.launches),
            base.kernels,
            head.kernels,
            lost["kernels"],
        ),
        "copies": (
            _calls(base.copy_calls, head.copy_calls),
            base.copies,
            head.copies,
            lost["copies"],
        ),
        "idle": ("", base.idle, head.idle, lost["idle"]),
    }
    if base.paused:
        parts["long pauses, left out"] = "", base.paused, head.paused, 0
    return [KernelLine("", name, name, _cells(*figures)) for name, figures in parts.items()]


def _functions(host: HostProfile) -> list[KernelLine]:
    short = short_names(each.name for each in host.functions)
    return [
        KernelLine("", within(short[f.name], 200), f.name, _cells(f.place, f.base, f.head, f.lost))
        for f in host.functions
    ]


def _times(kernel: TracedKernel, profile: Profile) -> list[str]:
    base, head = kernel.base, kernel.head
    times = (each.time if each.calls else None for each in (base, head))
    share = f"{min(kernel.lost / profile.lost, 1):.0%}" if kernel.lost > 0 < profile.lost else ""
    return [*_cells(_calls(base.calls, head.calls), next(times), next(times), kernel.lost), share]


def _cells(first: str, base: float | None, head: float | None, lost: float) -> list[str]:
    return [first, *format_values([base, head], "s"), *format_values([round(lost, 9) or None], "s")]


def _calls(base: int, head: int) -> str:
    return f"{head:,}" if base == head else f"{base:,} → {head:,}"
