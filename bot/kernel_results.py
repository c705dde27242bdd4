"""What was learnt about GPU kernels: their resources, and how they changed.

A job hands these to the report stage, which holds them to the bounds in their annotations.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Literal, NamedTuple


class _Bounds:
    """pydantic unpacks this into constraints. `benchbot kernels` is spared their slow import."""

    __is_annotated_types_grouped_metadata__ = True

    def __init__(self, *, below: int | None = None, length: int | None = None) -> None:
        self._below, self._length = below, length

    def __iter__(self) -> Iterator[object]:
        from annotated_types import Interval, MaxLen

        if self._below is not None:
            yield from Interval(ge=0, lt=self._below)
        if self._length is not None:
            yield MaxLen(self._length)


#: A longer symbol is taken for damage, and a longer name stays mangled.
MAX_NAME = 32_768
#: For one kernel: its events, and the characters of its assembly's diff.
MAX_EVENTS, MAX_DIFF = 12, 40_000

Count = Annotated[int, _Bounds(below=2**63)]
Name = Annotated[str, _Bounds(length=MAX_NAME)]
OccupancyLimit = Literal["vgprs", "sgprs", "lds", "workgroup", "registers", "barriers"]
KernelStatus = Literal["worse", "changed", "new", "gone", "better"]
EventKind = Literal[
    "narrower-access",
    "wider-access",
    "fp64",
    "atomics",
    "barriers",
    "matrix",
    "calls",
    "division",
    "scalar-loads",
]


@dataclass(slots=True)
class Kernel:
    """One kernel, compiled for one target. The fields are those of `benchbot kernels --json`.

    A figure that the kernel's vendor lacks is None. Verdicts use only those that all vendors have.
    """

    name: Name
    symbol: Name
    #: With the features that the build asked for, as in `gfx90a:xnack-`.
    target: Name
    file: Name
    #: The code object's own count, which covers the AGPRs.
    vgprs: Count | None
    agprs: Count | None
    sgprs: Count | None
    vgpr_spills: Count | None
    sgpr_spills: Count | None
    #: Bytes a lane. NVIDIA calls it the stack.
    scratch: Count
    #: Bytes a workgroup. NVIDIA calls it shared memory.
    lds: Count
    #: Waves a SIMD, or warps a multiprocessor. None for an unknown target, 0 if none fits.
    occupancy: Count | None
    code_bytes: Count
    #: None where the kernel has all the waves that the chip can hold.
    limited_by: OccupancyLimit | None = None
    #: Set where the LDS that Triton asks for at launch leaves fewer waves than `occupancy`.
    launch_occupancy: Count | None = None
    #: What tells one of a Triton kernel's variants from the others.
    variant: Name | None = None
    #: A lane's registers, and its spills. On AMD they are set from `vgprs` and `vgpr_spills`.
    registers: Count = 0
    spills: Count = 0
    #: The stack grows at run time, so `scratch` is only a lower bound. None: not looked for.
    dynamic_stack: bool | None = False

    def __post_init__(self) -> None:
        if self.vgprs is not None:
            self.registers, self.spills = self.vgprs, self.vgpr_spills or 0

    @property
    def waves(self) -> int | None:
        """The occupancy, with all that is known of the launch."""
        return self.occupancy if self.launch_occupancy is None else self.launch_occupancy


@dataclass(slots=True)
class InstructionEvent:
    """A change in a kernel's instructions that its author would want to know of."""

    kind: EventKind
    #: For an access, its width in bytes. Otherwise, the number of such instructions.
    base: Count
    head: Count
    #: Where head has it, or where base had what head lacks. None without line tables.
    file: Name | None = None
    line: Count | None = None
    #: Which accesses changed, or that a barrier is now in a deeper loop.
    detail: Literal["load", "store", "both", "deeper"] | None = None
    #: The commit that has `file`, if it is one of the repository's own.
    commit: Annotated[str, _Bounds(length=64)] | None = None


class Spilling(NamedTuple):
    """The spills of a function that a kernel calls show only in its scratch."""

    spills: Count = 0
    scratch: Count = 0


class Losses(NamedTuple):
    """The gravest first. A gain is negative."""

    spills: int = 0
    #: The share that was lost.
    waves: float = 0.0
    dynamic_stack: bool = False
    scratch: int = 0


@dataclass(slots=True)
class KernelChange:
    """A kernel that differs between the sides, or that only one of them has."""

    base: Kernel | None
    head: Kernel | None
    #: The two differ in name, arguments, variant or chip, and are each other's nearest.
    inexact: bool = False
    #: For a kernel that only head has: those of the one that it could have replaced.
    #: None where there is no base to hold it against.
    replaced: Spilling | None = None
    #: None where the kernel was not disassembled on both sides.
    instructions: Annotated[list[InstructionEvent], _Bounds(length=MAX_EVENTS)] | None = None
    #: The start of its assembly's diff. Only the worst few have it.
    assembly: Annotated[str, _Bounds(length=MAX_DIFF)] | None = None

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
    def losses(self) -> Losses:
        base, head = self.base, self.head
        if not (base and head):
            if not (head and (before := self.replaced)):
                return Losses()
            spills, scratch = head.spills - before.spills, head.scratch - before.scratch
            return Losses(max(spills, 0), scratch=max(scratch, 0))
        waves = 0.0
        if base.waves is not None and head.waves is not None:
            waves = (base.waves - head.waves) / max(base.waves, 1)
        scratch = head.scratch - base.scratch
        stack = bool(head.dynamic_stack) - bool(base.dynamic_stack)
        # A lower bound shows no gain on head, and on base no loss to a fixed size.
        if (head.dynamic_stack and scratch < 0) or (stack < 0 < scratch):
            scratch = 0
        return Losses(head.spills - base.spills, waves, stack > 0, scratch)

    @property
    def status(self) -> KernelStatus:
        losses = self.losses
        if max(losses) > 0:
            return "worse"
        if not (self.base and self.head):
            return "new" if self.head else "gone"
        return "better" if min(losses) < 0 else "changed"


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
    #: Some kernels could not be read or judged, so a change may have been missed.
    partial: bool = False
