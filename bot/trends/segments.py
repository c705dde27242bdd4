"""Cutting one noisy series where its level changes.

Cuts are proposed freely, by binary segmentation, and then removed, weakest first, until each one
stands out from the noise of its own two sides. Outliers are clipped beforehand.
"""

import math
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Values = NDArray[np.float64]

#: A level has to hold for this many runs; anything shorter is an outlier.
MIN_RUNS = 3
#: In standard deviations of the noise: where outliers are clipped, and what proposes a cut.
CLIP, PROPOSE = 2.5, 4.0
#: In median moves from run to run: how far beyond every level a stray value lies, at least.
STRAY = 10.0
#: In standard errors: what keeps a cut. It is high because the best of many places was chosen.
KEEP = 4.5
#: How many runs on each side are used to find a cut's levels and its place.
NEAR = 60
#: The G statistic above which two sides are two levels, and not one level with two modes.
APART = 20.0
#: Stands in for a spread of zero.
TINY = 1e-9


def noise(values: Values) -> float:
    """The standard deviation from run to run, which steps and outliers hardly affect."""
    moves = np.abs(np.diff(values))
    # 80% of the differences of two normal values are below 1.81 standard deviations.
    rank = int(0.8 * (len(moves) - 1))
    return max(float(np.partition(moves, rank)[rank]) / 1.81, TINY)


def without_strays(values: Values) -> Values:
    """Replace each value that is far beyond every level with the median around it."""
    level = _running_median(values)
    reach = max(float(np.ptp(level)) / 2, STRAY * middle_of(np.abs(np.diff(values))))
    stray = (values < level.min() - reach) | (values > level.max() + reach)
    return np.where(stray, level, values)


def without_outliers(values: Values) -> Values:
    """Values are pulled towards a running median, which keeps the edge of a step sharp."""
    level, reach = _running_median(values), CLIP * noise(values)
    return np.clip(values, level - reach, level + reach)


