"""A digest of each function's instructions, which stays the same when the function moves.

Code reaches a variable or another function by adding a distance to its own address:

    s_getpc_b64 s[4:5]
    s_add_u32   s4, s4, LOW
    s_addc_u32  s5, s5, HIGH

gfx1250 adds both halves with one `s_add_nc_u64`.
The distance changes with whatever lies in between, so it is left out of the digest. The digest of
a function that is called goes in instead, since that is code which the kernel runs.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from xxhash import xxh3_128

from bot.kernels.calls import Code, with_callees
from bot.kernels.elf import Symbol, cut
from bot.kernels.limits import DamageError

#: s_getpc_b64 by generation, from its second byte on. The next byte holds the register.
_GET_PC = {
    generation: re.compile(re.escape(bytes([opcode])) + rb"[\x80-\xff]\xbe")
    for generation, opcode in {9: 0x1C, 10: 0x1F, 11: 0x47}.items()
}
#: The bytes after it that hold both additions, with the waits that gfx12 puts between them.
_REACH = 36


def read_functions(
    data: memoryview, symbols: Iterable[Symbol], generation: int, *, fingerprints: bool = True
) -> dict[int, Code]:
    """The code of each function, by its offset in the file."""
    get_pc = _GET_PC[min(max(generation, 9), 11)]
    codes: dict[int, Code] = {}
    for offset, size in _extents(symbols):
        code = cut(data, offset, size)
        digest, reached = _digest(code, get_pc) if fingerprints else (b"", [])
        codes[offset] = Code(size, digest, [offset + each for each in reached] if reached else ())
    return with_callees(codes)


def _extents(symbols: Iterable[Symbol]) -> Iterator[tuple[int, int]]:
    """A function in assembly may state no size. It then ends where the next one starts."""
    ordered = sorted({each.offset: each for each in symbols}.values(), key=lambda each: each.offset)
    for symbol, following in pairwise([*ordered, None]):
        assert symbol
        room = min(symbol.section_end, following.offset if following else symbol.section_end)
        if room < symbol.offset:
            raise DamageError("a function lies outside its section")
        yield symbol.offset, min(symbol.size or room, room - symbol.offset)


def _digest(code: memoryview, get_pc: re.Pattern[bytes]) -> tuple[bytes, list[int]]:
    """Also gives the places outside the code that it reaches, counted from its start."""
    digest, position, reached = xxh3_128(), 0, []
    for found in get_pc.finditer(code):
        after = found.end()
        if after % 4 or after < position:
            continue
        window = bytes(code[after : after + _REACH])
        if not (literals := _literals(window, register=code[after - 2] & 0x7F)):
            continue
        low = literals[0]
        place = after + int.from_bytes(window[low : low + 4], "little", signed=True)
        if not 0 <= place < len(code):  # else it is a long branch, and part of the instructions
            for start in literals:
                digest.update(code[position : after + start])
                position = after + start + 4
            reached.append(place)
    digest.update(code[position:])
    return digest.digest(), reached


def _literals(window: bytes, register: int) -> tuple[int, ...]:
    """Where the 4-byte words of the distance are, the low one first."""
    low = window.find(bytes([register, 0xFF, register, 0x80]))
    high = window.find(bytes([register + 1, 0xFF, register + 1, 0x82]))
    if low >= 0 and high >= low + 8:
        return low + 4, high + 4
    if (whole := window.find(bytes([register, 0xFE, register | 0x80, 0xA9]))) >= 0:
        return whole + 4, whole + 8
    short = window.find(bytes([register, 0xFF, register | 0x80, 0xA9]))
    return (short + 4,) if short >= 0 else ()
