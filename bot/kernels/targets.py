"""Targets of every vendor: which chip each is for, and how much of a kernel fits on that chip."""

from bot.kernels.amd import chips as amd
from bot.kernels.compiled import Footprint, Occupancy
from bot.kernels.nvidia import chips as nvidia


def chip_of(target: str) -> str:
    """`gfx90a` from `gfx90a:xnack-`, and `sm_90` from `sm_90a`."""
    return nvidia.chip_of(target) if nvidia.is_own(target) else amd.chip_of(target)


def runs_on(target: str, chip: str) -> bool:
    return nvidia.runs_on(target, chip) if nvidia.is_own(target) else amd.runs_on(target, chip)


def occupancy(kernel: Footprint) -> Occupancy:
    return nvidia.occupancy(kernel) if nvidia.is_own(kernel.chip) else amd.occupancy(kernel)
