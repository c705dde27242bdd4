"""One side's samples in one region of a launch, summed by function and by call."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from bot.traces import stacks
from bot.traces.stacks import WAITING, Frame, Samples

Function = tuple[str, str]
#: Which stacks count. timed: those inside a harness's timing loop. started: all but imports and
#: library loading. own: those of `started` that have a frame of the project's.
Region = Literal["timed", "own", "started", "all"]

#: The caller of the outermost frames, and the callee that stands for a function's own lines.
ROOT, ITSELF = ("", "root"), ("", "itself")


class CallGraph:
    def __init__(self, samples: Samples, region: Region) -> None:
        self.frames = {frame.function: frame for frame in (*samples.frames, WAITING)}
        self.total, self.burst = 0, samples.burst
        #: The samples in a function and in all that it calls.
        self.within = Counter[Function]()
        #: The samples in which it is the innermost of the project's functions.
        self.innermost = Counter[Function]()
        self.callees: dict[Function, Counter[Function]] = defaultdict(Counter)
        self._depths = Counter[Function]()
        self._stacks: list[tuple[list[Function], int]] = []
        for frames, count in _in_region(samples, region):
            # A function that recurses counts once.
            path = list(dict.fromkeys(frame.function for frame in frames))
            self._stacks.append((path, count))
            self.total += count
            if own := [frame.function for frame in frames if frame.own]:
                self.innermost[own[-1]] += count
            for depth, function in enumerate(path):
                self.within[function] += count
                self._depths[function] += depth * count
            for caller, callee in pairwise([ROOT, *path, ITSELF]):
                self.callees[caller][callee] += count

    def depth(self, function: Function) -> float:
        return self._depths[function] / max(self.within[function], 1)

    def above(self, function: Function) -> Counter[Function]:
        """How many of its samples were taken within each other function."""
        found = Counter[Function]()
        for path, count in self._stacks:
            if function in path:
                found.update(dict.fromkeys(path[: path.index(function)], count))
        return found


def _in_region(samples: Samples, region: Region) -> Iterator[tuple[list[Frame], int]]:
    def places(test: stacks.FrameTest) -> set[int]:
        return {place for place, frame in enumerate(samples.frames) if test(frame)}

    loops, start_up = places(stacks.is_timing_loop), places(stacks.is_start_up)
    gpu, others = places(stacks.waits_for_gpu), places(stacks.waits_for_others)
    own, warm_up = places(lambda frame: frame.own), places(stacks.is_warm_up)
    for stack, count in samples.stacks:
        if region == "timed":
            if loops.isdisjoint(stack) or not warm_up.isdisjoint(stack):
                continue
            stack = stack[max(i for i, place in enumerate(stack) if place in loops) + 1 :]
        elif (region != "all" and not start_up.isdisjoint(stack)) or (
            region == "own" and own.isdisjoint(stack)
        ):
            continue
        if not gpu.isdisjoint(stack):
            # Drop the rest of the stack, so that the callers are not blamed for the GPU's time.
            yield [WAITING], count
            continue
        if stack and stack[-1] in others:
            if region != "timed":
                continue
            stack = stack[-1:]
        yield [samples.frames[place] for place in stack], count
