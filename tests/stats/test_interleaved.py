import math
import random
import re
from statistics import fmean

import pytest
from scipy import stats

from benchmarks.noise.simulated import NOISES
from bot.config import Rounds
from bot.stats.estimate import estimate_changes
from bot.stats.interleaved import judge_pairs
from bot.stats.judgement import Paired
from bot.stats.ranks import rank_sum_p, signed_rank_p
from bot.stats.rehearsal import Recorded, rehearse

WOBBLE = [0, 0.01, -0.01, 0.005, -0.005, 0.002]


def normal(rng, noise, count=60):
    return [100 * rng.lognormvariate(0, noise) for _ in range(count)]


def judge(base, head, others=(), share=1, **rounds):
    rows = [Paired(base, head, "lower", 0.02), *others]
    return judge_pairs(rows, share, Rounds(**rounds))[0]


def play(rows, rng, narrow=True, **rounds):
    recorded = [Recorded(values, "lower", 0.02, factor) for values, factor in rows]
    return rehearse(recorded, 1, Rounds(**rounds), rng, narrow=narrow).rows


def clean(value, rounds):
    return [value * (1 + each) for each in WOBBLE[:rounds]]


@pytest.mark.parametrize("rounds", [4, 12, 50, 51])
def test_rank_tests_agree_with_scipy(rounds):
    rng = random.Random(rounds)
    low, high = normal(rng, 0.1, rounds), [1.03 * each for each in normal(rng, 0.1, rounds)]
    how = {"alternative": "greater", "method": "exact" if rounds <= 50 else "asymptotic"}
    assert rank_sum_p(low, high) == pytest.approx(stats.mannwhitneyu(high, low, **how).pvalue)
    gaps = [math.log(b / a) for a, b in zip(low, high, strict=True)]
    expected = stats.wilcoxon(gaps, alternative="greater", method="exact").pvalue
    assert signed_rank_p(low, high) == pytest.approx(expected, rel=0.1 if rounds > 50 else 1e-6)


def test_the_estimate_is_yuens():
    rng = random.Random(2)
    base, head = normal(rng, 0.1, 11), normal(rng, 0.1, 11)
    longer = Paired(normal(rng, 1, 20), normal(rng, 1, 20), "lower", 0.02)
    estimate, _ = estimate_changes([Paired(base, head, "lower", 0.02), longer])
    logs = [[math.log(each) for each in side] for side in (head, base)]
    expected = stats.ttest_ind(*logs, trim=0.2)
    assert estimate.change / estimate.error == pytest.approx(expected.statistic)
    assert estimate.degrees == expected.df
    assert math.log(estimate.value / estimate.reference) == pytest.approx(estimate.change)


def test_intervals_hold_the_true_change_about_19_times_in_20():
    rng = random.Random(0)
    rows = [Paired(normal(rng, 0.05, 10), normal(rng, 0.05, 10), "lower", 0) for _ in range(2000)]
    intervals = [each.interval for each in judge_pairs(rows, 1, Rounds())]
    assert fmean(low <= 0 <= high for low, high in intervals) == pytest.approx(0.95, abs=0.025)


@pytest.mark.parametrize("most", [3, 5, 30])
@pytest.mark.parametrize("noise", NOISES)
def test_unchanged_code_seldom_raises_an_alarm(noise, most):
    rng, calls = random.Random(0), 0
    for _ in range(100):
        played = play([(NOISES[noise](rng), 1) for _ in range(10)], rng, max=most)
        calls += any(row.judgement.verdict in ("regressed", "improved") for row in played)
    assert calls <= 2  # 1% for each direction


@pytest.mark.parametrize("narrow", [True, False])
def test_a_slowed_row_is_caught_among_many_and_the_rest_stop_early(narrow):
    rng = random.Random(0)
    for _ in range(10):
        rows = [(normal(rng, 0.007), 1.05 if i == 0 else 1) for i in range(60)]
        slowed, *rest = play(rows, rng, narrow)
        assert slowed.judgement.verdict == "regressed"
        assert {row.judgement.verdict for row in rest} == {"unchanged"}
        assert slowed.rounds <= 12
        assert not narrow or fmean(row.rounds for row in rest) < 3.5


