"""A kernel as one file holds it."""

from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from bot.kernel_results import Kernel, OccupancyLimit

#: How many waves fit, and the resource that limits them. None for an unknown chip.
Occupancy = tuple[int | None, OccupancyLimit | None]

_FIGURES = attrgetter(
    *("registers", "agprs", "sgprs", "spills", "sgpr_spills"),
    *("scratch", "dynamic_stack", "lds"),
    *("occupancy", "launch_occupancy", "code_bytes"),
)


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
    #: Empty if the kernel was read only to be listed.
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
        return _FIGURES(self.kernel)

    @property
    def content(self) -> tuple[bytes, tuple[int | None, ...]]:
        """Equal for two copies of one kernel."""
        return self.fingerprint, self.figures
