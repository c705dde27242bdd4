"""Samples of a host's stacks, and the patterns that find timing loops, waits and start-up."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from bot.traces.limits import MAX_DEPTH, MAX_STACKS, TraceError

FrameTest = Callable[["Frame"], bool]


def _any_of(*patterns: str) -> FrameTest:
    """Each pattern is for `name file`."""
    search = re.compile("|".join(patterns)).search
    return lambda frame: bool(search(f"{frame.name} {frame.file}"))


#: A harness calls what it times from one of these.
is_timing_loop = _any_of(
    r"\brunner pytest_benchmark/fixture\.py$",
    r"^inner <timeit-src>$",
    r"^do_bench\w* (\S*/)?triton/testing\.py$",
    r"^benchmark::internal::(BenchmarkInstance|FunctionBenchmark)::Run\(",
    r"^\[libbenchmark\.so",  # a distribution's copy has no names for its own functions
    r"Catch::Benchmark::Detail::BenchmarkFunction::model<",
)
#: The first calls may compile or load something, and are not timed.
is_warm_up = _any_of(r"\b_calibrate_timer pytest_benchmark/fixture\.py$")
#: These return when the GPU is done. Most of them spin until then, and so look like work.
waits_for_gpu = _any_of(
    r"^(hip|cuda|cu|ze)\w*Synchronize\w*\b",
    r"^(hip|cuda|cu)(Memcpy(DtoH|WithStream)?(_v2)?|(Event|Stream)Query)\b",
    r"^(hsa_signal_wait|hsa_amd_signal_wait|hsaKmtWaitOn|clFinish|clWaitForEvents|ur\w+Finish)",
    r"^(rocr::\S*::Wait\w*|amd::\S*::(awaitCompletion|finish)|sycl::\S*::wait\w*)\(",
    r"^(\w+\.)*(synchronize|block_until_ready) ",
    # A harness's own, such as `wait_for_gpu` and `deviceSync`.
    r"^(\w+(\.|::))*_*(?i:(busy_?|spin_?)?(wait|sync(hronize)?|spin|poll)_?(for_?|on_?|until_?)?"
    r"(gpu|device)(_?(idle|done))?|(gpu|device)_?(wait|sync(hronize)?))[ (]",
    r"^\[waiting for the GPU\] ",
)
#: These wait for another thread or process, whose own samples show the work.
waits_for_others = _any_of(
    r" (threading|queue|selectors|subprocess|socket|ssl)\.py$",
    r" (multiprocessing/(connection|popen_\w+|synchronize)|concurrent/futures/\w+)\.py$",
    r" (zmq/sugar/\w+|uvloop/__init__|asyncio/runners)\.py$",
    r"^(gomp_\w*(wait|barrier)\w*|__kmp_\w*(wait|barrier)\w*|sched_yield|__sched_yield) ",
    # A distribution's or a wheel's OpenMP has no names for the functions in which it spins.
    r"^\[lib(gomp|omp|iomp5)[.-]",
    # A write to a socket wakes the reader, which may then take the writer's CPU.
    r" (asyncio/selector_events|socketserver|http/client)\.py$",
)
is_start_up = _any_of(r" <frozen (importlib|site)", r"^_dl_(start|init|open)\w* ")


@dataclass(frozen=True, slots=True)
class Frame:
    name: str
    #: From the checkout, for the project's own code. Without a source, the binary's name.
    file: str
    line: int = 0
    #: It is the project's own code.
    own: bool = False

    @property
    def function(self) -> tuple[str, str]:
        """The same on both sides, though lines move."""
        return self.name, self.file


#: It stands for all waits for the GPU.
WAITING = Frame("[waiting for the GPU]", "")


@dataclass(frozen=True)
class Gil:
    """What Python's threads did with the lock that lets one of them run at a time."""

    #: Only the thread that held it.
    samples: "Samples"
    #: The share of the time in which it was held.
    held: float
    #: How many threads were at work on average, with those that waited for it.
    threads: float


@dataclass(frozen=True)
class Samples:
    frames: list[Frame]
    #: Places in `frames`, the outermost first, and how often that stack was seen.
    stacks: list[tuple[list[int], int]]
    #: The seconds that one sample stands for.
    period: float
    #: The share of a timing loop's time in which the sampler saw it. perf sees no waiting.
    seen: float = 1.0
    #: How many samples equal one independent sample. It is above 1 if they came in bursts.
    burst: float = 1.0
    #: The functions that had begun before the sampler did, and ran only that once.
    cut_short: frozenset[tuple[str, str]] = frozenset()
    #: The functions in which a thread only slept or waited, while others worked.
    idle: frozenset[tuple[str, str]] = frozenset()
    #: Only for a Python with several threads.
    gil: Gil | None = None

    @classmethod
    def of(cls, stacks: Iterable[tuple[Sequence[Frame], int]], period: float) -> "Samples":
        """Raises TraceError."""
        places: dict[Frame, int] = {}
        counts = Counter[tuple[int, ...]]()
        for frames, count in stacks:
            if len(frames) > MAX_DEPTH:
                frames = [*frames[: MAX_DEPTH // 2], *frames[-MAX_DEPTH // 2 :]]
            counts[tuple(places.setdefault(each, len(places)) for each in frames)] += count
            check_stack_count(len(counts))
        return cls(list(places), [(list(key), n) for key, n in counts.items() if key], period)

    def __iter__(self) -> Iterator[tuple[list[Frame], int]]:
        return (([self.frames[each] for each in stack], count) for stack, count in self.stacks)

    def seconds_in(self, function: tuple[str, str]) -> float:
        inside = (n for stack, n in self if any(each.function == function for each in stack))
        return sum(inside) * self.period

    def without(self, function: tuple[str, str]) -> "Samples":
        places = {place for place, each in enumerate(self.frames) if each.function == function}
        stacks = [each for each in self.stacks if places.isdisjoint(each[0])]
        gil = self.gil and replace(self.gil, samples=self.gil.samples.without(function))
        return replace(self, stacks=stacks, gil=gil)

    def without_own_lines(self, functions: frozenset[tuple[str, str]]) -> "Samples":
        """What these functions call is kept."""
        places = {place for place, each in enumerate(self.frames) if each.function in functions}
        return replace(self, stacks=[each for each in self.stacks if each[0][-1] not in places])

    def with_text(self, change: Callable[[str], str]) -> "Samples":
        frames = [replace(f, name=change(f.name), file=change(f.file)) for f in self.frames]
        return replace(self, frames=frames)

    def folded(self) -> Iterator[str]:
        """The lines that flamegraph.pl, inferno and speedscope read."""
        where = (f"{f.file}:{f.line}" if f.line else f.file for f in self.frames)
        labels = [
            re.sub(r"[;\s]+", " ", f"{frame.name} ({place})" if place else frame.name)
            for frame, place in zip(self.frames, where, strict=True)
        ]
        for stack, count in self.stacks:
            yield f"{';'.join(labels[each] for each in stack)} {count}\n"


def check_stack_count(count: int) -> None:
    if count > MAX_STACKS:
        raise TraceError(f"it has more than the limit of {MAX_STACKS:,} different stacks")
