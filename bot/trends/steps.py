"""The steps and the slow drift in one row's history. `screen.py` chooses those to report."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, groupby, pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bot.stats.exact import past_threshold
from bot.trends.segments import (
    MIN_RUNS,
    NEAR,
    Values,
    find_cuts,
    middle_of,
    noise,
    squared_error,
    standard_error,
    without_outliers,
    without_strays,
)

#: A slope over fewer runs than this is a step, or several.
MIN_DRIFT_RUNS = 10
#: How much squared error, in variances of the noise, a model may spend on one more parameter.
PARAMETER_COST = 4.0
RAMP_GRID = 16
#: This many steps below the threshold, all one way, add up to a drift.
MIN_STAIRS = 3
MAX_LEEWAY = 2
#: How many standard deviations beyond its recent range make a row's latest value stand out.
UNSETTLED = 4.0


@dataclass(frozen=True, slots=True)
class Step:
    #: The index of the first value after the step, or of the first that drifted.
    at: int
    #: The levels on either side.
    before: float
    after: float
    #: For a drift, the index of the value with which it arrived at the new level.
    until: int | None = None
    #: The standard error of the difference of the levels, as a share of `before`.
    error: float = 0.0
    #: How many values earlier and later the step could lie as well, given the noise.
    leeway: tuple[int, int] = (0, 0)
    #: The indices of the values used for the two levels. Exact rows have none.
    sides: tuple[range, range] | None = None

    @property
    def change(self) -> float | None:
        """The new level over the old one, minus 1. None against a zero."""
        return (self.after - self.before) / abs(self.before) if self.before else None

    def exceeds(self, threshold: float) -> bool:
        return past_threshold(self.before, self.after, threshold)


def candidate_steps(
    values: Sequence[float], threshold: float, *, exact: bool = False
) -> list[Step]:
    """The changes of level, oldest first. A noisy row's need only be half of `threshold`."""
    if exact:
        return list(_exact_steps(values, threshold))
    # A new jump is too short to be cut off. It counts as noise of the last level, and can hide the
    # steps before it, such as a revert. So search without it too.
    ends = len(values), *_new_jumps(values, threshold)
    searches = (_noisy_steps(np.array(values[:end], float), threshold) for end in ends)
    return max(([s for s in steps if s.exceeds(threshold / 2)] for steps in searches), key=len)


def _new_jumps(values: Sequence[float], threshold: float) -> set[int]:
    """Where the last runs jump away from the MIN_RUNS before them."""
    starts = range(max(len(values) + 1 - 2 * MIN_RUNS, MIN_RUNS), len(values) - MIN_RUNS)
    return {jump.at for since in starts if (jump := unsettled_step(values, threshold, since))}


def unsettled_step(values: Sequence[float], threshold: float, since: int = 0) -> Step | None:
    """A jump in the last runs, which are too few to be a level yet.

    `since` is the index at which the row's last level began.
    """
    recent = np.array(values[-NEAR:], float)
    scaled = comparable(recent)
    start = max(since - (len(values) - len(recent)), 0)
    jumps = [
        at
        for at in range(max(len(recent) + 1 - MIN_RUNS, start + MIN_RUNS), len(recent))
        if _gap(scaled[start:at], scaled[at:]) > UNSETTLED * cautious_noise(scaled[:at])
    ]
    if not jumps:
        return None
    at = max(jumps, key=lambda each: abs(scaled[each] - scaled[each - 1]))
    # If the run before is nearer the new value than the old level, the values moved earlier.
    old = middle_of(scaled[start:at][-2 * MIN_RUNS :])
    if abs(scaled[at - 1] - scaled[at]) < abs(scaled[at - 1] - old):
        return None
    level = middle_of(recent[start:at][-2 * MIN_RUNS :])
    step = Step(len(values) - len(recent) + at, level, float(recent[at]))
    return step if all(past_threshold(level, each, threshold) for each in recent[at:]) else None


def _opening_step(values: Values, scaled: Values, end: int) -> Step | None:
    """A step after the first run or two. `end` is where the level after it ends.

    So few runs may be outliers, so they must be further from that level than its whole range.
    """
    end = min(end, NEAR)
    places = [
        at
        for at in range(1, min(MIN_RUNS, end - 2 * MIN_RUNS + 1))
        if _gap(scaled[at:end], scaled[:at])
        > max(float(np.ptp(scaled[at:end])), UNSETTLED * cautious_noise(scaled[at:end]))
    ]
    if not places:
        return None
    at = max(places, key=lambda each: abs(scaled[each] - scaled[each - 1]))
    levels = middle_of(values[:at]), middle_of(values[at:end])
    return Step(at, *levels, error=noise(scaled[at:end]), sides=(range(at), range(at, end)))


def _gap(level: Values, few: Values) -> float:
    """How far all of `few` lie beyond what as many runs in a row of `level` ever reached."""
    windows = sliding_window_view(level, len(few))
    above, below = few.min() - windows.min(axis=1).max(), windows.max(axis=1).min() - few.max()
    return float(max(above, below))


def cautious_noise(values: Values) -> float:
    """A few values can be close together by luck, so their noise is taken to be larger."""
    return noise(values) * (1 + (2 * MIN_RUNS / len(values)) ** 2)


def comparable(values: Values) -> Values:
    """Logarithms, since noise grows with the level. A row that reaches zero is only scaled."""
    return np.log(values) if values.min() > 0 else values / (np.abs(values).max() or 1)


