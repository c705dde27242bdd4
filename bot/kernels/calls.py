"""The functions that a kernel calls are code that it runs, so they are part of its fingerprint."""

from collections.abc import Mapping, Sequence

import msgspec
from xxhash import xxh3_128_digest

#: A change is seen through this many levels of calls.
_DEPTH = 8


class Code(msgspec.Struct, frozen=True, gc=False):
    """A function. Each reader has its own numbers for the functions of a file."""

    size: int
    #: Figures are compared apart from this hash, so a forged one cannot hide a worse kernel.
    fingerprint: bytes
    #: The numbers of the functions that it calls. Unknown numbers are ignored.
    reaches: Sequence[int] = ()


def with_callees(own: Mapping[int, Code]) -> dict[int, Code]:
    codes = dict(own)
    callers = [n for n, code in own.items() if code.reaches and own.keys() & code.reaches]
    for _ in range(_DEPTH):
        codes |= {number: _joined(codes[number], codes) for number in callers}
    return codes


def _joined(code: Code, codes: Mapping[int, Code]) -> Code:
    callees = (codes[each].fingerprint for each in code.reaches if each in codes)
    return Code(code.size, xxh3_128_digest(b"".join((code.fingerprint, *callees))), code.reaches)


def reached_from(start: int, codes: Mapping[int, Code]) -> list[int]:
    """A function, and then all that it calls at any depth."""
    reached, seen = [start], {start}
    for number in reached:  # which grows
        new = sorted({each for each in codes[number].reaches if each in codes} - seen)
        reached += new
        seen.update(new)
    return reached
