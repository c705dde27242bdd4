import random
import subprocess
import sys

import pytest

from bot.stats.judgement import Observed
from bot.stats.stored import judge_observed


def history(noise, count=30, seed=0):
    rng = random.Random(seed)
    return [100 * rng.lognormvariate(0, noise) for _ in range(count)]


def row(value, past, reference=100):
    return Observed(reference, value, past, "lower", 0.02)


def verdicts(*rows):
    return [each.verdict for each in judge_observed(rows)]


@pytest.mark.parametrize("past", [[], [100]])
def test_without_history_the_threshold_decides(past):
    rows = row(103, past), row(101, past), row(90, past)
    assert verdicts(*rows) == ["regressed", "unchanged", "improved"]
    assert all(each.interval is None for each in judge_observed(rows))


def test_without_history_no_heavy_library_is_loaded():
    code = (
        "import sys; from bot.stats.stored import *;"
        "judge_observed([Observed(1, 2, [], 'lower', 0.02)]);"
        "print({'numpy', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_each_row_is_held_against_its_own_noise():
    quiet, loud = judge_observed([row(110, history(0.005)), row(110, history(0.15))])
    assert (quiet.verdict, loud.verdict) == ("regressed", "inconclusive")
    assert 0.07 < quiet.interval[0] < 0.1 < quiet.interval[1] < 0.13
    assert "% or more would stand out" in loud.reason


def test_a_real_step_in_the_history_is_not_noise():
    past = [2 * each for each in history(0.005, 10)] + history(0.005, 10, seed=1)
    assert verdicts(row(110, past)) == ["regressed"]


def test_a_row_that_spiked_lately_may_do_so_again():
    past = history(0.005)
    past[-4] = 140
    assert verdicts(row(150, past), row(250, past)) == ["inconclusive", "regressed"]


def test_old_noise_is_forgotten():
    assert verdicts(row(110, history(0.3, 100) + history(0.005, 31))) == ["regressed"]


@pytest.mark.parametrize("past", [[], [100, 100]])
def test_a_short_history_borrows_the_noise_of_the_other_rows(past):
    for noise, verdict in ((0.1, "inconclusive"), (0.002, "regressed")):
        others = [row(100, history(noise, seed=seed)) for seed in range(9)]
        assert verdicts(row(110, past), *others)[0] == verdict


def test_leaving_zero_counts_only_if_the_row_does_not_do_so_anyway():
    assert verdicts(row(3, [0] * 9, reference=0)) == ["regressed"]
    assert verdicts(row(3, [0, 2, 0, 0, 3, 0, 1, 0], reference=0)) == ["inconclusive"]


@pytest.mark.parametrize("nights", [2, 5, 30])
def test_few_reports_on_unchanged_code_raise_an_alarm(nights):
    alarms = 0
    for report in range(300):
        pasts = (history(0.05, nights + 1, seed=report * 40 + i) for i in range(40))
        alarms += "regressed" in verdicts(*(row(p[-1], p[:-1], reference=p[-2]) for p in pasts))
    assert alarms / 300 <= 0.15
