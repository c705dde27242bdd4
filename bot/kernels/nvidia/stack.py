"""Stacks that grow at run time. ptxas does not mark them, so they are found in the code."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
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
#: CALL.REL with a constant distance. The opcode's top three bits say what its operand is.
_CALL, _OPCODE, _OPERATION = 0x944, 0xFFF, 0x1FF
#: The target of a call through a register.
_ANY = -1


def recurses(code: memoryview, callees: set[int], stack: int, sm: int) -> bool:
    """Without `-rdc`, ptxas does not mark a recursion. It leaves its frames out of `stack`.

    It also leaves out what a kernel holds and never calls, such as the virtual functions of an
    object that it makes. So the calls must form a cycle too. `callees` is where those start.
    """
    frame = _largest_frame(code[min(callees) :].tobytes())
    if not frame or _largest_frame(code[: min(callees)].tobytes()) + frame <= stack:
        return False
    ends = dict(pairwise([*sorted({0, *callees}), len(code)]))
    calls, pending = dict[int, set[int]](), [0]
    while pending:
        if (start := pending.pop()) not in calls:
            own = range(start, ends.get(start, start), _INSTRUCTION)
            calls[start] = callees if start == _ANY else set(_targets(code, own, sm))
            pending += calls[start]
    try:
        TopologicalSorter(calls).prepare()
    except CycleError:
        return True
    return False


def _targets(code: memoryview, instructions: range, sm: int) -> Iterator[int]:
    """Where the calls among these lead."""
    for at in instructions:
        word = int.from_bytes(code[at : at + _INSTRUCTION], "little")
        if word & _OPCODE == _CALL:
            yield at + _INSTRUCTION + _distance(word, sm)
        elif word & _OPERATION == _CALL & _OPERATION:
            yield _ANY


def _distance(call: int, sm: int) -> int:
    """In bytes from the next instruction. From sm_90 on, its lowest bits lie apart."""
    steps = (call >> 34 & 2**47 - 1) - (call >> 34 & 2**47)
    return 4 * (steps << 8 | call >> 16 & 0xFF if sm >= 90 else steps)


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
