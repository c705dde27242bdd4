"""Verdicts on values that were not measured side by side. docs/method.md gives the reasoning."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from bot.stats.exact import direction, judge_exact, past_threshold
from bot.stats.judgement import Judgement, Observed
from bot.stats.student import t_quantile
from bot.stats.wording import HUGE, percent

#: The level of the t test for a whole report, and the most for one row. Nights are too wild for
#: these to be error rates: they were chosen on recorded ones.
REPORT_LEVEL = 0.4
ROW_LEVEL = 0.01
#: How many of a row's latest moves tell its noise.
LOOKBACK = 30
#: Moves are cut down to this many times this quantile of them all: they may be real changes.
CLIP_FACTOR = 1.5
CLIP_QUANTILE = 0.9
#: The other rows of the report count as this many moves of a row's own, at most.
BORROWED = 8
#: A change must also be this many times any spike among this many of the latest moves.
SPIKE_FACTOR = 2
SPIKE_LOOKBACK = 8
# A history that never moved may only be short, or coarsely rounded.
_LEAST_NOISE = 0.001


class _Noise(NamedTuple):
    """The root mean square of the moves from one run to the next, and how many there were."""

    size: float
    moves: int


_UNKNOWN = _Noise(0, 0)


def judge_observed(rows: Sequence[Observed]) -> list[Judgement]:
    """Judge all rows of one report. Where no row has a history, the threshold alone decides."""
    noises = _noises([row.past for row in rows])
    if not noises:
        return [judge_exact(row.reference, row.value, row.better, row.threshold) for row in rows]
    return [_judge(row, noise, len(rows)) for row, noise in zip(rows, noises, strict=True)]


def noise_bars(pasts: Sequence[Sequence[float]]) -> list[float]:
    """How far past its threshold `judge_observed` needs each row to move, as a logarithm."""
    noises = _noises(pasts)
    if not noises:
        return [0] * len(pasts)
    return [_bar(past, noise, len(pasts)) for past, noise in zip(pasts, noises, strict=True)]


def _noises(pasts: Sequence[Sequence[float]]) -> list[_Noise]:
    """Empty if no row has a history."""
    noises = [_own_noise(past) if len(past) > 1 else _UNKNOWN for past in pasts]
    known = [noise for noise in noises if noise.moves]
    if not known:
        return []
    typical = _Noise(median_low(n.size for n in known), median_low(n.moves for n in known))
    return [_blend(noise, typical) for noise in noises]


def _bar(past: Sequence[float], noise: _Noise, row_count: int) -> float:
    # A short history has had less chance to show its rare spikes, so it gets a stricter level.
    level = min(REPORT_LEVEL / row_count * noise.moves / LOOKBACK, ROW_LEVEL)
    return max(t_quantile(level, noise.moves) * noise.size, SPIKE_FACTOR * _recent_spike(past))


def _own_noise(past: Sequence[float]) -> _Noise:
    """Moves, unlike distances from a mean, are not all inflated by one real step."""
    moves = sorted(_move(a, b) for a, b in pairwise(past[-LOOKBACK - 1 :]))
    usual = moves[int(CLIP_QUANTILE * (len(moves) - 1))] if len(moves) > 3 else moves[-1]
    size = math.sqrt(sum(min(move, CLIP_FACTOR * usual) ** 2 for move in moves) / len(moves))
    return _Noise(max(size, _LEAST_NOISE), len(moves))


def _recent_spike(past: Sequence[float]) -> float:
    """The second largest move: a spike makes two large ones, and a real step only one."""
    moves = sorted(_move(a, b) for a, b in pairwise(past[-SPIKE_LOOKBACK - 1 :]))
    return moves[-2] if len(moves) > 1 else 0


def _blend(own: _Noise, typical: _Noise) -> _Noise:
    """A short history that is quieter than the report's other rows may be luck."""
    borrowed = min(BORROWED, typical.moves)
    weight = own.moves / (own.moves + borrowed)
    size = max(own.size, own.size**weight * typical.size ** (1 - weight))
    return _Noise(size, own.moves + borrowed)


def _move(a: float, b: float) -> float:
    """The size of the logarithm of the ratio. A move to zero, or across it, counts as huge."""
    if a == b:
        return 0
    if min(a, b) <= 0 <= max(a, b):
        return HUGE
    return min(abs(math.log(abs(a)) - math.log(abs(b))), HUGE)


def _judge(row: Observed, noise: _Noise, row_count: int) -> Judgement:
    margin = t_quantile(0.025, noise.moves) * noise.size
    shown = row.reference, row.value, _interval(row, margin)
    if not past_threshold(row.reference, row.value, row.threshold):
        return Judgement("unchanged", *shown)
    visible = math.log1p(row.threshold) + _bar(row.past, noise, row_count)
    if _move(row.reference, row.value) > visible:
        return Judgement(direction(row.reference, row.value, row.better), *shown)
    whose = "this row moves" if len(row.past) > 1 else "it has no history, and other rows move"
    reason = (
        f"{whose} by about {percent(max(noise.size, _recent_spike(row.past)))} from run to run, "
        f"so only a change of {percent(visible)} or more would stand out"
    )
    worse = direction(row.reference, row.value, row.better) == "regressed"
    suspect = worse and _move(row.reference, row.value) > margin
    return Judgement("inconclusive", *shown, reason, suspect=suspect)


def _interval(row: Observed, margin: float) -> tuple[float, float] | None:
    ratio = row.value / row.reference if row.reference else 0
    if ratio <= 0 or margin >= HUGE or not math.isfinite(high := ratio * math.exp(margin)):
        return None
    return ratio * math.exp(-margin) - 1, high - 1
