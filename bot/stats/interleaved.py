"""Verdicts on rows whose two sides were measured in turns. docs/method.md gives the reasoning."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bot.config import Rounds
from bot.results import Verdict
from bot.stats.estimate import Estimate, estimate_changes
from bot.stats.exact import direction, past_threshold
from bot.stats.humps import Humps
from bot.stats.judgement import Judgement, Paired
from bot.stats.ranks import rank_sum_p, separation_p, signed_rank_p
from bot.stats.student import t_quantile
from bot.stats.warmup import agrees, with_warmup
from bot.stats.wording import percent

#: The most that a whole report may risk of a false regression. False gains have as much again.
ALLOWANCE = 0.01
#: Each look has two tests. This is the second one's level, as a share of the first one's.
SECOND_TEST = 0.25
#: The part of the allowance that is kept for the round at which a limit ends the run.
LAST_LOOK = 0.5
#: No change is called on fewer rounds than the first, nor left alone on fewer than the second.
FEWEST_TO_CALL = 3
FEWEST_TO_STOP = 6
#: `unchanged` rules out this many thresholds, by two one-sided tests at this level.
EQUIVALENCE = 2
EQUIVALENCE_LEVEL = 0.05
#: An unchanged row this near its threshold is measured on, up to this many rounds. A missed gain
#: costs less than a missed regression.
CLOSE_CALL = {"regressed": 0.65, "improved": 0.85}
CLOSE_CALL_ROUNDS = 20
#: From this round on, a row is given up if its t lags behind a line that rises to this at the end.
FEWEST_TO_GIVE_UP = 7
PROMISING_T = 3


class Levels(NamedTuple):
    """The one-sided p-values at which a row has changed: Bonferroni over rows, looks and tests.

    A look is a round after which measuring may end. A run that a limit ends has one last look,
    whenever that comes, so a short run pays nothing for the looks that it never takes.
    """

    #: For ending a row's measuring early. All such looks share one part of the allowance.
    to_stop: float
    #: For the last look, which has the other part to itself.
    at_limit: float

    @classmethod
    def of(cls, rows: int, share: float, limits: Rounds) -> "Levels":
        whole = ALLOWANCE * share / rows / (1 + SECOND_TEST)
        early_looks = max(limits.max - max(limits.min, FEWEST_TO_STOP), 1)
        return cls(whole * (1 - LAST_LOOK) / early_looks, whole * LAST_LOOK)


class RowState(NamedTuple):
    verdict: Verdict
    #: Whether another round is worth its time.
    wants_more: bool
    #: Past the threshold in the worse direction, with a 95% interval that excludes 0.
    probably_worse: bool = False


@dataclass(frozen=True, slots=True)
class _Benchmark:
    """What the verdict on one row needs to know of the rest."""

    last_round: int
    allowance: float
    levels: Levels
    humps: Humps


def judge_pairs(rows: Sequence[Paired], share: float, rounds: Rounds) -> list[Judgement]:
    """Judge one benchmark's rows, each of which has at least one pair."""
    if not rows:
        return []
    decided, benchmark = _survey(rows, share, rounds)
    judgements = []
    for row, (each, (verdict, more, probably_worse)) in zip(rows, decided, strict=True):
        judgement = Judgement(verdict, each.reference, each.value, each.interval(), None, more)
        if verdict == "inconclusive":
            judgement.reason = _doubt(each, row.threshold, benchmark)
            judgement.suspect = probably_worse
        judgements.append(judgement)
    return judgements


def decide_pairs(rows: Sequence[Paired], share: float, rounds: Rounds) -> list[RowState]:
    """`judge_pairs` without its figures and words, for between two rounds, while the GPU waits."""
    return [state for _, state in _survey(rows, share, rounds)[0]] if rows else []


def _survey(
    rows: Sequence[Paired], share: float, rounds: Rounds
) -> tuple[list[tuple[Estimate, RowState]], _Benchmark]:
    """Each row's state, and the estimate that it rests on."""
    warm = [index for index, row in enumerate(rows) if agrees(row)]
    both = estimate_changes([*rows, *(with_warmup(rows[index]) for index in warm)])
    estimates, counted = both[: len(rows)], dict(zip(warm, both[len(rows) :], strict=True))
    levels, humps = Levels.of(len(rows), share, rounds), Humps(rows, estimates)
    benchmark = _Benchmark(rounds.max, ALLOWANCE * share, levels, humps)
    decided = []
    for index, (row, estimate) in enumerate(zip(rows, estimates, strict=True)):
        longer, has_rounds_left = counted.get(index), estimate.rounds < rounds.max
        if longer and _is_unchanged(row, longer) and not _has_moved(row, estimate):
            more = has_rounds_left and _is_close_call(row, longer)
            decided.append((longer, RowState("unchanged", more)))
        else:
            state = _decide(row, estimate, benchmark)
            # Its rounds alone do not end a row that has moved once its warm-up is counted.
            more = bool(longer and has_rounds_left and _has_moved(row, longer))
            more &= state.verdict == "unchanged"
            decided.append((estimate, state._replace(wants_more=True) if more else state))
    return decided, benchmark


