"""Verdicts on rows whose two sides were measured in turns. docs/method.md gives the reasoning."""

import math
from collections.abc import Sequence

from bot.config import Rounds
from bot.verdict.estimate import Estimate, estimate_changes
from bot.verdict.exact import direction, past_threshold
from bot.verdict.judgement import Judgement, Paired
from bot.verdict.ranks import rank_sum_p, separation_p, signed_rank_p

#: The chance of any false regression in a whole report. False gains have as much again.
ALLOWANCE = 0.01


def judge_pairs(rows: Sequence[Paired], share: float, rounds: Rounds) -> list[Judgement]:
    """Judge one benchmark's rows, each of which has at least one pair."""
    if not rows:
        return []
    level = ALLOWANCE * share / len(rows) / 7
    pairs = zip(rows, estimate_changes(rows), strict=True)
    return [_judge(row, estimate, level, rounds) for row, estimate in pairs]


def _judge(row: Paired, estimate: Estimate, level: float, rounds: Rounds) -> Judgement:
    shown = estimate.reference, estimate.value, estimate.interval()
    n = estimate.rounds
    if past_threshold(estimate.reference, estimate.value, row.threshold):
        verdict = direction(estimate.reference, estimate.value, row.better)
        low, high = (row.base, row.head) if estimate.change > 0 else (row.head, row.base)
        differences = [b - a for a, b in zip(low, high, strict=True)]
        if min(rank_sum_p(low, high), signed_rank_p(differences)) <= level:
            return Judgement(verdict, *shown)
        clear = max(low) < min(high) and abs(estimate.change) > estimate.margin(level)
        if n > 2 and separation_p(n) > level and clear:
            return Judgement(verdict, *shown, wants_more=n < rounds.max)
    elif n > 1 and abs(estimate.change) + estimate.margin() <= math.log1p(2 * row.threshold):
        return Judgement("unchanged", *shown)
    reason = f"too noisy to decide in {n} rounds"
    return Judgement("inconclusive", *shown, reason, wants_more=n < rounds.max)
