"""rocprofv3's kernel traces, and in which kernels head lost time."""

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from bot.kernel_results import MAX_NAME
from bot.kernels.limits import MAX_KERNELS, DamageError
from bot.kernels.names import spelling_key, stable_name
from bot.trace_results import KernelTime, Profile, TracedKernel

_COLUMNS = "kernel_name", "start_timestamp", "end_timestamp"
#: A dispatch that seems to take longer has a damaged timestamp.
_MAX_NANOSECONDS = 86_400 * 10**9
_MAX_LINE = 1 << 17
_PROGRESS_EVERY = 10_000

#: By `spelling_key`: a kernel's name and time.
Trace = dict[str, tuple[str, KernelTime]]


def read_trace(folder: Path, on_progress: Callable[[], None] = lambda: None) -> Trace:
    """All processes that rocprofv3 traced into `folder`. Raises DamageError and OSError.

    A trace has a line for each dispatch and can take gigabytes, so it is never held whole.
    """
    calls, nanoseconds = Counter[str](), Counter[str]()
    for path in sorted(filter(Path.is_file, folder.rglob("*kernel_trace.csv"))):
        for number, (name, duration) in enumerate(_dispatches(path)):
            calls[name] += 1
            nanoseconds[name] += duration
            if not number % _PROGRESS_EVERY:
                on_progress()
                if len(calls) > MAX_KERNELS:
                    raise DamageError(f"it has more than {MAX_KERNELS:,} kernels")
    trace: Trace = {}
    for printed, count in calls.items():
        key = spelling_key(printed)
        name, earlier = trace.get(key, (stable_name(printed), KernelTime()))
        seconds = nanoseconds[printed] / 1e9
        trace[key] = name, KernelTime(earlier.calls + count, earlier.time + seconds)
    return trace


def _dispatches(path: Path) -> Iterator[tuple[str, int]]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        lines = csv.reader(iter(lambda: file.readline(_MAX_LINE), ""))
        try:
            header = [each.lower() for each in next(lines, _COLUMNS)]
            name, start, end = map(header.index, _COLUMNS)
            for cells in filter(None, lines):
                duration = int(cells[end]) - int(cells[start])
                if len(cells) != len(header) or not 0 <= duration <= _MAX_NANOSECONDS:
                    raise ValueError
                yield cells[name][:MAX_NAME], duration
        except (csv.Error, ValueError, IndexError):
            raise DamageError(f"line {lines.line_num} of {path.name} cannot be read") from None


def compare_traces(profile: Profile, base: Trace, head: Trace) -> Profile:
    """`profile`, with the kernels of both traces."""
    absent = "", KernelTime()
    kernels = [
        TracedKernel(name, base.get(key, absent)[1], head.get(key, absent)[1], lost=0.0)
        for key, (name, _) in (base | head).items()
    ]
    base_time = _total(each.base for each in kernels)
    # A harness that runs each case for a fixed time calls a slower kernel less often.
    fewer = (each.base for each in kernels if 0 < each.head.calls < each.base.calls)
    per_call = _total(fewer) > base_time / 2
    # A kernel that was retiled has a new name. It lost only what it takes beyond the old one.
    new = _total(each.head for each in kernels if not each.base.calls)
    gone = _total(each.base for each in kernels if not each.head.calls)
    for each in kernels:
        if not each.base.calls:
            each.lost = each.head.time * _excess(new, gone)
        elif not each.head.calls:
            each.lost = 0.0 - each.base.time * _excess(gone, new)
        else:
            share = min(each.head.calls / each.base.calls, 1) if per_call else 1
            each.lost = round(each.head.time - each.base.time * share, 9)
    kernels.sort(key=lambda each: (-each.lost, -each.head.time, each.name))
    lost = sum(max(each.lost, 0.0) for each in kernels)
    return replace(profile, kernels=kernels, base_time=base_time, lost=lost, per_call=per_call)


def _total(times: Iterable[KernelTime]) -> float:
    return sum(each.time for each in times)


def _excess(ours: float, theirs: float) -> float:
    """The share of `ours` that is beyond `theirs`."""
    return 1 - theirs / ours if ours > theirs else 0.0