def _has_moved(row: Paired, estimate: Estimate) -> bool:
    return past_threshold(estimate.reference, estimate.value, row.threshold)


def _is_unchanged(row: Paired, estimate: Estimate) -> bool:
    return (
        estimate.rounds > 1
        and not _has_moved(row, estimate)
        and _rules_out(estimate, EQUIVALENCE * row.threshold)
    )


def _decide(row: Paired, estimate: Estimate, benchmark: _Benchmark) -> RowState:
    n, last = estimate.rounds, benchmark.last_round
    if _has_moved(row, estimate):
        # Nobody believes a change whose interval holds zero, whatever the ranks say.
        if n > 1 and abs(estimate.change) > estimate.margin(0.025):
            return _decide_likely_change(row, estimate, benchmark)
    elif _is_unchanged(row, estimate):
        return RowState("unchanged", n < last and _is_close_call(row, estimate))
    return RowState("inconclusive", n < last and _has_hope(estimate, row.threshold, last))


def _decide_likely_change(row: Paired, estimate: Estimate, benchmark: _Benchmark) -> RowState:
    """The verdict is that of the last look. Unless it is final, the row asks for another round."""
    verdict = direction(estimate.reference, estimate.value, row.better)
    called = _sides_differ(row, estimate, benchmark, benchmark.levels.at_limit)
    final = called and _is_final(row, estimate, benchmark)
    return RowState(
        verdict if called else "inconclusive",
        wants_more=estimate.rounds < benchmark.last_round and not final,
        probably_worse=verdict == "regressed",
    )


def _sides_differ(row: Paired, estimate: Estimate, benchmark: _Benchmark, level: float) -> bool:
    if estimate.rounds < FEWEST_TO_CALL:
        return False
    low, high = (row.base, row.head) if estimate.change > 0 else (row.head, row.base)
    if separation_p(estimate.rounds) > level:
        return max(low) < min(high) and _is_clean_break(estimate, benchmark, level)
    # The second test sees through drift, which moves both sides of a round alike.
    return rank_sum_p(low, high) <= level or signed_rank_p(low, high) <= level * SECOND_TEST


def _is_clean_break(estimate: Estimate, benchmark: _Benchmark, level: float) -> bool:
    """For sides that do not overlap, in too few rounds for any rank test to speak.

    A t test can speak, but it is blind to noise with two humps when each side happens to stay on
    one. That risk is counted for every row that shows such humps. A row without any spread may be
    a timer between two ticks, whose chance to split so is averaged over where it lies.
    """
    n, gap = estimate.rounds, abs(estimate.change)
    untrimmed = abs(estimate.untrimmed_t) > t_quantile(level, 2 * n - 2)
    if not untrimmed and gap <= estimate.margin(level * SECOND_TEST):
        return False
    tick_risk = 0 if estimate.jump else separation_p(n) / (2 * n + 1)
    return 2 * benchmark.humps.like(gap) * 0.25**n + tick_risk <= benchmark.allowance


def _is_final(row: Paired, estimate: Estimate, benchmark: _Benchmark) -> bool:
    """Whether a call is sure enough to stop on, even if the row has humps that have not shown."""
    n, level = estimate.rounds, benchmark.levels.to_stop
    if n < FEWEST_TO_STOP or not _sides_differ(row, estimate, benchmark, level):
        return False
    if separation_p(n) <= level:
        return True
    # Trimming lets a sample on the other hump pass, so humps that do show count four times.
    humps = 1 + 4 * benchmark.humps.like(abs(estimate.change))
    return 4 * humps * 0.25**n <= benchmark.allowance


def _rules_out(estimate: Estimate, change: float, shrink: float = 1) -> bool:
    reach = abs(estimate.change) + shrink * estimate.margin(EQUIVALENCE_LEVEL)
    return reach <= math.log1p(change) + 1e-12


def _is_close_call(row: Paired, estimate: Estimate) -> bool:
    near = CLOSE_CALL[direction(estimate.reference, estimate.value, row.better)]
    return (
        estimate.rounds < CLOSE_CALL_ROUNDS
        and abs(estimate.change) > near * math.log1p(row.threshold)
        and not _rules_out(estimate, row.threshold)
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
    gap, visible = abs(estimate.change), estimate.margin(benchmark.levels.at_limit)
    if estimate.size:
        gap, visible = math.log1p(gap), math.log1p(visible)
    visible = max(visible, math.log1p(threshold))
    if gap > visible:
        return f"{n} rounds cannot tell a gap of {percent(gap)} from outliers or a coarse timer"
    return f"too noisy: {n} rounds could confirm only a change of {percent(visible)} or more"
