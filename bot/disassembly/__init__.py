"""Kernels' instructions, from their vendor's disassembler.

A vendor is one module with a `Disassembler`, and one entry in `_VENDORS`. It turns its own
instructions into a `Listing`, so the events and the reports know no vendor.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from bot.disassembly import amd, nvidia
from bot.disassembly.programs import Programs
from bot.disassembly.wanted import Wanted
from bot.kernels.listing import Listing

__all__ = ["Wanted", "disassemble"]

#: Gives each kernel's listing, or why it has none.
Disassembler = Callable[[Sequence[Wanted], Path, Programs], list[Listing | str]]

#: By how a target's name starts.
_VENDORS: dict[str, Disassembler] = {"gfx": amd.disassemble, "sm_": nvidia.disassemble}


def disassemble(
    kernels: Sequence[Wanted], root: Path, env: Mapping[str, str], seconds: float
) -> list[Listing | str]:
    """For each kernel, its listing or why it has none. Its file is named from `root`."""
    programs = Programs(env, time.monotonic() + seconds)
    found: dict[Wanted, Listing | str] = {}
    for prefix, disassembler in _VENDORS.items():
        if own := [each for each in dict.fromkeys(kernels) if each.target.startswith(prefix)]:
            found |= zip(own, disassembler(own, root, programs), strict=True)
    return [found.get(each, "its target is not known") for each in kernels]
