"""GPU models by PCI device id. Models share gfx targets, and their own names are unreliable."""

import re
from typing import NamedTuple


class Chip(NamedTuple):
    model: str
    arch: str
    #: Including the ids of its virtual functions and variants.
    ids: tuple[int, ...]
    #: The compute dies of a whole card that can be partitioned.
    dies: int = 1
    #: Set where models share an id.
    compute_units: int | None = None


CHIPS = (
    Chip("MI100", "gfx908", (0x738C,)),
    Chip("MI210", "gfx90a", (0x740F,)),
    Chip("MI250", "gfx90a", (0x740C,), compute_units=104),
    Chip("MI250X", "gfx90a", (0x7408, 0x740C)),
    Chip("MI300A", "gfx942", (0x74A0, 0x74B4), dies=6),
    Chip("MI300X", "gfx942", (0x74A1, 0x74B5, 0x74A9, 0x74BD), dies=8),
    Chip("MI308X", "gfx942", (0x74A2, 0x74B6, 0x74A8, 0x74BC), dies=4),
    Chip("MI325X", "gfx942", (0x74A5, 0x74B9), dies=8),
    Chip("MI350X", "gfx950", (0x75A0, 0x75B0), dies=8),
    Chip("MI355X", "gfx950", (0x75A3, 0x75B3), dies=8),
    Chip("RX 6800 XT", "gfx1030", (0x73BF,), compute_units=72),
    Chip("RX 6900 XT", "gfx1030", (0x73BF,), compute_units=80),
    Chip("RX 7900 XT", "gfx1100", (0x744C,), compute_units=84),
    Chip("RX 7900 XTX", "gfx1100", (0x744C,), compute_units=96),
    Chip("W7900", "gfx1100", (0x7448,)),
    Chip("RX 9070 XT", "gfx1201", (0x7550,), compute_units=64),
    Chip("R9700", "gfx1201", (0x7551,)),
)
#: Including the targets of models that are not listed.
TARGETS = (
    *dict.fromkeys(chip.arch for chip in CHIPS),
    *("gfx900", "gfx906", "gfx1010", "gfx1031", "gfx1032", "gfx1101", "gfx1102", "gfx1103"),
    *("gfx1150", "gfx1151", "gfx1200"),
)
_PARTITIONS = {1: "SPX", 2: "DPX", 3: "TPX", 4: "QPX"}


def identify(device_id: int, compute_units: int, arch: str) -> Chip:
    """A chip that is not listed is named by its PCI id, which still tells it from others."""
    for chip in CHIPS:
        if device_id in chip.ids and chip.compute_units in (None, compute_units):
            return chip
    return Chip(f"1002:{device_id:04x}", arch, (device_id,))


def identify_by_id(device_id: int) -> Chip:
    """Models that share an id share their gfx target too, but have to go by that id."""
    found = [chip for chip in CHIPS if device_id in chip.ids]
    if len(found) == 1 and not found[0].compute_units:
        return found[0]
    return Chip(f"1002:{device_id:04x}", found[0].arch if found else "", (device_id,))


def chip_named(model: str) -> Chip | None:
    """Also by a full name, such as `AMD Instinct MI300X OAM`."""
    for chip in CHIPS:
        if re.search(rf"\b{chip.model.replace(' ', ' ?')}\b", model, re.IGNORECASE):
            return chip
    return None


def arch_name(target_version: int) -> str:
    """The driver's 90010 as `gfx90a`."""
    return f"gfx{target_version // 10000}{target_version // 100 % 100:x}{target_version % 100:x}"


def compute_partition(chip: Chip, dies: int) -> str | None:
    """The mode in which one GPU has this many of the card's dies."""
    if chip.dies == 1 or not dies:
        return None
    return "CPX" if dies == 1 else _PARTITIONS.get(chip.dies // dies)
