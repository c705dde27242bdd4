"""The verdict on a row without noise, and what "past the threshold" means for every row."""

from bot.results import Better, Verdict
from bot.stats.judgement import Judgement

#: A suite as a whole has changed when it moves by this share of its rows' threshold.
SUITE_THRESHOLD = 0.5
# Converting a unit moves a value's last bits, which must not carry it over the threshold.
_ROUNDING = 1e-14


def judge_exact(reference: float, value: float, better: Better, threshold: float) -> Judgement:
    if past_threshold(reference, value, threshold):
        return Judgement(direction(reference, value, better), reference, value)
    return Judgement("unchanged", reference, value)


def past_threshold(reference: float, value: float, threshold: float) -> bool:
    """The gap is held against the smaller value, so that the two sides can be swapped."""
    smaller = min(abs(reference), abs(value))
    return abs(value - reference) > smaller * (threshold + _ROUNDING * (1 + threshold))


def direction(reference: float, value: float, better: Better) -> Verdict:
    return "regressed" if (value > reference) == (better == "lower") else "improved"
