"""Targets by name, and how many waves of a kernel fit on one of their SIMDs."""

import re
from functools import lru_cache
from typing import NamedTuple

from bot.kernel_results import OccupancyLimit
from bot.kernels.compiled import Footprint, Occupancy

_TARGET = re.compile(r"gfx(?:[\d-]{1,5}-generic|[\da-f]{3,4})(?::\w{1,16}[+-]){0,4}$", re.ASCII)
_KIB = 1024


class _Simd(NamedTuple):
    #: VGPRs per lane, and their allocation unit. On RDNA, for waves of 32 lanes.
    vgprs: int
    vgpr_step: int
    most_waves: int
    #: Of one compute unit.
    lds: int = 64 * _KIB
    #: The SIMDs of a compute unit, where two units do not work as a pair.
    unpaired: int | None = None


_CHIPS = {
    _Simd(256, 4, 10, unpaired=4): (
        "gfx803 gfx900 gfx902 gfx904 gfx906 gfx908 gfx909 gfx90c gfx9-generic"
    ),
    _Simd(512, 8, 8, unpaired=4): "gfx90a gfx940 gfx941 gfx942 gfx9-4-generic",
    _Simd(512, 8, 8, lds=160 * _KIB, unpaired=4): "gfx950",
    _Simd(1024, 8, 20): "gfx1010 gfx1011 gfx1012 gfx1013 gfx10-1-generic",
    _Simd(1024, 16, 16): (
        "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 gfx10-3-generic "
        "gfx1102 gfx1103 gfx1150 gfx1152 gfx1153 gfx11-generic"
    ),
    _Simd(1536, 24, 16): "gfx1100 gfx1101 gfx1151 gfx1200 gfx1201 gfx12-generic",
    _Simd(1024, 16, 16, lds=320 * _KIB, unpaired=4): "gfx1250 gfx1251",
}
_SIMDS = {chip: simd for simd, chips in _CHIPS.items() for chip in chips.split()}
KNOWN_CHIPS = tuple(_SIMDS)
_NOT_SERVED = {
    "gfx9-generic": ("gfx908", "gfx90a", "gfx94", "gfx95"),
    "gfx12-generic": ("gfx125",),
}

#: The low byte of e_flags, for code objects of version 3, whose metadata names no target.
_CHIPS_BY_FLAG = {
    0x2A: "gfx803",
    0x2C: "gfx900",
    0x2D: "gfx902",
    0x2E: "gfx904",
    0x2F: "gfx906",
    0x30: "gfx908",
    0x31: "gfx909",
    0x32: "gfx90c",
    0x33: "gfx1010",
    0x34: "gfx1011",
    0x35: "gfx1012",
    0x36: "gfx1030",
    0x37: "gfx1031",
    0x38: "gfx1032",
    0x3F: "gfx90a",
}


def target_in(triple: str) -> str | None:
    """`gfx90a:xnack-` from `amdgcn-amd-amdhsa--gfx90a:xnack-`."""
    found = _TARGET.search(triple)
    return found[0] if found else None


def target_of_flags(flags: int) -> str:
    return _CHIPS_BY_FLAG.get(flags & 0xFF, f"unknown-{flags & 0xFF:#x}")


def chip_of(target: str) -> str:
    return target.partition(":")[0]


def generation(target: str) -> int:
    """9 for gfx942 and gfx9-4-generic, 11 for gfx1100, and 0 if the name does not say."""
    found = re.match(r"gfx(\d+)(?:-|\w\w\b)", target)
    return int(found[1]) if found else 0


def runs_on(target: str, chip: str) -> bool:
    """A generic target serves the chips whose names start as its own does, with a few left out."""
    own = chip_of(target)
    if chip.endswith("-generic") or not own.endswith("-generic"):
        return own == chip
    family = own.removesuffix("-generic").replace("-", "")
    return chip.startswith(family) and not chip.startswith(_NOT_SERVED.get(own, ()))


def vgpr_granule(target: str, lanes: int) -> int:
    """The step in which a kernel's descriptor counts VGPRs."""
    if target.startswith("gfx125"):
        return 16
    return 8 if lanes == 32 or target.startswith(("gfx90a", "gfx94", "gfx95", "gfx9-4")) else 4


@lru_cache(maxsize=4096)
def occupancy(kernel: Footprint) -> Occupancy:
    """Waves a SIMD by the compiler's rule, and the resource that limits them."""
    simd = _SIMDS.get(kernel.chip)
    if not simd:
        return None, None
    if kernel.lds > simd.lds:
        return 0, "lds"  # the launch is refused
    rdna = generation(kernel.chip) >= 10
    width = 2 if rdna and kernel.lanes == 64 else 1
    step = simd.vgpr_step // width
    units = 2 if kernel.spans_two_units and not simd.unpaired else 1
    simds = simd.unpaired or 2 * units
    group_waves = _divide_up(kernel.workgroup_size, kernel.lanes)
    groups = simd.most_waves * simds // group_waves
    if group_waves > 1:
        groups = min(groups, 16 * units)  # each needs one of the barriers
    limits: dict[OccupancyLimit | None, int] = {
        None: simd.most_waves,
        "workgroup": _divide_up(groups * group_waves, simds),
        "vgprs": simd.vgprs // width // (_divide_up(max(kernel.registers, 1), step) * step),
        "lds": _divide_up(simd.lds * units // max(kernel.lds, 1) * group_waves, simds),
    }
    if not rdna:
        limits["sgprs"] = 10 - sum(kernel.sgprs > most for most in (80, 88, 100))
    tightest = min(limits, key=limits.__getitem__)
    return max(limits[tightest], 1), tightest


def _divide_up(amount: int, step: int) -> int:
    return -(-amount // step)