def _exact_steps(values: Sequence[float], threshold: float) -> Iterator[Step]:
    """Every move is real. Small ones are a drift once they add up to the threshold."""
    anchor = 0
    for index in range(1, len(values)):
        step = Step(index, values[index - 1], values[index])
        drift = Step(anchor + 1, values[anchor], values[index], until=index)
        if found := next((each for each in (step, drift) if each.exceeds(threshold)), None):
            yield found
        if found or values[index] == values[anchor]:
            anchor = index


def _noisy_steps(values: Values, threshold: float) -> Iterator[Step]:
    if len(values) < 2 * MIN_RUNS or values.min() == values.max():
        return
    scaled = comparable(values)
    raw = without_strays(scaled)
    clean = without_outliers(raw)
    edges = [0, *find_cuts(scaled, raw, clean), len(raw)]
    if opening := _opening_step(values, scaled, edges[1]):
        yield opening
        edges[0] = opening.at
    levels = [clean[start:end].mean() for start, end in pairwise(edges)]
    for _, same_way in groupby(range(1, len(levels)), lambda i: levels[i] > levels[i - 1]):
        cuts = list(same_way)
        yield from _steps_or_drift(values, clean, edges[cuts[0] - 1 : cuts[-1] + 2], threshold)


def _steps_or_drift(
    values: Values, clean: Values, edges: list[int], threshold: float
) -> Iterator[Step]:
    """Cuts that all go one way are one drift if a ramp fits them better, or each is small."""
    if len(edges) < 3:
        return
    offset, stretch = edges[0], clean[edges[0] : edges[-1]]
    error, start, end = _best_ramp(stretch)
    # Each stair takes two parameters, and the ramp three in all. It may fit worse by what it saves.
    spared = 2 * (len(edges) - 2) - 3
    allowance = spared * PARAMETER_COST * noise(stretch) ** 2
    if error < squared_error(clean, edges) + allowance and not _leaps(stretch):
        before, after = _ramp_levels(values[offset : edges[-1]], start, end)
        yield _drift(clean, Step(offset + start + 1, before, after, until=offset + end))
        return
    steps = [_step(values, clean, *edges[index : index + 3]) for index in range(len(edges) - 2)]
    largest = max(range(len(steps)), key=lambda i: abs(steps[i].after - steps[i].before))
    if len(steps) >= MIN_STAIRS and not steps[largest].exceeds(threshold):
        yield _drift(clean, Step(steps[0].at, steps[0].before, steps[-1].after, steps[-1].at))
        return
    yield from _steps_or_drift(values, clean, edges[: largest + 2], threshold)
    yield steps[largest]
    yield from _steps_or_drift(values, clean, edges[largest + 1 :], threshold)


def _leaps(values: Values) -> bool:
    """One run takes far more of the way than it could on a ramp."""
    leap = float(np.abs(np.diff(values)).max())
    return leap > max(float(np.ptp(values)) / 4, 2 * UNSETTLED * noise(values))


def _step(values: Values, clean: Values, start: int, cut: int, end: int) -> Step:
    before, after = slice(max(start, cut - NEAR), cut), slice(cut, min(end, cut + NEAR))
    error = standard_error(clean[start:cut], clean[cut:end])
    leeway = _leeway(clean[before], clean[after])
    levels = middle_of(values[before]), middle_of(values[after])
    sides = range(before.start, cut), range(cut, after.stop)
    return Step(cut, *levels, error=error, leeway=leeway, sides=sides)


def _drift(clean: Values, ramp: Step) -> Step:
    """The ramp with its standard error, estimated from the values around its two ends."""
    first, last = ramp.at - 1, ramp.until or ramp.at
    reach = max(MIN_RUNS, (last - first) // 4)
    early = range(max(first - reach, 0), first + reach)
    late = range(max(last - reach + 1, 0), min(last + reach + 1, len(clean)))
    error = noise(clean[early.start : late.stop]) * math.sqrt(1 / len(early) + 1 / len(late))
    return replace(ramp, error=error, sides=(early, late))


def _leeway(before: Values, after: Values) -> tuple[int, int]:
    """How many values next to the cut would fit the other side nearly as well."""
    affordable = PARAMETER_COST * noise(np.concatenate([before, after])) ** 2

    def movable(own: Values, other: Values) -> int:
        nearest = own[:MAX_LEEWAY]
        costs = np.cumsum((nearest - other.mean()) ** 2 - (nearest - own.mean()) ** 2)
        return int((np.maximum.accumulate(costs) < affordable).sum())

    return movable(before[::-1], after), movable(after, before)


def _best_ramp(values: Values) -> tuple[float, int, int]:
    """The squared error, start and end of the best fit that is level, sloped, and level again."""
    places = np.unique(np.linspace(0, len(values) - 1, RAMP_GRID).astype(int))
    spans = [(a, b) for a, b in combinations(places.tolist(), 2) if b - a >= MIN_DRIFT_RUNS]
    if not spans:
        return math.inf, 0, 0
    starts, ends = np.array(spans).T[:, :, None]
    shapes = np.clip((np.arange(len(values)) - starts) / (ends - starts), 0, 1)
    shapes -= shapes.mean(axis=1, keepdims=True)
    explained = np.einsum("ij,j->i", shapes, values) ** 2 / np.einsum("ij,ij->i", shapes, shapes)
    best = int(explained.argmax())
    return float(values.var() * len(values) - explained[best]), *spans[best]


def _ramp_levels(values: Values, start: int, end: int) -> tuple[float, float]:
    """A line through the medians of the two halves, which outliers do not tilt."""
    shape = np.clip((np.arange(len(values)) - start) / (end - start), 0, 1)
    early, late = shape < 0.5, shape >= 0.5
    rise = middle_of(values[late]) - middle_of(values[early])
    rise /= middle_of(shape[late]) - middle_of(shape[early])
    before = middle_of(values - rise * shape)
    return before, before + rise
