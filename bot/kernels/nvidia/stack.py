"""Stacks that grow at run time. ptxas does not mark them, so they are found in the code."""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise

from bot.kernels.calls import Code
from bot.kernels.elf import Elf

#: An add of a negative constant to R1, the stack pointer. This is its form from sm_70 on.
_OPENS_FRAME = re.compile(rb"[\x10\x35\x36]\x78\x01\x01(...\xff)", re.DOTALL)
_INSTRUCTION = 16
#: An AND of R1 with a mask, which aligns it.
_ALIGNS = re.compile(rb"\x12.\x01\x01..\xff\xff", re.DOTALL)
#: The byte of an instruction that names the register that it writes.
_DESTINATION, _R1 = 2, re.compile(rb"\x01")


def recurses(code: memoryview, callees: int, stack: int) -> bool:
    """Without `-rdc`, ptxas does not mark a recursion. It leaves its frames out of `stack`."""
    frame = _largest_frame(code[callees:].tobytes())
    return bool(frame) and _largest_frame(code[:callees].tobytes()) + frame > stack


def _largest_frame(code: bytes) -> int:
    opened = filter(None, [_OPENS_FRAME.match(code, at) for at in _moves_of_the_stack(code)])
    return max([0, *(-int.from_bytes(each[1], "little", signed=True) for each in opened)])


def _moves_of_the_stack(code: bytes) -> list[int]:
    """Where the instructions start that may write R1."""
    return [each.start() * _INSTRUCTION for each in _R1.finditer(code[_DESTINATION::_INSTRUCTION])]


def using_alloca(cubin: Elf, functions: Mapping[int, Code]) -> set[int]:
    """The sections whose code, or code that it calls, uses `alloca`."""
    found = [n for n in functions if _allocates(cubin.content(cubin.sections[n]))]
    if not found:
        return set()
    callers = defaultdict(list)
    for number, function in functions.items():
        for callee in function.reaches:
            callers[callee].append(number)
    for number in found:  # which grows
        found += callers.pop(number, ())
    return set(found)


def _allocates(view: memoryview) -> bool:
    """The stack pointer is aligned after it moved, and it did not move by a constant."""
    code = view.tobytes()
    return any(
        _ALIGNS.match(code, at) and not _OPENS_FRAME.match(code, before)
        for before, at in pairwise(_moves_of_the_stack(code))
    )