def _running_median(values: Values) -> Values:
    width = 2 * MIN_RUNS - 1
    level: Values = np.sort(sliding_window_view(values, width))[:, width // 2]
    return np.pad(level, width // 2, mode="edge")


def find_cuts(measured: Values, raw: Values, clean: Values) -> list[int]:
    """The index of the first value of each new level.

    `raw` is `measured` without strays, and `clean` has its outliers clipped too. The search keeps
    cuts MIN_RUNS apart, which can hold one away from where the values moved. So each is placed
    again at the end, and goes if that leaves too short a level.
    """
    edges = [0, *_propose(clean), len(clean)]
    while True:
        edges = _without_weak_cuts(raw, clean, edges)
        sides = {index: edges[index - 1 : index + 2] for index in range(1, len(edges) - 1)}
        moved = [0, *(_where_moved(measured, *each) for each in sides.values()), len(clean)]
        lengths = np.diff(moved)
        crowded = [index for index in sides if min(lengths[index - 1 : index + 1]) < MIN_RUNS]
        if not crowded:
            return moved[1:-1]
        del edges[min(crowded, key=lambda index: _strength(raw, clean, *sides[index]))]


def _without_weak_cuts(raw: Values, clean: Values, edges: list[int]) -> list[int]:
    edges = edges.copy()

    def strength(index: int) -> float:
        start, cut, end = edges[index - 1 : index + 2]
        if (own := _strength(raw, clean, start, cut, end)) >= KEEP:
            return own
        # An outlier beside a step shifts the running median, and so the cut, by one run.
        moved = _where_moved(raw, start, cut, end)
        if abs(moved - cut) == 1 and min(moved - start, end - moved) >= MIN_RUNS:
            return max(own, _t(raw[start:moved], raw[moved:end]))
        return own

    strengths = [math.inf, *map(strength, range(1, len(edges) - 1)), math.inf]
    while (weakest := min(strengths)) < KEEP:
        index = strengths.index(weakest)
        del edges[index], strengths[index]
        for neighbour in (index - 1, index):
            if 0 < neighbour < len(edges) - 1:
                edges[neighbour] = _place(clean, *edges[neighbour - 1 : neighbour + 2])
                strengths[neighbour] = strength(neighbour)
    for index in range(1, len(edges) - 1):
        edges[index] = _place(clean, *edges[index - 1 : index + 2])
    return edges


def squared_error(values: Values, edges: list[int]) -> float:
    """What is left when each stretch between two edges is replaced by its mean."""
    return sum(float(values[start:end].var()) * (end - start) for start, end in pairwise(edges))


def _propose(values: Values) -> list[int]:
    least = PROPOSE * noise(values)
    sums = np.concatenate([[0], np.cumsum(values - values[0])])
    cuts, pending = [], [(0, len(values))]
    while pending:
        start, end = pending.pop()
        if end - start >= 2 * MIN_RUNS:
            contrast, offset = _best_split(sums[start : end + 1])
            if contrast > least:
                cuts.append(start + offset)
                pending += [(start, start + offset), (start + offset, end)]
    return sorted(cuts)


def _best_split(sums: Values) -> tuple[float, int]:
    """The highest contrast of two means, over the whole stretch or in a window of any size.

    The windows find a regression that was reverted, which cancels out over the whole.
    """
    count = len(sums) - 1
    left = np.arange(MIN_RUNS, count - MIN_RUNS + 1)
    excess = sums[left] - sums[0] - left / count * (sums[-1] - sums[0])
    contrasts = np.abs(excess) * np.sqrt(count / (left * (count - left)))
    best = float(contrasts.max()), int(left[contrasts.argmax()])
    width = MIN_RUNS
    while 2 * width < count:
        contrasts = np.abs(sums[2 * width :] - 2 * sums[width:-width] + sums[: -2 * width])
        at = int(contrasts.argmax())
        best = max(best, (float(contrasts[at]) / math.sqrt(2 * width), width + at))
        width *= 3
    return best


def _strength(raw: Values, clean: Values, start: int, cut: int, end: int) -> float:
    """The cut's t statistic.

    Clipping can make two modes look like two levels, so the clipped values are used only if the
    raw ones of the two sides hardly overlap.
    """
    before, after = slice(start, cut), slice(cut, end)
    strength = _t(raw[before], raw[after])
    if strength >= KEEP:
        return strength
    apart = _separation(raw[before], raw[after]) >= APART
    return max(strength, _slope_t(raw[start:end]), _t(clean[before], clean[after]) if apart else 0)


def _t(before: Values, after: Values) -> float:
    return abs(float(after.mean() - before.mean())) / standard_error(before, after)


def _slope_t(values: Values) -> float:
    """The t statistic of a straight line. `_t` misses a drift, since it takes it for noise."""
    places = np.arange(len(values)) - (len(values) - 1) / 2
    spread = float(places @ places)
    slope = float(places @ values) / spread
    return abs(slope) * math.sqrt(spread / _variance(values - values.mean() - slope * places))


def standard_error(before: Values, after: Values) -> float:
    """The standard error of the difference of two means."""
    rests = before - before.mean(), after - after.mean()
    pooled = _variance(np.concatenate(rests)) * (1 / len(before) + 1 / len(after))
    # Welch's estimate is larger for a short side of scattered outliers, which is then no level.
    own = sum(float(rest @ rest) / (len(rest) - 1) / len(rest) for rest in rests)
    return math.sqrt(max(pooled, own))


def _variance(rest: Values) -> float:
    """The variance of a fit's residuals, raised if they are autocorrelated or few."""
    squares, freedom = max(float(rest @ rest), TINY**2), len(rest) - 2
    wander = min(max(float(rest[1:] @ rest[:-1]) / squares + 1 / len(rest), 0), 0.9)
    return squares / freedom * (1 + wander) / (1 - wander) * (1 + 4 / freedom) ** 2


def _separation(before: Values, after: Values) -> float:
    """The G statistic of how many values of each side lie above the middle of the two levels."""
    middle = (middle_of(before) + middle_of(after)) / 2
    above = int((before > middle).sum()), int((after > middle).sum())

    def entropy(part: int, whole: int) -> float:
        return -sum(count * math.log(count / whole) for count in (part, whole - part) if count)

    apart = entropy(above[0], len(before)) + entropy(above[1], len(after))
    return 2 * (entropy(sum(above), len(before) + len(after)) - apart)


def _place(values: Values, start: int, cut: int, end: int) -> int:
    """The best place for a cut that leaves MIN_RUNS values on each side."""
    first, errors = _errors_by_place(values, start, cut, end)
    return first + MIN_RUNS - 1 + int(errors[MIN_RUNS - 1 : 1 - MIN_RUNS].argmin())


def _where_moved(values: Values, start: int, cut: int, end: int) -> int:
    """The best place for a cut, however few values it leaves on a side."""
    first, errors = _errors_by_place(values, start, cut, end)
    return first + int(errors.argmin())


def _errors_by_place(values: Values, start: int, cut: int, end: int) -> tuple[int, Values]:
    """The first place to try, and for each the absolute error around the two sides' medians."""
    start, end = max(start, cut - NEAR), min(end, cut + NEAR)
    before, after = middle_of(values[start:cut]), middle_of(values[cut:end])
    old, new = np.abs(values[start : end - 1] - before), np.abs(values[start : end - 1] - after)
    # An outlier that is far from both levels says little about which it belongs to.
    far = min(2 * abs(after - before), 2 * CLIP * noise(values[start:end]))
    weights = np.where(np.minimum(old, new) > far, 0.5, 1)
    return start + 1, np.cumsum((old - new) * weights)


def middle_of(values: Values) -> float:
    """The median, at a tenth of np.median's cost for a short array."""
    ordered = np.sort(values)
    return float(ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2
