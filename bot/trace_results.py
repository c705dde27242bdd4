"""What was learnt from the launches that explain a regression.

A job hands these to the report stage, which holds them to the bounds in their annotations.
"""

from dataclasses import dataclass, field
from typing import Annotated

from annotated_types import Interval

from bot.kernel_results import Count, Name

Seconds = Annotated[float, Interval(ge=0, le=1e15)]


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
    #: The seconds that head lost in it. A gain is negative.
    lost: Annotated[float, Interval(ge=-1e15, le=1e15)]
    #: It is among the kernels that were read, so any change of its code is known.
    compared: bool = False


@dataclass(slots=True)
class Profile:
    """One traced launch of each side, for a benchmark that regressed."""

    runner: Name
    suite: Name
    benchmark: Name
    variant: Name = ""
    #: The most time lost first.
    kernels: list[TracedKernel] = field(default_factory=list)
    #: Of all kernels, even those left out: base's time, and the time lost by those that lost any.
    base_time: Seconds = 0.0
    lost: Seconds = 0.0
    #: How much slower the traced cases were in the rounds, as a share.
    slowdown: Annotated[float, Interval(ge=0)] = 0.0
    #: Head made fewer calls, as under a harness that runs for a fixed time. Calls are compared.
    per_call: bool = False
    #: Why there is no trace. Plain, foreign text.
    problem: Name | None = None

    @property
    def label(self) -> str:
        return f"{self.benchmark} [{self.variant}]" if self.variant else self.benchmark