def test_pairing_sees_through_drift():
    rng = random.Random(0)
    values = [each * 1.05 ** (i // 2) for i, each in enumerate(normal(rng, 0.005))]
    ((judgement, _, _),) = play([(values, 1.05)], rng)
    assert judgement.verdict == "regressed"
    assert judgement.value / judgement.reference == pytest.approx(1.05, abs=0.01)


def test_an_outlier_neither_makes_nor_hides_a_change():
    assert judge(clean(100, 6), [*clean(100, 5), 900]).verdict == "unchanged"
    assert judge([*clean(100, 6) * 2, 900], [*clean(110, 6) * 2, 110]).verdict == "regressed"


def test_a_constant_with_one_outlier_is_still_judged():
    assert judge([*[100] * 15, 500], [110] * 16).verdict == "regressed"


def test_ranks_alone_call_no_change_whose_interval_holds_zero():
    judgement = judge([100, 60, 99, 98, 61, 97], [101, 190, 102, 200, 103, 104], max=6)
    assert judgement.interval[0] < 0
    assert judgement.verdict == "inconclusive"


def test_a_hopeless_row_is_given_up_and_says_what_could_have_been_seen():
    rng = random.Random(0)
    played = [play([(normal(rng, 0.3), 1)], rng)[0] for _ in range(50)]
    assert {row.judgement.verdict for row in played} == {"inconclusive"}
    assert fmean(row.rounds for row in played) < 12
    assert int(re.search(r"a change of (\d+)% or more", played[0].judgement.reason)[1]) > 30


def test_a_sure_change_below_the_threshold_is_unchanged():
    judgement = judge([100] * 20, [101.9] * 20)
    assert (judgement.verdict, judgement.wants_more) == ("unchanged", False)


def test_a_close_call_is_measured_on():
    judgement = judge([100, 100.4, 99.6], [101.8, 102.2, 101.4])
    assert (judgement.verdict, judgement.wants_more) == ("unchanged", True)


def test_a_clean_break_is_called_if_the_run_must_end_and_checked_if_not():
    assert judge(clean(100, 3), clean(150, 3), share=0.05).verdict == "regressed"
    wanted = [judge(clean(100, n), clean(150, n)).wants_more for n in (3, 5, 6)]
    assert wanted == [True, True, False]
    assert not judge(clean(100, 3), clean(150, 3), max=3).wants_more


def test_a_clean_break_is_doubted_where_other_rows_jump_as_far():
    jumpy = Paired([100, 150, 100], [150, 100, 100], "lower", 0.02)
    judgement = judge(clean(100, 3), clean(150, 3), [jumpy], max=3)
    assert judgement.verdict == "inconclusive"
    assert "a gap of 50%" in judgement.reason


@pytest.mark.parametrize("rounds", [1, 2])
def test_one_or_two_rounds_call_no_change(rounds):
    judgement = judge(clean(100, rounds), clean(200, rounds))
    assert judgement.verdict == "inconclusive"
    assert "cannot show a change of any size" in judgement.reason


@pytest.mark.parametrize("most", [3, 5, 30])
@pytest.mark.parametrize(
    ("value", "factor", "verdict"),
    [(100, 1.1, "regressed"), (100, 1, "unchanged"), (0, 1, "unchanged"), (-4, 2, "improved")],
)
def test_constants(value, factor, verdict, most):
    ((judgement, rounds, _),) = play([([value] * 60, factor)], random.Random(0), max=most)
    assert judgement.verdict == verdict
    assert (judgement.reference, judgement.value) == (value, value * factor)
    assert rounds <= 6


def test_from_zero_there_is_a_verdict_and_no_ratio():
    judgement = judge([0] * 6, clean(5, 6))
    assert (judgement.verdict, judgement.reference, judgement.interval) == ("regressed", 0, None)


def test_a_timer_between_two_ticks_gives_no_certainty():
    assert judge([3, 3, 3], [4, 4, 4]).wants_more
    assert judge([3, 3, 3, 3, 4], [4, 4, 4, 4, 3], max=5).verdict == "inconclusive"
    assert judge([3, 3, 3, 3, 3], [3, 3, 3, 3, 4], max=5).verdict == "inconclusive"


def test_a_smaller_share_asks_for_more_evidence():
    base, head = list(range(100, 108)), [108, 115, 109, 114, 110, 113, 111, 112]
    assert judge(base, head).verdict == "regressed"
    assert judge(base, head, share=0.001).verdict == "inconclusive"
