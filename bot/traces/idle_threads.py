"""Threads that only sleep or wait beside those that work, such as a monitor or a log's reader.

A sampler by the wall clock sees each of them as often as the work, and for longer on a slower side.
So they would seem to share the loss.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

Stack = TypeVar("Stack", bound=Hashable)

_NEARLY_ALWAYS = 0.9


def idle_stacks(threads: Sequence[Sequence[Stack]], blocks: Callable[[Stack], bool]) -> set[Stack]:
    """Where such threads wait. Empty unless others work meanwhile, as a wait may be timed."""
    half = max(map(len, threads), default=0) / 2
    idle, worked = set[Stack](), 0
    for thread in threads:
        blocked = {stack: count for stack, count in Counter(thread).items() if blocks(stack)}
        if sum(blocked.values()) < _NEARLY_ALWAYS * len(thread):
            worked += len(thread)
        elif len(thread) >= half:
            idle.update(blocked)
    return idle if worked >= half else set()
