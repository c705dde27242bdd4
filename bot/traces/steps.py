"""Telling the host's work between two steps, such as a data loader's, from a model's loading."""

import math

import numpy as np
from numpy.typing import NDArray

from bot.traces.events import COPY, LONG_GAP, Events

#: With more long gaps than this, their number alone shows that they recur.
_MOST_CUTS = 32
#: The launches of two steps may differ by this share.
_SAME_LAUNCHES = 0.05


def between_steps(events: Events, gaps: NDArray[np.float64]) -> NDArray[np.intp]:
    """The places of the long gaps that have repeated work on both sides.

    `gaps` has the one after each event but the last, in the order of their start.
    """
    cuts = np.flatnonzero(gaps >= LONG_GAP)
    if not 0 < cuts.size <= _MOST_CUTS:
        return cuts[:0]
    stretches = np.split(events.start.argsort(kind="stable"), cuts + 1)
    launches = [each[events.kernel[each] != COPY] for each in stretches]
    calls = [np.bincount(events.kernel[each], minlength=len(events.names)) for each in launches]
    repeats = np.array([any(_alike(a, b) for b in calls if b is not a) for a in calls])
    seconds = np.array([events.duration[each].sum() for each in launches])
    # Loading repeats too, shard by shard, but takes little of the kernels' time.
    if seconds[repeats].sum() <= seconds.sum() / 2:
        return cuts[:0]
    return cuts[np.flatnonzero(repeats[:-1] & repeats[1:])]


def _alike(ours: NDArray[np.intp], theirs: NDArray[np.intp]) -> bool:
    """A batch of another shape may choose other kernels for some of its launches."""
    as_many = math.isclose(ours.sum(), theirs.sum(), rel_tol=_SAME_LAUNCHES)
    return as_many and bool(np.minimum(ours, theirs).sum() > ours.sum() / 2)
