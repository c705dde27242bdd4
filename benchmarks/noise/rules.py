"""benchbot's rules, and other tools' published ones restated. Of those, only slowdowns count."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from random import Random
from statistics import fmean, median, quantiles

from benchmarks.noise.recordings import ROUNDS
from benchmarks.noise.reports import Answer, Report, Row, Rule
from bot.config import Config, Rounds
from bot.stats.judgement import Observed
from bot.stats.ranks import rank_sum_p
from bot.stats.rehearsal import Recorded, rehearse
from bot.stats.stored import judge_observed
from bot.stats.student import t_quantile

THRESHOLD = Config().threshold


def benchbot_interleaved(*, narrow: bool = True, most: int = ROUNDS) -> Rule:
    rng, limits = Random(0), Rounds(max=most)

    def rule(report: Report) -> list[Answer]:
        rows = [Recorded(row.costs, "lower", THRESHOLD, 1 + row.slowdown) for row in report]
        played = rehearse(rows, 1, limits, rng, narrow=narrow)
        return [Answer(row.judgement.verdict, row.rounds) for row in played]

    return rule


def benchbot_stored(report: Report) -> list[Answer]:
    rows = [
        Observed(costs[-2], costs[-1] * (1 + slowdown), costs[:-1], "lower", THRESHOLD)
        for costs, slowdown in report
    ]
    return [Answer(each.verdict) for each in judge_observed(rows)]


def _answer(slower: bool, launches: float = 1) -> Answer:
    return Answer("regressed" if slower else "unchanged", launches)


def _deviation(values: Sequence[float]) -> float:
    mean = fmean(values)
    return math.sqrt(sum((each - mean) ** 2 for each in values) / (len(values) - 1))


def _until_steady(costs: list[float]) -> list[float]:
    batches = (costs[:count] for count in (3, 6, 9, 12))
    return next((each for each in batches if _deviation(each) <= 0.02 * fmean(each)), costs[:15])


def _medians(row: Row) -> Answer:
    base = _until_steady(row.costs)
    head = _until_steady(row.costs[len(base) :])
    slower = median(base) < 0.98 * median(head) * (1 + row.slowdown)
    return _answer(slower, (len(base) + len(head)) / 2)


def _u_test(level: float, factor: float) -> Callable[[Row], Answer]:
    """On ten launches a side in turns, which is these tools' best case."""

    def judge(row: Row) -> Answer:
        base, head = row.costs[0:20:2], [each * (1 + row.slowdown) for each in row.costs[1:20:2]]
        slower = median(head) > factor * median(base) and 2 * rank_sum_p(base, head) < level
        return _answer(slower, 10)

    return judge


def _doubled(row: Row) -> Answer:
    return _answer(row.costs[1] * (1 + row.slowdown) > 2 * row.costs[0])


def _by_row(judge: Callable[[Row], Answer]) -> Rule:
    return lambda report: list(map(judge, report))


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


INTERLEAVED_PEERS = {
    "unified-runtime: medians, 2%": _by_row(_medians),
    "benchstat, compare.py: U test at 0.05": _by_row(_u_test(0.05, 1)),
    "asv: U test at 0.002, and 1.1×": _by_row(_u_test(0.002, 1.1)),
    "github-action-benchmark: 2×": _by_row(_doubled),
}
STORED_PEERS = {
    "unified-runtime: 2%": _above(lambda past: past[-1] / 0.98),
    "Bencher: t test at 0.99": _above(lambda past: _deviations(past, _prediction)),
    "rustc-perf: Q3 + 3 IQR": _above(_fence),
    "conbench: z above 5": _above(lambda past: _deviations(past, lambda _nights: 5)),
    "github-action-benchmark: 2×": _above(lambda past: 2 * past[-1]),
}
