"""Samples that repeat only because the machine was busy.

A sampler that has fallen behind catches up in a burst, during which the process hardly moves. One
moment then counts many times, in whichever function happened to run.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import chain, groupby
from statistics import fmean, median, median_low
from typing import TypeVar

Stack = TypeVar("Stack", bound=Hashable)

#: A run is consecutive samples of one stack. A stack with fewer runs cannot show bursts.
_LEAST_RUNS = 5
#: Above this `_spread`, the samples came in bursts. Independent samples give 1 or less.
_BURSTY = 1.5
#: A stack whose runs are this many times as long as most breaks between them is a phase.
_PHASE = 20


def without_bursts(threads: Iterable[Sequence[Stack]]) -> tuple[Counter[Stack], float]:
    """How often each stack was seen, and how many samples equal one independent sample.

    A long call also gives long runs, but of a steady length. Bursts vary, and hit every stack.
    """
    runs = _runs(threads)
    counts = Counter({stack: sum(lengths) for stack, lengths in runs.items()})
    if _spread(runs) <= _BURSTY:
        return counts, 1.0
    often = {stack: lengths for stack, lengths in runs.items() if len(lengths) >= _LEAST_RUNS}
    # All stacks get the same cap on run length, except those whose runs are nearly always longer.
    longest = 2 * median_low(chain(*often.values()))
    cut = {
        stack: [min(each, longest) for each in lengths]
        for stack, lengths in often.items()
        if sorted(lengths)[len(lengths) // 10] <= longest
    }
    # Scale the capped stacks back to their old total, or the others' shares would grow.
    left = list(chain(*cut.values()))
    scale = sum(counts[stack] for stack in cut) / sum(left)
    for stack, lengths in cut.items():
        counts[stack] = round(sum(lengths) * scale)
    return counts, scale * sum(each * each for each in left) / sum(left)


def _runs(threads: Iterable[Sequence[Stack]]) -> dict[Stack, list[int]]:
    """The lengths of each stack's runs. A phase of the program is one run, though it has breaks.

    In a loop over one hot line, a rare sample falls elsewhere by chance. The runs between such
    samples vary as much as bursts do.
    """
    runs, breaks = defaultdict(list), defaultdict(list)
    for thread in threads:
        now, ended = 0, dict[Stack, int]()
        for stack, alike in groupby(thread):
            if stack in ended:
                breaks[stack].append(now - ended[stack])
            runs[stack].append(sum(1 for _ in alike))
            now = ended[stack] = now + runs[stack][-1]
    for stack, lengths in breaks.items():
        # Not the median break: among bursts that is short too, and only the longer ones tell.
        if median(runs[stack]) >= _PHASE * sorted(lengths)[len(lengths) * 4 // 5]:
            runs[stack] = [sum(runs[stack])]
    return runs


def _spread(runs: Mapping[Stack, Sequence[int]]) -> float:
    """The variance of a stack's run lengths divided by their mean, as a median over all runs."""
    total, spreads = sum(map(sum, runs.values())), list[float]()
    for lengths in runs.values():
        if len(lengths) >= _LEAST_RUNS:
            mean = fmean(lengths)
            variance = fmean((each - mean) ** 2 for each in lengths)
            # A stack with a large share repeats by chance.
            spreads += [variance / mean * (1 - sum(lengths) / total)] * len(lengths)
    return median(spreads) if spreads else 0.0
