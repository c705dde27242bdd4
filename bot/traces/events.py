"""What one file of any tracer holds: the GPU's kernels and copies, each with its time."""

from array import array
from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from bot.kernel_results import MAX_NAME
from bot.traces.limits import MAX_EVENT_SECONDS, MAX_EVENTS, MAX_KERNEL_NAMES, TraceError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

#: A kernel's name or None for a copy, the GPU, and the start and duration in the tracer's unit.
Event = tuple[str | None, Hashable, float, float]
Progress = Callable[[], None]

COPY = -1
#: A gap of this many seconds between two events may be a pause, and no part of the timed work.
LONG_GAP = 0.05
#: HIP copies and fills device memory with kernels of its own.
_COPY_KERNELS = "__amd_rocclr_copy", "__amd_rocclr_fill"
_PROGRESS_EVERY = 50_000


class Events(NamedTuple):
    names: list[str]
    #: For each event: its place in `names` or COPY, its GPU, and its times in seconds.
    kernel: "NDArray[np.int64]"
    gpu: "NDArray[np.int64]"
    start: "NDArray[np.float64]"
    duration: "NDArray[np.float64]"
    #: The process's rank in its job, if the file tells it.
    rank: int | None = None


def collect(events: Iterable[Event], unit: float, on_progress: Progress) -> Events:
    """`unit` is in seconds. Raises TraceError."""
    import numpy as np  # slow to load, and not needed to tell whether a file is a trace

    names: list[str] = []
    known: dict[str | None, int] = {None: COPY}
    lanes: dict[Hashable, int] = {}
    kernels, gpus, starts, durations = array("q"), array("q"), array("d"), array("d")
    origin = None
    for count, (name, gpu, start, duration) in enumerate(events):
        if name not in known:
            assert name is not None
            known[name] = COPY if name.startswith(_COPY_KERNELS) else len(names)
            names += [] if known[name] == COPY else [name[:MAX_NAME]]
        # Count from the first event, since a float cannot hold nanoseconds since boot exactly.
        origin = start if origin is None else origin
        kernels.append(known[name])
        gpus.append(lanes.setdefault(gpu, len(lanes)))
        starts.append(start - origin)
        durations.append(duration)
        if not count % _PROGRESS_EVERY:
            on_progress()
            _check_counts(count, len(names), len(lanes))
    _check_counts(len(kernels), len(names), len(lanes))
    start_seconds, seconds = np.asarray(starts) * unit, np.asarray(durations) * unit
    sound = (seconds >= 0) & (seconds <= MAX_EVENT_SECONDS) & (abs(start_seconds) < 1e10)
    if not sound.all():
        raise TraceError("an event has an impossible time")
    return Events(names, np.asarray(kernels), np.asarray(gpus), start_seconds, seconds)


def _check_counts(events: int, names: int, gpus: int) -> None:
    for what, count, limit in (
        ("events", events, MAX_EVENTS),
        ("different kernels", names, MAX_KERNEL_NAMES),
        ("GPUs", gpus, 1024),
    ):
        if count > limit:
            raise TraceError(f"it has more than the limit of {limit:,} {what}")
