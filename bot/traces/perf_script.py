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
OPTIONS = "--no-inline", "--no-demangle", "--show-switch-events", "-F", "tid,time,ip,sym,dso"

_SAMPLE = re.compile(r" *(\d{1,10}) +(\d{1,12}\.\d{1,9}):(?: +PERF_RECORD_SWITCH (OUT preempt))?")
_FRAME = re.compile(r"\t *([0-9a-f]{1,16}) (.*?) \((.*)\)$")
#: What starts a program or a thread. perf unwinds this far in some launches and not in others.
_STARTER = re.compile(r"(_start|__libc_start_\w+|_*clone3?|start_thread)(@.*)?")

#: A thread, and the time of a sample by its clock.
Moment = tuple[int, float]


class Address(NamedTuple):
    binary: str
    #: From the start of the binary's file.
    offset: int
    symbol: str


def read(
    lines: Iterable[str], on_progress: Callable[[], None]
) -> dict[tuple[Address, ...], list[Moment]]:
    """When each stack was seen. It has the outermost frame first. Raises TraceError.

    A thread's clock stops while it could run but is given no CPU, as on a busy machine.
    """
    seen = defaultdict(list)
    preempted, stopped = dict[int, float](), defaultdict[int, float](float)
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
        moment, stack = None, []
        if header := _SAMPLE.match(line):
            thread, time = int(header[1]), float(header[2])
            stopped[thread] += time - preempted.pop(thread, time)
            if header[3]:
                preempted[thread] = time
            moment = thread, time - stopped[thread]
    return seen


@lru_cache(maxsize=1 << 16)
def _address(line: str) -> Address | None:
    if not (found := _FRAME.match(line)) or found[3] == "[unknown]":
        return None
    offset, symbol, binary = found.groups()
    if _STARTER.fullmatch(symbol):
        return None
    nameless = symbol == "[unknown]"
    return Address(binary, int(offset, 16), f"[{PurePath(binary).name}]" if nameless else symbol)


def share_seen(moments: Sequence[Moment], period: float) -> float:
    """How much of the time between these samples their threads ran in user space."""
    pairs = pairwise(sorted(moments))
    breaks = [b[1] - a[1] for a, b in pairs if a[0] == b[0]]
    return min(len(breaks) * period / sum(breaks), 1.0) if sum(breaks) else 1.0
