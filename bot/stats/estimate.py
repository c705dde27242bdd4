"""How far apart the two sides of a row are, and how well that is known. All rows at once.

Changes are on a scale where they add up and have no unit: the logarithm of the values, or, for a
row with a zero or a negative sample, the values over their own typical size.
"""

import math
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.stats.judgement import Paired
from bot.stats.student import t_quantile

Floats = NDArray[np.float64]
Counts = NDArray[np.int64]

#: The share of the samples that is set aside at each end.
TRIM = 0.2
#: Pairing is used if it cuts the error to this share; a smaller gain is too often luck.
PAIRING_GAIN = 0.5
FEWEST_PAIRED = 7
# Samples this close are one reading that was rounded in two ways.
_ROUNDING = 1e-12


class Estimate(NamedTuple):
    rounds: int
    reference: float
    value: float
    change: float
    #: The standard error of `change`, and its degrees of freedom.
    error: float
    degrees: int
    #: Student's t with no sample set aside. It has more degrees of freedom: 2 * rounds - 2.
    untrimmed_t: float
    #: The widest gap between neighbouring samples of one side. 0 if both sides are constant.
    jump: float
    #: What a change of 1 is in the row's unit. 0 where the scale is logarithmic.
    size: float

    def margin(self, tail: float) -> float:
        """How far the estimate strays to one side, with the probability `tail`."""
        return t_quantile(tail, self.degrees) * self.error

    def interval(self) -> tuple[float, float] | None:
        """95%, of the value over the reference, minus 1. None where that is no number."""
        if self.rounds < 2 or not self.reference:
            return None
        margin = self.margin(0.025)
        low, high = self.change - margin, self.change + margin
        if not self.size:
            return (math.expm1(low), math.expm1(high)) if high < 700 else None
        low, high = sorted(end * (self.size / self.reference) for end in (low, high))
        return (low, high) if math.isfinite(high - low) else None


def estimate_changes(rows: Sequence[Paired]) -> list[Estimate]:
    """Yuen's trimmed means. Every row has at least one pair."""
    rounds = np.array([len(row.base) for row in rows])
    samples = _table(rows, rounds)
    scaled, size = _rescale(samples, rounds)
    series = np.sort(np.concatenate([scaled, scaled[1:] - scaled[:1]]))
    cut = (rounds * TRIM).astype(np.int64)
    means, variances = _trim(series, rounds, cut)
    tick, jump = _gaps(series[:2])

    apart, together = np.sqrt(variances[0] + variances[1]), np.sqrt(variances[2])
    paired = (together < PAIRING_GAIN * apart) & (rounds >= FEWEST_PAIRED)
    change = np.where(paired, means[2], means[1] - means[0])
    # Trimming can leave a coarse timer with no spread, but not without its error of rounding.
    least_error = tick / np.sqrt(6 * rounds)
    error = np.maximum(np.where(paired, together, apart), least_error)
    degrees = np.maximum(rounds - 2 * cut - 1, 1) * np.where(paired, 1, 2)

    # The two values are shifted alike until they differ by the estimate.
    shift = np.where(paired, (change - means[1] + means[0]) / 2, 0)
    centres = means[:2] + np.array([-shift, shift])
    reference, value = _restore(centres, series[:2], np.sort(samples), rounds, size)
    untrimmed_t = _untrimmed_t(series[:2], rounds, least_error)
    columns = rounds, reference, value, change, error, degrees, untrimmed_t, jump, size
    return list(map(Estimate._make, zip(*(each.tolist() for each in columns), strict=True)))


def _table(rows: Sequence[Paired], rounds: Counts) -> Floats:
    """Side by row by round. NaN fills the shorter rows, and sorts last."""
    table = np.full((2, len(rows), rounds.max()), np.nan)
    present = np.arange(table.shape[2]) < rounds[:, None]
    table[0][present] = np.fromiter(chain.from_iterable(row.base for row in rows), float)
    table[1][present] = np.fromiter(chain.from_iterable(row.head for row in rows), float)
    return table


def _rescale(samples: Floats, rounds: Counts) -> tuple[Floats, Floats]:
    linear = (samples <= 0).any(axis=(0, 2))
    size = np.zeros(len(rounds))
    if not linear.any():
        return np.log(samples), size
    magnitudes = np.sort(np.abs(samples[:, linear]))
    typical = _at(magnitudes, rounds[linear] // 2).max(axis=0)
    largest = _at(magnitudes, rounds[linear] - 1).max(axis=0)
    # A size far below the largest sample would let the squares overflow.
    size[linear] = np.where(typical > largest * 1e-100, typical, np.where(largest, largest, 1))
    scaled = np.empty_like(samples)
    scaled[:, linear] = samples[:, linear] / size[linear, None]
    scaled[:, ~linear] = np.log(samples[:, ~linear])
    return scaled, size


def _trim(series: Floats, rounds: Counts, cut: Counts) -> tuple[Floats, Floats]:
    """The trimmed mean of each sorted series, and that mean's variance."""
    kept = rounds - 2 * cut
    low, high = _at(series, cut), _at(series, rounds - 1 - cut)
    # Counting from `low` keeps a constant series exact, and turns the NaN filling into zeros.
    clipped = np.fmax(np.minimum(series, high[..., None]) - low[..., None], 0)
    total = clipped.sum(axis=2)
    squares = np.maximum((clipped * clipped).sum(axis=2) - total * total / rounds, 0)
    means = low + (total - cut * (high - low)) / kept
    return means, squares / np.maximum(kept * (kept - 1), 1)


def _untrimmed_t(sides: Floats, rounds: Counts, least_error: Floats) -> Floats:
    means, variances = _trim(sides, rounds, np.zeros_like(rounds))
    error = np.maximum(np.sqrt(variances.sum(axis=0)), least_error)
    t: Floats = (means[1] - means[0]) / np.maximum(error, _ROUNDING)
    return t


def _gaps(sides: Floats) -> tuple[Floats, Floats]:
    """The timer's tick at its coarsest, and the widest step on one side. Zeros for constants."""
    within, pooled = np.diff(sides), np.diff(np.sort(np.hstack(list(sides))))
    widest = within.max(axis=(0, 2), where=within > _ROUNDING, initial=0)
    return np.minimum(pooled.min(axis=1, where=pooled > _ROUNDING, initial=np.inf), widest), widest


def _restore(
    centres: Floats, scaled: Floats, samples: Floats, rounds: Counts, size: Floats
) -> Floats:
    """Back to the row's unit, by way of the middle sample so that a constant stays itself."""
    middle, offset = _at(samples, rounds // 2), centres - _at(scaled, rounds // 2)
    with np.errstate(over="ignore", invalid="ignore"):
        values = np.where(size, middle + offset * size, middle * np.exp(offset))
    return np.where(np.isfinite(values), values, middle)


def _at(table: Floats, places: Counts) -> Floats:
    return table[:, np.arange(len(places)), places]
