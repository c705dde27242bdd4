"""Verdicts on rows whose two sides were measured in turns. docs/method.md gives the reasoning."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from bot.config import Rounds
from bot.results import Verdict
from bot.stats.estimate import Estimate, estimate_changes
from bot.stats.exact import direction, past_threshold
from bot.stats.judgement import Judgement, Paired
from bot.stats.ranks import rank_sum_p, separation_p, signed_rank_p
from bot.stats.wording import percent

#: The most that a whole report may risk of a false regression. False gains have as much again.
ALLOWANCE = 0.01
#: The paired rank test's level, as a share of the unpaired one's.
PAIRED_WEIGHT = 0.25
#: No change is called on fewer rounds than the first, nor left alone on fewer than the second.
FEWEST_TO_CALL = 3
FEWEST_TO_STOP = 6
#: `unchanged` rules out this many thresholds, by two one-sided tests at this level.
EQUIVALENCE = 2
EQUIVALENCE_LEVEL = 0.05
#: An unchanged row this near its threshold is measured on, up to this many rounds.
CLOSE_CALL = 0.7
CLOSE_CALL_ROUNDS = 10
#: From this round on, a row is given up if its t lags behind a line that rises to this at the end.
FEWEST_TO_GIVE_UP = 8
PROMISING_T = 3


@dataclass(frozen=True, slots=True)
class _Benchmark:
    """What the verdict on one row needs to know of the rest."""

    last_round: int
    allowance: float
    #: One row's part of the allowance, for one look.
    level: float
    #: Every row's `jump`, sorted.
    jumps: list[float]


def judge_pairs(rows: Sequence[Paired], share: float, rounds: Rounds) -> list[Judgement]:
    """Judge one benchmark's rows, each of which has at least one pair."""
    if not rows:
        return []
    estimates, benchmark = _survey(rows, share, rounds)
    judgements = []
    for row, each in zip(rows, estimates, strict=True):
        verdict, more = _decide(row, each, benchmark)
        reason = _doubt(each, row.threshold, benchmark) if verdict == "inconclusive" else None
        judgements.append(
            Judgement(verdict, each.reference, each.value, each.interval(), reason, more)
        )
    return judgements


def want_more(rows: Sequence[Paired], share: float, rounds: Rounds) -> list[bool]:
    """Only the `wants_more` of `judge_pairs`, for between two rounds, while the GPU waits."""
    if not rows:
        return []
    estimates, benchmark = _survey(rows, share, rounds)
    return [_decide(row, each, benchmark)[1] for row, each in zip(rows, estimates, strict=True)]


def _survey(
    rows: Sequence[Paired], share: float, rounds: Rounds
) -> tuple[list[Estimate], _Benchmark]:
    estimates = estimate_changes(rows)
    level, jumps = row_level(len(rows), share, rounds), sorted(each.jump for each in estimates)
    return estimates, _Benchmark(rounds.max, ALLOWANCE * share, level, jumps)


def row_level(rows: int, share: float, rounds: Rounds) -> float:
    """The one-sided p-value at which a row has changed: Bonferroni over rows, looks and tests.

    A look is a round at which measuring may stop on a change. One more is counted for a run that
    is cut short before the first of those.
    """
    looks = max(rounds.max - max(rounds.min, FEWEST_TO_STOP) + 1, 1) + 1
    return ALLOWANCE * share / rows / looks / (1 + PAIRED_WEIGHT)


def _decide(row: Paired, estimate: Estimate, benchmark: _Benchmark) -> tuple[Verdict, bool]:
    """The verdict, and whether another round is worth its time."""
    rounds_left = estimate.rounds < benchmark.last_round
    if past_threshold(estimate.reference, estimate.value, row.threshold):
        verdict = direction(estimate.reference, estimate.value, row.better)
        low, high = (row.base, row.head) if estimate.change > 0 else (row.head, row.base)
        # Nobody believes a change whose interval holds zero, whatever the ranks say.
        apart = abs(estimate.change) > estimate.margin(0.025)
        if apart and _ranks_differ(low, high, estimate, benchmark.level):
            return verdict, False
        if max(low) < min(high) and _is_clean_break(estimate, benchmark):
            return verdict, rounds_left and not _humps_ruled_out(estimate, benchmark)
    elif estimate.rounds > 1 and _rules_out(estimate, EQUIVALENCE * row.threshold):
        return "unchanged", rounds_left and _is_close_call(estimate, row.threshold)
    return "inconclusive", rounds_left and _has_hope(estimate, row.threshold, benchmark.last_round)


