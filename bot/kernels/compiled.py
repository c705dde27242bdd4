"""A kernel as one file holds it."""

from dataclasses import dataclass

from bot.kernel_results import Kernel
from bot.kernels.targets import Footprint


@dataclass(slots=True)
class Compiled:
    """With what is needed to find its like in another build, and to find its code again."""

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
