import math
import random
from statistics import fmean

import pytest

from bot.config import Rounds
from bot.stats.judgement import Paired
from bot.stats.rehearsal import Recorded, rehearse
from bot.stats.whole_suite import estimate_part, judge_suite


def benchmark(rng, factors, rounds=3, noise=0.01, together=0.0):
    """`together` is the noise that all rows of a launch share."""
    shared = [rng.gauss(0, together) for _ in range(2 * rounds)]
    rows = []
    for factor in factors:
        values = [math.exp(each + rng.gauss(0, noise)) for each in shared]
        rows.append(Paired(values[::2], [factor * each for each in values[1::2]], "lower", 0.02))
    return rows


def judge(*benchmarks):
    share = 1 / len(benchmarks)
    return judge_suite([estimate_part(rows, len(rows[0].base), share) for rows in benchmarks])


@pytest.mark.parametrize(
    ("factor", "verdict"),
    [(1.017, "regressed"), (1 / 1.017, "improved"), (1.005, "unchanged"), (1, "unchanged")],
)
def test_a_change_too_small_for_any_row_is_seen_in_the_suite(factor, verdict):
    found = judge(benchmark(random.Random(0), [factor] * 60, noise=0.005))
    assert found.verdict == verdict
    assert found.value == pytest.approx(factor, abs=0.002)


def test_many_benchmarks_of_one_row_make_one_suite():
    rng = random.Random(0)
    assert judge(*(benchmark(rng, [1.017], rounds=2) for _ in range(30))).verdict == "regressed"


@pytest.mark.parametrize("rows", [1, 100], ids=["a benchmark each", "one benchmark"])
def test_a_few_slow_cases_do_not_make_the_suite_slow(rows):
    rng, factors = random.Random(0), [2] * 5 + [1] * 95
    benchmarks = [benchmark(rng, factors[i : i + rows]) for i in range(0, 100, rows)]
    assert judge(*benchmarks).verdict == "unchanged"


@pytest.mark.parametrize("benchmarks", [1, 4])
def test_rows_that_move_together_widen_the_interval_and_raise_no_alarm(benchmarks):
    rng = random.Random(0)
    found = [
        judge(*(benchmark(rng, [1] * 10, together=0.03) for _ in range(benchmarks)))
        for _ in range(300)
    ]
    assert fmean(each.verdict == "regressed" for each in found) <= 0.01
    holds = fmean(each.interval[0] <= 0 <= each.interval[1] for each in found)
    assert holds == pytest.approx(0.95, abs=0.04)


def test_a_case_counts_once_and_a_lower_rate_is_slower():
    rates = [Paired([2.0] * 3, [1.0] * 3, "higher", 0.02, "a") for _ in range(9)]
    found = judge([*rates, Paired([1.0] * 3, [1.0] * 3, "lower", 0.02, "b")])
    assert found.value == pytest.approx(math.sqrt(2))


def test_two_rounds_call_no_change_and_one_case_keeps_the_whole_threshold():
    rng = random.Random(0)
    assert judge(benchmark(rng, [1.5] * 9, rounds=2, noise=0)).verdict == "inconclusive"
    assert judge(benchmark(rng, [1.017], noise=0)).verdict == "unchanged"


def test_narrowed_rounds_and_values_without_a_logarithm_are_left_out():
    late = Paired([1, 1, 1, 1], [1, 1, 9, 9], "lower", 0.02)
    zero = Paired([0, 0], [5, 5], "lower", 0.02)
    assert estimate_part([late, zero], 2, 1)[:2] == (1, 0)
    assert estimate_part([zero], 2, 1) is None
    assert estimate_part([late], 1, 1) is None


@pytest.mark.parametrize(("factor", "rounds"), [(1, 1), (1.012, 6)])
def test_only_an_undecided_suite_asks_for_more_unfiltered_rounds(factor, rounds):
    rng = random.Random(0)
    rows = [
        Recorded([rng.lognormvariate(0, 0.001) for _ in range(60)], "lower", 0.02, factor)
        for _ in range(20)
    ]
    played = rehearse(rows, 1, Rounds(), rng, narrow=True)
    assert {(row.judgement.verdict, row.rounds) for row in played.rows} == {("unchanged", rounds)}
    assert judge_suite([played.suite]).verdict == ("unchanged" if factor == 1 else "regressed")


def test_a_suite_with_regressed_rows_gets_its_verdict_and_then_lets_the_quiet_rows_go():
    rng = random.Random(0)
    rows = [
        Recorded([rng.lognormvariate(0, 0.001) for _ in range(60)], "lower", 0.02, factor)
        for factor in [1.3, 1] * 5
    ]
    played = rehearse(rows, 1, Rounds(), rng, narrow=True)
    assert [row.rounds for row in played.rows] == [6, 3] * 5
    assert judge_suite([played.suite]).verdict == "regressed"
