"""What was learnt from the launches that explain a regression.

A job hands these to the report stage, which holds them to the bounds in their annotations.
"""

from dataclasses import dataclass, field
from typing import Annotated

from annotated_types import Interval

from bot.kernel_results import Count, Name

Seconds = Annotated[float, Interval(ge=0, le=1e15)]
#: The seconds that head lost. A gain is negative.
Lost = Annotated[float, Interval(ge=-1e15, le=1e15)]
Ratio = Annotated[float, Interval(ge=0, le=1e15)]


@dataclass(frozen=True, slots=True)
class KernelTime:
    """All dispatches of a kernel in one launch."""

    calls: Count = 0
    time: Seconds = 0.0


@dataclass(slots=True)
class TracedKernel:
    name: Name
    base: KernelTime
    head: KernelTime
    lost: Lost
    #: It is among the kernels that were read, so any change of its code is known.
    compared: bool = False


@dataclass(frozen=True, slots=True)
class Timeline:
    """A side's time from its first work on a GPU to its last. Work that overlaps counts once."""

    kernels: Seconds = 0.0
    #: While no kernel ran.
    copies: Seconds = 0.0
    idle: Seconds = 0.0
    launches: Count = 0
    copy_calls: Count = 0
    #: A few long gaps, such as a model's loading, which are not in `idle`.
    paused: Seconds = 0.0
    #: The time in which copies ran beside a kernel, which is not in `copies`.
    hidden_copies: Seconds = 0.0

    @property
    def span(self) -> float:
        return self.kernels + self.copies + self.idle


@dataclass(frozen=True, slots=True)
class Timelines:
    base: Timeline
    head: Timeline
    #: How much of base's work head did. It is 1 unless the harness chose the number of calls.
    scale: Ratio = 1.0


@dataclass(frozen=True, slots=True)
class HostFunction:
    """Its times cover what it calls, and head's is for as much work as base did."""

    name: Name
    #: Its source, or else the binary that holds it. `line` is 0 where it is not known.
    file: Name
    line: Count
    base: Seconds
    head: Seconds
    lost: Lost

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True, slots=True)
class HostCause:
    """The deepest function that holds most of the loss; one of the project's, if any does."""

    function: HostFunction
    #: Its share of the loss. None where the samples show only a part of the measured slowdown.
    share: Ratio | None
    #: A library's function below it, which holds most of the loss too.
    callee: HostFunction | None = None
    #: Where it is newly called or has several callers, the one whose calls hold most of the loss.
    caller: HostFunction | None = None
    #: It is the project's own code.
    own: bool = False
    #: It only waits for the GPU, so the host is not the cause.
    waits: bool = False


@dataclass(slots=True)
class HostProfile:
    profiler: Name
    #: The most time lost first.
    functions: list[HostFunction]
    cause: HostCause | None = None
    #: The one case that was sampled, where others regressed too.
    case: Name = ""


@dataclass(slots=True)
class Profile:
    """What explains a benchmark that regressed: a trace of its GPU, and samples of its host."""

    runner: Name
    suite: Name
    benchmark: Name
    variant: Name = ""
    #: The most time lost first.
    kernels: list[TracedKernel] = field(default_factory=list)
    #: The time lost by the kernels that lost any, even by those left out of `kernels`.
    lost: Seconds = 0.0
    #: How much slower the traced cases were in the rounds, as a share. None without rounds.
    slowdown: Ratio | None = None
    #: The harness chose the number of calls, as one does that runs for a fixed time.
    per_call: bool = False
    timelines: Timelines | None = None
    #: The kernel that took the most time on base alone, and the one on head alone.
    swapped: tuple[Name, Name] | None = None
    host: HostProfile | None = None
    #: Why there is no trace, and why no profile of the host. Plain, foreign text.
    problem: Name | None = None
    host_problem: Name | None = None

    @property
    def label(self) -> str:
        return f"{self.benchmark} [{self.variant}]" if self.variant else self.benchmark

    @property
    def has_figures(self) -> bool:
        return bool(self.timelines or self.host)

    @property
    def problems(self) -> dict[str, str]:
        """What is missing, and why."""
        both = {"trace": self.problem, "host profile": self.host_problem}
        return {what: why for what, why in both.items() if why}
