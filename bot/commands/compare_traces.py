"""Traces that the user already has, as rows and as an explanation."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from bot.demangle import demangle
from bot.errors import InputError
from bot.formats.rocprof_workload import TIME_FILES
from bot.results import Count, Reading, Row, Run
from bot.trace_results import Profile
from bot.traces import rocprof, torch_json
from bot.traces.files import events_in, find_traces
from bot.traces.limits import TraceError
from bot.traces.split import compare_traces, repeats_same_work, timeline_beside

if TYPE_CHECKING:
    from bot.traces.trace import Trace

#: A folder with one of these is read as a workload of rocprof-compute.
_WORKLOAD = *TIME_FILES, "roofline.csv"


@dataclass(frozen=True)
class Given:
    trace: "Trace"
    #: Its rows come from its timeline. rocprofv3's database and CSV have a row for each kernel.
    is_timeline: bool


def read_given(path: Path, *, has_format: bool = False) -> Given | None:
    """A trace, or a folder with one for each process. None for anything else.

    `has_format`: the user has said how to read its rows.
    """
    is_timeline = False
    try:
        # A workload directory has the same kernels once for each pass over the counters.
        files = {} if any(path.glob("**/sysinfo.csv")) else find_traces(path)
        if not files:
            return None
        from bot.traces.trace import sum_up  # it loads NumPy, which result files do not need

        has_rows = not path.is_dir() or any(any(path.glob(each)) for each in _WORKLOAD)
        is_timeline = not (has_format or (has_rows and set(files.values()) <= {rocprof}))
        trace = sum_up(events_in(files), demangle)
    except (TraceError, OSError) as error:
        if not is_timeline:
            return None  # the reader of result files has a better message, or can read a part
        cause = str(error).removeprefix(f"{path.name}: ")
        raise InputError(f"{path}: {cause}") from None
    if not trace.kernels and is_timeline:
        by_torch = torch_json in files.values()
        cure = "profile with ProfilerActivity.CUDA" if by_torch else "pass --kernel-trace"
        raise InputError(f"{path}: it holds no kernel; {cure}")
    return Given(trace, is_timeline) if trace.kernels else None


def timeline_run(trace: "Trace", reference: "Trace") -> Run:
    """Copies and idle time get no row, since a small one of them doubles by chance."""
    timeline = timeline_beside(trace, reference)
    # Fewer steps could hide a slowdown. Any other change of the launches is a change of the code.
    launches = timeline.launches
    is_work = launches <= reference.timeline.launches and repeats_same_work(reference, trace)
    # So could a loop that runs for a fixed time, whose totals stay as they were.
    is_work = is_work or trace is reference or _compared(reference, trace).per_call
    work = {"launches": Count(launches, launches, exact=False)} if is_work else None
    rows = [
        Row("GPU timeline", "time", "s", "lower", timeline.span, work=work),
        Row("GPU kernels", "time", "s", "lower", timeline.kernels, work=work),
    ]
    return Run.of(Reading("torch-trace", rows))


def explanation(given: Sequence[Given | None]) -> list[Profile]:
    """Compare the last file with the first, if both are traces."""
    first, last = given[0], given[-1]
    return [_compared(first.trace, last.trace)] if first and last else []


def _compared(base: "Trace", head: "Trace") -> Profile:
    return compare_traces(Profile("", "", ""), base, head)
