"""The text of `perf script`."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from pathlib import PurePath
from typing import NamedTuple

from bot.traces.limits import MAX_SAMPLE_BYTES, TraceError
from bot.traces.stacks import check_stack_count

#: The options of `perf script` that give the layout which `read` expects.
OPTIONS = "--no-inline", "--no-demangle", "-F", "tid,time,ip,sym,dso"

_SAMPLE = re.compile(r" *(\d{1,10}) +(\d{1,12}\.\d{1,9}):")
_FRAME = re.compile(r"\t *([0-9a-f]{1,16}) (.*?) \((.*)\)$")

#: A thread, and the time of a sample.
Moment = tuple[int, float]


class Address(NamedTuple):
    binary: str
    #: From the start of the binary's file.
    offset: int
    symbol: str


def read(
    lines: Iterable[str], on_progress: Callable[[], None]
) -> dict[tuple[Address, ...], list[Moment]]:
    """When each stack was seen. It has the outermost frame first. Raises TraceError."""
    seen = defaultdict(list)
    moment, stack, size = None, list[Address](), 0
    for line in chain(lines, [""]):
        if (size := size + len(line)) > MAX_SAMPLE_BYTES:
            raise TraceError(f"it is past the limit of {MAX_SAMPLE_BYTES >> 30} GiB")
        if line.startswith("\t"):
            stack += filter(None, [_address(line)])
            continue
        if moment and stack:
            seen[tuple(reversed(stack))].append(moment)
            check_stack_count(len(seen))
            on_progress()
        header = _SAMPLE.match(line)
        moment, stack = (int(header[1]), float(header[2])) if header else None, []
    return seen


@lru_cache(maxsize=1 << 16)
def _address(line: str) -> Address | None:
    if not (found := _FRAME.match(line)) or found[3] == "[unknown]":
        return None
    offset, symbol, binary = found.groups()
    nameless = symbol == "[unknown]"
    return Address(binary, int(offset, 16), f"[{PurePath(binary).name}]" if nameless else symbol)


def share_seen(moments: Sequence[Moment], period: float) -> float:
    """How much of the wall time between these samples their threads ran in user space."""
    pairs = pairwise(sorted(moments))
    breaks = [b[1] - a[1] for a, b in pairs if a[0] == b[0]]
    return min(len(breaks) * period / sum(breaks), 1.0) if sum(breaks) else 1.0