def _ranks_differ(
    low: Sequence[float], high: Sequence[float], estimate: Estimate, level: float
) -> bool:
    """The second test sees through drift, which moves both sides of a round alike."""
    if separation_p(estimate.rounds) > level or estimate.rounds < FEWEST_TO_CALL:
        return False
    return rank_sum_p(low, high) <= level or signed_rank_p(low, high) <= level * PAIRED_WEIGHT


def _is_clean_break(estimate: Estimate, benchmark: _Benchmark) -> bool:
    """For sides that do not overlap, in too few rounds for any rank test to speak.

    A t test can speak, but it is blind to noise with two humps when each side happens to stay on
    one. That risk is counted for every row that shows such jumps. A row without any spread may be
    a timer between two ticks, whose chance to split so is averaged over where it lies.
    """
    n = estimate.rounds
    if n < FEWEST_TO_CALL or separation_p(n) <= benchmark.level:
        return False
    tick_risk = 0 if estimate.jump else separation_p(n) / (2 * n + 1)
    risk = 2 * _jumpy_rows(estimate, benchmark) * 0.25**n + tick_risk
    return risk <= benchmark.allowance and abs(estimate.change) > estimate.margin(benchmark.level)


def _humps_ruled_out(estimate: Estimate, benchmark: _Benchmark) -> bool:
    """Whether a clean break stands even if this row has two humps that have not shown yet."""
    risk = 4 * (1 + _jumpy_rows(estimate, benchmark)) * 0.25**estimate.rounds
    return estimate.rounds >= FEWEST_TO_STOP and risk <= benchmark.allowance


def _jumpy_rows(estimate: Estimate, benchmark: _Benchmark) -> int:
    """How many rows jump by themselves as far as half of this change."""
    return len(benchmark.jumps) - bisect_left(benchmark.jumps, abs(estimate.change) / 2)


def _rules_out(estimate: Estimate, change: float, shrink: float = 1) -> bool:
    reach = abs(estimate.change) + shrink * estimate.margin(EQUIVALENCE_LEVEL)
    return reach <= math.log1p(change) + 1e-12


def _is_close_call(estimate: Estimate, threshold: float) -> bool:
    return (
        estimate.rounds < CLOSE_CALL_ROUNDS
        and abs(estimate.change) > CLOSE_CALL * math.log1p(threshold)
        and not _rules_out(estimate, threshold)
    )


def _has_hope(estimate: Estimate, threshold: float, last_round: int) -> bool:
    """Whether the row is on its way to a change, or to `unchanged` by half of the rounds."""
    progress = estimate.rounds / last_round
    return (
        estimate.rounds < FEWEST_TO_GIVE_UP
        or abs(estimate.change) >= PROMISING_T * progress * estimate.error
        or (
            abs(estimate.change) <= math.log1p(threshold)
            and _rules_out(estimate, EQUIVALENCE * threshold, shrink=math.sqrt(2 * progress))
        )
    )


def _doubt(estimate: Estimate, threshold: float, benchmark: _Benchmark) -> str:
    n = estimate.rounds
    if n < FEWEST_TO_CALL:
        measured = "1 round" if n == 1 else f"{n} rounds"
        return f"{measured} cannot show a change of any size; that takes {FEWEST_TO_CALL} or more"
    gap, visible = abs(estimate.change), estimate.margin(benchmark.level)
    if estimate.size:
        gap, visible = math.log1p(gap), math.log1p(visible)
    visible = max(visible, math.log1p(threshold))
    if gap > visible:
        return f"{n} rounds cannot tell a gap of {percent(gap)} from outliers or a coarse timer"
    return f"too noisy: {n} rounds could confirm only a change of {percent(visible)} or more"
