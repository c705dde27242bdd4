"""The source lines of inline assembly, as which Triton writes its loads, stores and atomics.

Its LLVM gives each further line of such a block the next line of the source. So a load that
follows four `mov`s seems to be four lines below its `tl.load`.
"""

import re

_LOCATION = re.compile(rb"\s*\.loc\s+\d+\s+(\d{1,9})\s")

#: By a line of the PTX, the source line that it states, and the true one.
Corrections = dict[int, tuple[int, int]]


def corrections_in(ptx: bytes) -> Corrections:
    found: Corrections = {}
    inside, stated = False, list[int]()
    for number, line in enumerate(ptx.split(b"\n"), 1):
        if line.endswith(b" inline asm"):
            inside, stated = b"// begin" in line, []
        elif inside and (location := _LOCATION.match(line)):
            stated.append(int(location[1]))
        elif stated[1:]:
            found[number] = stated[-1], stated[0]
    return found
