"""What a benchmark's time buys: how many rounds, and how small a change they can show."""

import math

from bot.config import Rounds
from bot.stats.interleaved import FEWEST_TO_CALL
from bot.stats.student import t_quantile

#: The share of the runs that may miss a change of the detectable size.
MISSED = 0.2


def affordable_rounds(limits: Rounds, seconds: float) -> tuple[int, int]:
    """The most rounds that any row gets, and that a suspect gets, if each takes `seconds`."""
    if not seconds:
        return limits.max, limits.max
    clock = max(limits.time, limits.min * seconds)
    usual, suspect = (
        max(limits.min, int(min(limits.max, budget / seconds)))
        for budget in (clock, clock + limits.overtime_seconds)
    )
    return usual, suspect


def detectable_change(noise: float, threshold: float, level: float, rounds: int) -> float | None:
    """A change must clear both the test and the threshold, with room for its own error.

    `noise` and the result are logarithms of ratios. None where the rounds are too few for any.
    """
    if rounds < FEWEST_TO_CALL:
        return None
    error, degrees = noise * math.sqrt(2 / rounds), 2 * rounds - 2
    bar = max(t_quantile(level, degrees) * error, math.log1p(threshold))
    return bar + t_quantile(MISSED, degrees) * error
