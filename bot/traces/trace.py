"""A side's trace: the files of any tracer, summed up by kernel and as a timeline."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from bot.kernels.names import spelling_key, stable_name
from bot.trace_results import KernelTime, Timeline
from bot.traces.collectives import on_critical_path
from bot.traces.events import COPY, Events
from bot.traces.limits import MAX_KERNEL_NAMES, TraceError
from bot.traces.steps import between_steps

#: How many of its longest idle gaps a trace keeps.
LONGEST_GAPS = 32

Demangle = Callable[[Iterable[str]], Mapping[str, str]]
Times = NDArray[np.float64]


@dataclass
class Trace:
    #: By `spelling_key`: a kernel's name and time.
    kernels: dict[str, tuple[str, KernelTime]] = field(default_factory=dict)
    #: Its `idle` has all the gaps.
    timeline: Timeline = field(default_factory=Timeline)
    #: The longest first.
    gaps: list[float] = field(default_factory=list)
    #: The same, without those between two steps of the same work.
    lone_gaps: list[float] = field(default_factory=list)
    #: By the keys of `kernels`: the seconds in which no other kernel ran in its timeline.
    alone: dict[str, float] = field(default_factory=dict)

    def with_names(self, change: Callable[[str], str]) -> "Trace":
        kernels = {key: (change(name), time) for key, (name, time) in self.kernels.items()}
        return replace(self, kernels=kernels)


def sum_up(files: Iterable[Events], demangle: Demangle) -> Trace:
    """Each process, or team of GPUs, adds its own time."""
    by_name: dict[str, NDArray[np.float64]] = defaultdict(lambda: np.zeros(3))
    parts, gaps, lone, copy_calls = np.zeros(4), list[float](), list[float](), 0
    for events in on_critical_path(files):
        is_kernel = events.kernel != COPY
        kernel, copy_calls = events.kernel[is_kernel], copy_calls + int((~is_kernel).sum())
        start, duration = events.start[is_kernel], events.duration[is_kernel]
        calls, seconds = np.bincount(kernel), np.bincount(kernel, duration)
        alone = _time_alone(kernel, start, duration)
        for each in np.flatnonzero(calls):
            by_name[events.names[each]] += calls[each], seconds[each], alone[each]
        if len(by_name) > MAX_KERNEL_NAMES:
            raise TraceError(f"it has more than the limit of {MAX_KERNEL_NAMES:,} kernels")
        busy, idle = _busy_and_gaps(events.start, events.duration)
        in_kernels, _ = _busy_and_gaps(start, duration)
        in_copies, _ = _busy_and_gaps(events.start[~is_kernel], events.duration[~is_kernel])
        exposed = max(busy - in_kernels, 0)
        parts += in_kernels, exposed, idle.sum(), max(in_copies - exposed, 0)
        gaps = _longest(gaps, idle)
        lone = _longest(lone, np.delete(idle, between_steps(events, idle)))
    trace = _by_key({name: each.tolist() for name, each in by_name.items()}, demangle)
    launches = sum(each.calls for _, each in trace.kernels.values())
    in_kernels, copies, all_gaps, hidden = parts.round(9).tolist()
    timeline = Timeline(in_kernels, copies, all_gaps, launches, copy_calls, hidden_copies=hidden)
    return replace(trace, timeline=timeline, gaps=gaps, lone_gaps=lone)


def _longest(earlier: list[float], gaps: Times) -> list[float]:
    return sorted([*earlier, *np.sort(gaps)[-LONGEST_GAPS:].tolist()], reverse=True)[:LONGEST_GAPS]


def _busy_and_gaps(start: Times, duration: Times) -> tuple[float, Times]:
    """Streams overlap, so the busy time is the union of the events and not their sum."""
    if not start.size:
        return 0.0, start
    order = start.argsort(kind="stable")
    start, reached = start[order], np.maximum.accumulate((start + duration)[order])
    gaps = np.maximum(start[1:] - reached[:-1], 0)
    return max(float(reached[-1] - start[0] - gaps.sum()), 0.0), gaps


def _time_alone(kernel: NDArray[np.int64], start: Times, duration: Times) -> NDArray[np.float64]:
    """For each kernel, how long it was the only one that ran."""
    moments = np.concatenate([start, start + duration])
    order = moments.argsort(kind="stable")
    steps = np.where(order < start.size, 1, -1)
    is_alone = steps.cumsum()[:-1] == 1
    # While only one runs, the sum of the running kernels' numbers is its number.
    running = (np.tile(kernel, 2)[order] * steps).cumsum()[:-1]
    lengths = np.diff(moments[order])[is_alone]
    return np.bincount(running[is_alone], lengths, kernel.max(initial=0) + 1).astype(float)


def _by_key(by_name: Mapping[str, Sequence[float]], demangle: Demangle) -> Trace:
    """A tracer leaves mangled what its own demangler cannot read."""
    plain = demangle(map(stable_name, by_name))
    trace = Trace()
    for printed, (calls, seconds, alone) in by_name.items():
        name = stable_name(plain.get(stable_name(printed), printed))
        name, earlier = trace.kernels.get(key := spelling_key(name), (name, KernelTime()))
        trace.kernels[key] = name, KernelTime(earlier.calls + int(calls), earlier.time + seconds)
        trace.alone[key] = trace.alone.get(key, 0.0) + alone
    return trace
