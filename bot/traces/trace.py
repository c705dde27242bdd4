"""A side's trace: the files of any tracer, summed up by kernel and as a timeline."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from bot.kernels.names import spelling_key, stable_name
from bot.trace_results import KernelTime, Timeline
from bot.traces.events import COPY, Events
from bot.traces.limits import MAX_KERNEL_NAMES, TraceError

#: How many of its longest idle gaps a trace keeps.
LONGEST_GAPS = 32

Demangle = Callable[[Iterable[str]], Mapping[str, str]]


@dataclass
class Trace:
    #: By `spelling_key`: a kernel's name and time.
    kernels: dict[str, tuple[str, KernelTime]] = field(default_factory=dict)
    #: Its `idle` has all the gaps.
    timeline: Timeline = field(default_factory=Timeline)
    #: The longest first.
    gaps: list[float] = field(default_factory=list)

    def with_names(self, change: Callable[[str], str]) -> "Trace":
        kernels = {key: (change(name), time) for key, (name, time) in self.kernels.items()}
        return replace(self, kernels=kernels)


def sum_up(files: Iterable[Events], demangle: Demangle) -> Trace:
    """Each process, and each GPU of it, adds its own time."""
    by_name: dict[str, NDArray[np.float64]] = defaultdict(lambda: np.zeros(2))
    parts, gaps, copy_calls = np.zeros(3), list[float](), 0
    for events in files:
        is_kernel = events.kernel != COPY
        kernel, copy_calls = events.kernel[is_kernel], copy_calls + int((~is_kernel).sum())
        calls, seconds = np.bincount(kernel), np.bincount(kernel, events.duration[is_kernel])
        for name, *figures in zip(events.names, calls, seconds, strict=True):
            by_name[name] += figures
        if len(by_name) > MAX_KERNEL_NAMES:
            raise TraceError(f"it has more than the limit of {MAX_KERNEL_NAMES:,} kernels")
        for gpu in np.unique(events.gpu):
            busy, idle = _busy_and_gaps(events, events.gpu == gpu)
            in_kernels, _ = _busy_and_gaps(events, (events.gpu == gpu) & is_kernel)
            parts += in_kernels, max(busy - in_kernels, 0), idle.sum()
            gaps += np.sort(idle)[-LONGEST_GAPS:].tolist()
    kernels = _by_key({name: each.tolist() for name, each in by_name.items()}, demangle)
    launches = sum(each.calls for _, each in kernels.values())
    in_kernels, copies, all_gaps = parts.round(9).tolist()
    timeline = Timeline(in_kernels, copies, all_gaps, launches, copy_calls)
    return Trace(kernels, timeline, sorted(gaps, reverse=True)[:LONGEST_GAPS])


def _busy_and_gaps(events: Events, chosen: NDArray[np.bool_]) -> tuple[float, NDArray[np.float64]]:
    """Streams overlap, so the busy time is the union of the events and not their sum."""
    start = events.start[chosen]
    if not start.size:
        return 0.0, start
    order = start.argsort(kind="stable")
    start, reached = start[order], np.maximum.accumulate((start + events.duration[chosen])[order])
    gaps = np.maximum(start[1:] - reached[:-1], 0)
    return max(float(reached[-1] - start[0] - gaps.sum()), 0.0), gaps


def _by_key(
    by_name: Mapping[str, Sequence[float]], demangle: Demangle
) -> dict[str, tuple[str, KernelTime]]:
    """A tracer leaves mangled what its own demangler cannot read."""
    plain = demangle(map(stable_name, by_name))
    kernels: dict[str, tuple[str, KernelTime]] = {}
    for printed, (calls, seconds) in by_name.items():
        name = stable_name(plain.get(stable_name(printed), printed))
        name, earlier = kernels.get(key := spelling_key(name), (name, KernelTime()))
        kernels[key] = name, KernelTime(earlier.calls + int(calls), earlier.time + seconds)
    return kernels
