"""Targets by name, and how many warps of a kernel fit on one of their multiprocessors."""

import re
from functools import lru_cache
from typing import NamedTuple

from bot.kernel_results import OccupancyLimit
from bot.kernels.compiled import Footprint, Occupancy

WARP, MAX_BLOCK = 32, 1024
#: The driver keeps this much shared memory for each block, from sm_80 on.
RESERVED_SHARED = 1024

_TARGET = re.compile(r"sm_(\d{1,9})(\d)([af]?)", re.ASCII)
#: Registers per multiprocessor, and the allocation unit per warp.
_REGISTERS, _REGISTER_STEP = 65_536, 256


class _Multiprocessor(NamedTuple):
    warps: int
    blocks: int
    shared_kib: int
    #: Set where the named barriers of its blocks can run out.
    barriers: int | None = None
    #: Each has an equal part of the registers, and holds whole warps.
    partitions: int = 4
    shared_step: int = 128
    reserved: int = RESERVED_SHARED


_CHIPS = {
    _Multiprocessor(64, 32, 64, shared_step=256, reserved=0): "sm_50",
    _Multiprocessor(64, 32, 64, partitions=2, shared_step=256, reserved=0): "sm_60",
    _Multiprocessor(64, 32, 96, shared_step=256, reserved=0): "sm_52 sm_61 sm_70",
    _Multiprocessor(32, 16, 64, shared_step=256, reserved=0): "sm_75",
    _Multiprocessor(64, 32, 164): "sm_80",
    _Multiprocessor(48, 16, 100): "sm_86",
    _Multiprocessor(48, 16, 164): "sm_87",
    _Multiprocessor(48, 24, 100): "sm_89",
    _Multiprocessor(64, 32, 228, barriers=64): "sm_90 sm_100 sm_103",
    _Multiprocessor(48, 24, 228, barriers=24): "sm_110",
    _Multiprocessor(48, 24, 100, barriers=24): "sm_120 sm_121",
}
_MULTIPROCESSORS = {chip: each for each, chips in _CHIPS.items() for chip in chips.split()}
KNOWN_CHIPS = tuple(_MULTIPROCESSORS)


def is_own(target: str) -> bool:
    return target.startswith("sm_")


def chip_of(target: str) -> str:
    return target.rstrip("af")


def runs_on(target: str, chip: str) -> bool:
    """Code serves the later chips of its major version too, unless its target ends in `a`."""
    code, gpu = _TARGET.fullmatch(target), _TARGET.fullmatch(chip)
    if not (code and gpu and code[1] == gpu[1]):
        return False
    return code[2] == gpu[2] if code[3] == "a" else code[2] <= gpu[2]


def occupancy(kernel: Footprint) -> Occupancy:
    """Warps a multiprocessor. A kernel that states no block size gets the one that suits it."""
    unit = _MULTIPROCESSORS.get(kernel.chip)
    if not unit:
        return None, None
    registers = _steps(max(kernel.registers, 1) * WARP, _REGISTER_STEP) * _REGISTER_STEP
    shared = _steps(kernel.lds + unit.reserved, unit.shared_step) * unit.shared_step
    return _best(unit, registers, shared, kernel.barriers, _steps(kernel.workgroup_size, WARP))


@lru_cache(maxsize=4096)
def _best(
    unit: _Multiprocessor, registers: int, shared: int, barriers: int, stated: int
) -> Occupancy:
    """For the registers that a warp is given, and the shared memory that a block is given."""
    fits = []
    for size in [stated] if stated else range(MAX_BLOCK // WARP, 0, -1):
        warps, limit = _resident(unit, registers, shared, barriers, size)
        if warps == unit.warps:
            return warps, None
        fits.append((warps, limit))
    return max(fits, key=lambda each: each[0])


def _resident(
    unit: _Multiprocessor, registers: int, shared: int, barriers: int, warps: int
) -> tuple[int, OccupancyLimit]:
    """Resident warps and their limit, for blocks of `warps` warps."""
    if _REGISTERS // 4 // registers * 4 < warps:
        return 0, "registers"  # sm_60 too refuses what four partitions could not hold
    blocks: dict[OccupancyLimit, int] = {
        "registers": _REGISTERS // unit.partitions // registers * unit.partitions // warps,
        "lds": unit.shared_kib * 1024 // max(shared, 1),
        "workgroup": min(unit.blocks, unit.warps // warps),
    }
    if unit.barriers and barriers:
        blocks["barriers"] = unit.barriers // barriers
    tightest = min(blocks, key=blocks.__getitem__)
    return blocks[tightest] * warps, tightest


def _steps(amount: int, step: int) -> int:
    return -(-amount // step)
