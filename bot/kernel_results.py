"""What was learnt about GPU kernels: their resources, and how they changed.

A job hands these to the report stage, which holds them to the bounds in their annotations.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated, Literal

from annotated_types import Interval, MaxLen

#: A longer symbol is taken for damage, and a longer name stays mangled.
MAX_NAME = 32_768

Count = Annotated[int, Interval(ge=0, lt=2**63)]
Name = Annotated[str, MaxLen(MAX_NAME)]
OccupancyLimit = Literal["vgprs", "sgprs", "lds", "workgroup"]
KernelStatus = Literal["worse", "changed", "new", "gone", "better"]


@dataclass(slots=True)
class Kernel:
    """One kernel, compiled for one target. The fields are those of `benchbot kernels --json`."""

    name: Name
    symbol: Name
    #: With the features that the build asked for, as in `gfx90a:xnack-`.
    target: Name
    file: Name
    #: The code object's own count, which covers the AGPRs.
    vgprs: Count
    agprs: Count
    sgprs: Count
    vgpr_spills: Count
    sgpr_spills: Count
    #: Bytes a lane.
    scratch: Count
    #: Bytes a workgroup.
    lds: Count
    #: Waves a SIMD, as the compiler counts them. None for a target that is not known.
    occupancy: Count | None
    code_bytes: Count
    #: None where the kernel has all the waves that the chip can hold.
    limited_by: OccupancyLimit | None = None
    #: Set where the LDS that Triton asks for at launch leaves fewer waves than `occupancy`.
    launch_occupancy: Count | None = None
    #: What tells one of a Triton kernel's variants from the others.
    variant: Name | None = None

    @property
    def waves(self) -> int | None:
        """The occupancy, with all that is known of the launch."""
        return self.launch_occupancy or self.occupancy


@dataclass(slots=True)
class KernelChange:
    """A kernel that differs between the sides, or that only one of them has."""

    base: Kernel | None
    head: Kernel | None

    def __post_init__(self) -> None:
        if not (self.base or self.head):
            raise ValueError("a kernel is on at least one side")

    @property
    def kernel(self) -> Kernel:
        """Head's, if there is one."""
        kernel = self.head or self.base
        assert kernel
        return kernel

    @property
    def losses(self) -> tuple[int, float, int]:
        """More VGPR spills, the share of waves lost, and more scratch. A gain is negative."""
        base, head = self.base, self.head
        if not (base and head):
            return 0, 0.0, 0
        waves = 1 - head.waves / base.waves if head.waves and base.waves else 0.0
        return head.vgpr_spills - base.vgpr_spills, waves, head.scratch - base.scratch

    @property
    def status(self) -> KernelStatus:
        if not (self.base and self.head):
            return "new" if self.head else "gone"
        if max(self.losses) > 0:
            return "worse"
        return "better" if min(self.losses) < 0 else "changed"


@dataclass(slots=True)
class KernelDiff:
    """Two builds' kernels, compared."""

    #: How many kernels have the same instructions and resources on both sides.
    same: Count = 0
    #: The worst first.
    changes: list[KernelChange] = field(default_factory=list)
    #: How many more changes there were than a report has room for.
    left_out: dict[KernelStatus, Count] = field(default_factory=dict)

    @property
    def counts(self) -> Counter[KernelStatus]:
        return Counter(each.status for each in self.changes) + Counter(self.left_out)


@dataclass(slots=True)
class SuiteKernels:
    """What changed in the kernels that one suite left on one runner."""

    runner: Name
    suite: Name
    diff: KernelDiff = field(default_factory=KernelDiff)
    #: Why the kernels could not be compared. Plain, foreign text.
    problem: Name | None = None
    #: Some files were damaged, so a change may have been missed.
    partial: bool = False
