"""How many loops an instruction is in.

A jump backwards need not be a loop: compilers put rare blocks at the end, and jump back from them.
So loops are found in the graph of the jumps.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

#: The search is quadratic at worst.
MAX_JUMPS = 2000

_Graph = defaultdict[int, list[int]]


class Jump(NamedTuple):
    #: The address of the instruction that follows it.
    after: int
    #: None where the function ends.
    target: int | None
    is_conditional: bool = False


def loop_depths(start: int, jumps: Sequence[Jump], addresses: Sequence[int]) -> list[int] | None:
    """For each address, in a function that begins at `start`. None if it has too many jumps."""
    if len(jumps) > MAX_JUMPS:
        return None
    targets = (each.target for each in jumps if each.target is not None)
    blocks = sorted({start, *targets, *(each.after for each in jumps)})
    ending = {each.after: each for each in jumps}
    onward: _Graph = defaultdict(list)
    backward: _Graph = defaultdict(list)
    for block, following in pairwise(blocks):
        jump = ending.get(following)
        falls_through = not jump or jump.is_conditional
        for each in following if falls_through else None, jump.target if jump else None:
            if each is not None:
                onward[block].append(each)
                backward[each].append(block)
    latches: _Graph = defaultdict(list)
    for latch, header in _back_edges(start, onward):
        latches[header].append(latch)
    depths = Counter[int]()
    for header, pending in latches.items():
        body = {header}
        while pending:
            if (block := pending.pop()) not in body:
                body.add(block)
                pending += backward[block]
        depths.update(body)
    return [depths[blocks[bisect_right(blocks, each) - 1]] for each in addresses]


def _back_edges(start: int, onward: _Graph) -> Iterator[tuple[int, int]]:
    """Those that lead to a block on the path of a depth-first walk."""
    seen, path = {start}, {start: iter(onward[start])}
    while path:
        block = next(reversed(path))
        following = next(path[block], None)
        if following is None:
            del path[block]
        elif following in path:
            yield block, following
        elif following not in seen:
            seen.add(following)
            path[following] = iter(onward[following])
