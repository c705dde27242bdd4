"""Comparing a kernel's occupancy when only one side has `__launch_bounds__`.

Without them, occupancy is for a guessed workgroup size. The other side's size is the better guess.
"""

from dataclasses import replace

from bot.kernel_results import Kernel
from bot.kernels.compiled import Compiled
from bot.kernels.names import signature
from bot.kernels.targets import occupancy

#: What clang writes for an AMD kernel without launch bounds. NVIDIA's compilers write nothing.
_AMD_DEFAULT = 1024


def at_same_size(base: Compiled, head: Compiled) -> tuple[Compiled, Compiled]:
    """The side without launch bounds gets its occupancy at the other side's workgroup size."""
    old, new = base.footprint.workgroup_size, head.footprint.workgroup_size
    if old == new or base.options is not None:  # Triton always states its size
        return base, head
    unstated = _AMD_DEFAULT if _may_be_amd_default(base.kernel, head.kernel) else 0
    return (
        _at_size(base, new) if old == unstated else base,
        _at_size(head, old) if new == unstated else head,
    )


def _may_be_amd_default(base: Kernel, head: Kernel) -> bool:
    """It looks like a stated 1024. Other LDS or template arguments suggest a real resize."""
    same_function = signature(base.name).function == signature(head.name).function
    return base.vgprs is not None and base.lds == head.lds and same_function


def _at_size(compiled: Compiled, size: int) -> Compiled:
    footprint = compiled.footprint._replace(workgroup_size=size)
    waves, limit = occupancy(footprint)
    kernel = replace(compiled.kernel, occupancy=waves, limited_by=limit)
    return replace(compiled, kernel=kernel, footprint=footprint)
