"""A kernel as one file holds it."""

from dataclasses import dataclass
from typing import NamedTuple

from bot.kernel_results import Kernel, OccupancyLimit

#: How many waves fit, and the resource that limits them. None for an unknown chip.
Occupancy = tuple[int | None, OccupancyLimit | None]


class Footprint(NamedTuple):
    """The resources that a kernel uses. Each vendor's occupancy rule reads the ones it needs."""

    chip: str
    registers: int
    lds: int
    lanes: int
    #: The largest that the kernel allows, or 0 if it does not say.
    workgroup_size: int
    sgprs: int = 0
    #: On RDNA, a workgroup may spread over two compute units.
    spans_two_units: bool = False
    #: The named barriers of a workgroup.
    barriers: int = 0


@dataclass(slots=True)
class Compiled:
    """A kernel, plus what is needed to match it in another build and to reread its code."""

    kernel: Kernel
    fingerprint: bytes
    footprint: Footprint
    #: Where the code object or bundle that holds it starts in the file.
    offset: int = 0
    #: For a Triton variant: the options that it was compiled with, its tiles, its arguments'
    #: types, and the operations and constants in its body.
    options: str | None = None
    tiles: str = ""
    arguments: str = ""
    body: str = ""

    @property
    def figures(self) -> tuple[int | None, ...]:
        k = self.kernel
        registers = k.registers, k.agprs, k.sgprs, k.spills, k.sgpr_spills
        memory = k.scratch, k.dynamic_stack, k.lds
        return *registers, *memory, k.occupancy, k.launch_occupancy, k.code_bytes

    @property
    def content(self) -> tuple[bytes, tuple[int | None, ...]]:
        """Equal for two copies of one kernel."""
        return self.fingerprint, self.figures
