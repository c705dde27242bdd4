"""Putting both sides' occupancy on one footing: the same chip, and the same workgroup size."""

from dataclasses import replace

from bot.kernel_results import Kernel
from bot.kernels.compiled import Compiled, Footprint
from bot.kernels.names import signature
from bot.kernels.targets import occupancy, runs_on
from bot.kernels.triton import set_launch_occupancy

#: What clang writes for an AMD kernel without launch bounds. NVIDIA's compilers write nothing.
_AMD_DEFAULT = 1024


def on_same_chip(base: Compiled, head: Compiled) -> tuple[Compiled, Compiled]:
    """Code for `sm_80` that is compared with code for `sm_86` gets its occupancy on `sm_86`."""
    old, new = base.footprint.chip, head.footprint.chip
    if old != new and runs_on(old, new):
        return _with(base, base.footprint._replace(chip=new)), head
    if old != new and runs_on(new, old):
        return base, _with(head, head.footprint._replace(chip=old))
    return base, head


def at_same_size(base: Compiled, head: Compiled) -> tuple[Compiled, Compiled]:
    """The side without launch bounds gets its occupancy at the other side's workgroup size.

    Its own is for a guessed size, and the other side's is the better guess.
    """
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
    return _with(compiled, compiled.footprint._replace(workgroup_size=size))


def _with(compiled: Compiled, footprint: Footprint) -> Compiled:
    waves, limit = occupancy(footprint)
    kernel = replace(compiled.kernel, occupancy=waves, limited_by=limit, launch_occupancy=None)
    if compiled.options is not None:
        set_launch_occupancy(kernel, footprint)
    return replace(compiled, kernel=kernel, footprint=footprint)
