"""benchbot's rules, and other tools' published ones restated. Of those, only slowdowns count."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from random import Random
from statistics import fmean, median, quantiles
from unittest.mock import patch

from benchmarks.noise.recordings import ROUNDS
from benchmarks.noise.reports import Answer, Answers, Report, Row, Rule
from bot.compare.judge_suites import judge_suites
from bot.compare.result import Column, ComparedRow, Comparison
from bot.config import Config, Rounds
from bot.report.headline import Tally
from bot.results import RowKey
from bot.stats import estimate, interleaved
from bot.stats.judgement import Observed
from bot.stats.ranks import rank_sum_p
from bot.stats.rehearsal import Recorded, Rehearsal, rehearse
from bot.stats.stored import judge_observed
from bot.stats.student import t_quantile

THRESHOLD = Config().threshold


def benchbot_interleaved(
    limits: Rounds | None = None,
    *,
    narrow: bool = True,
    round_seconds: float = 0,
    apart: bool = False,
) -> Rule:
    """With `apart`, each row is a benchmark of its own, as the variants of a matrix are."""
    rng = Random(0)

    def rule(report: Report) -> Answers:
        rows = [Recorded(row.costs, "lower", THRESHOLD, 1 + row.slowdown) for row in report]
        benchmarks = [[row] for row in rows] if apart else [rows]
        share, rounds = 1 / len(benchmarks), limits or Rounds()
        played = [
            rehearse(each, share, rounds, rng, narrow=narrow, round_seconds=round_seconds)
            for each in benchmarks
        ]
        comparison = _as_comparison(played)
        return Answers(
            [Answer(row.judgement.verdict, row.launches) for each in played for row in each.rows],
            green=Tally.of(comparison).level == "green",
            suite=comparison.suites[0].verdict,
        )

    return rule


def _as_comparison(played: Sequence[Rehearsal]) -> Comparison:
    """Enough of one for the headline's own code to choose the colour."""
    rows = [
        ComparedRow(
            key=RowKey("", "", "", str(index), "time"),
            unit="s",
            better="lower",
            exact=False,
            values=[found.reference, found.value],
            changes=[],
            threshold=THRESHOLD,
            verdict=found.verdict,
            suspect=found.suspect,
        )
        for index, (found, *_) in enumerate(row for each in played for row in each.rows)
    ]
    parts = [each.suite for each in played if each.suite]
    suites = judge_suites(rows, {("", ""): parts} if parts else {})
    columns = [Column("base", "reference"), Column("head", "candidate")]
    return Comparison(columns, THRESHOLD, rows, suites)


def without_pairing(rule: Rule) -> Rule:
    """benchbot with its paired estimate and its paired test taken out, to show what they earn."""

    def unpaired(report: Report) -> Answers:
        with (
            patch.object(estimate, "PAIRING_GAIN", 0),
            patch.object(interleaved, "signed_rank_p", lambda _low, _high: 1),
        ):
            return rule(report)

    return unpaired


def benchbot_stored(report: Report) -> Answers:
    rows = [
        Observed(costs[-2], costs[-1] * (1 + slowdown), costs[:-1], "lower", THRESHOLD)
        for costs, slowdown in report
    ]
    return Answers([Answer(each.verdict) for each in judge_observed(rows)])


def _answer(slower: bool, launches: float = 1) -> Answer:
    return Answer("regressed" if slower else "unchanged", launches)


def _deviation(values: Sequence[float]) -> float:
    mean = fmean(values)
    return math.sqrt(sum((each - mean) ** 2 for each in values) / (len(values) - 1))


def _until_steady(costs: list[float], most: int) -> list[float]:
    batches = (costs[:count] for count in range(3, most, 3))
    steady = (each for each in batches if _deviation(each) <= 0.02 * fmean(each))
    return next(steady, costs[:most])


def _medians(most: int) -> Callable[[Row], Answer]:
    def judge(row: Row) -> Answer:
        base = _until_steady(row.costs, most)
        head = _until_steady(row.costs[len(base) :], most)
        slower = median(base) < 0.98 * median(head) * (1 + row.slowdown)
        return _answer(slower, (len(base) + len(head)) / 2)

    return judge


def _u_test(level: float, factor: float, rounds: int) -> Callable[[Row], Answer]:
    """On launches in turns, which is these tools' best case."""

    def judge(row: Row) -> Answer:
        base = row.costs[0 : 2 * rounds : 2]
        head = [each * (1 + row.slowdown) for each in row.costs[1 : 2 * rounds : 2]]
        slower = median(head) > factor * median(base) and 2 * rank_sum_p(base, head) < level
        return _answer(slower, rounds)

    return judge


def _doubled(row: Row) -> Answer:
    return _answer(row.costs[1] * (1 + row.slowdown) > 2 * row.costs[0])


def _by_row(judge: Callable[[Row], Answer]) -> Rule:
    return lambda report: Answers(list(map(judge, report)))


def _above(limit: Callable[[list[float]], float]) -> Rule:
    """A rule that holds tonight's cost against a limit drawn from the nights before."""
    return _by_row(lambda row: _answer(row.costs[-1] * (1 + row.slowdown) > limit(row.costs[:-1])))


def _deviations(past: list[float], count: Callable[[int], float]) -> float:
    return fmean(past) + count(len(past)) * _deviation(past) if len(past) > 2 else math.inf


def _prediction(nights: int) -> float:
    return t_quantile(0.01, nights - 1) * math.sqrt(1 + 1 / nights)


def _fence(past: list[float]) -> float:
    moves = [abs(b / a - 1) for a, b in pairwise(past)]
    low, _, high = quantiles(moves) if len(moves) > 4 else (0.002, 0.002, 0.002)
    return past[-1] * (1 + high + 3 * (high - low))


def interleaved_peers(most_rounds: int = ROUNDS) -> dict[str, Rule]:
    """Each with the launches that it usually takes, if there is time for them."""
    ten = min(10, most_rounds)
    return {
        "unified-runtime: medians, 2%": _by_row(_medians(min(15, most_rounds))),
        "benchstat, compare.py: U test at 0.05": _by_row(_u_test(0.05, 1, ten)),
        "asv: U test at 0.002, and 1.1×": _by_row(_u_test(0.002, 1.1, ten)),
        "github-action-benchmark: 2×": _by_row(_doubled),
    }


STORED_PEERS = {
    "unified-runtime: 2%": _above(lambda past: past[-1] / 0.98),
    "Bencher: t test at 0.99": _above(lambda past: _deviations(past, _prediction)),
    "rustc-perf: Q3 + 3 IQR": _above(_fence),
    "conbench: z above 5": _above(lambda past: _deviations(past, lambda _nights: 5)),
    "github-action-benchmark: 2×": _above(lambda past: 2 * past[-1]),
}
