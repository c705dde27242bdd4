"""Telling a case that another slows from noise, and what a warm-up may count for."""

import random

import pytest
from scipy.stats import t

from bot.config import Rounds
from bot.stats.rehearsal import Recorded, rehearse
from bot.stats.student import t_quantile


def noisy(rng, spread):
    return [rng.lognormvariate(0, spread) for _ in range(200)]


def played(seed, spread, limits=None, **first):
    """The first of ten rows, which differs from the others by `first`."""
    rng = random.Random(seed)
    rows = [Recorded(noisy(rng, spread), "lower", 0.02) for _ in range(10)]
    rows[0] = rows[0]._replace(**first)
    return rehearse(rows, 1, limits or Rounds(), rng, narrow=True).rows[0]


@pytest.mark.parametrize(("factor", "spread"), [(3, 0.02), (1.3, 0.01), (1.1, 0.002)])
@pytest.mark.parametrize("better", ["lower", "higher"])
def test_a_row_that_is_slow_only_in_whole_launches_is_called(factor, spread, better):
    change = {"factor": factor if better == "lower" else 1 / factor, "better": better}
    verdicts = {played(s, spread, by_another=True, **change).judgement.verdict for s in range(6)}
    assert verdicts == {"regressed"}


def test_a_quiet_row_takes_its_warmup_and_one_round():
    row = played(0, 0.001)
    assert (row.judgement.verdict, row.launches) == ("unchanged", 2)


def test_a_warmup_that_the_user_set_is_thrown_away():
    row = played(0, 0.001, Rounds(warmup=1))
    assert (row.judgement.verdict, row.launches) == ("unchanged", 3)


@pytest.mark.parametrize("first", [(9, 1), (1, 9), (9, 9)])
def test_a_cold_warmup_counts_for_nothing(first):
    row = played(0, 0.001, values=[*first, *[1.0] * 200])
    assert (row.judgement.verdict, row.judgement.value) == ("unchanged", 1)
    assert row.rounds >= 2


def test_a_warmup_never_counts_towards_a_regression():
    counted, thrown_away = (
        played(0, 0.001, limits, factor=1.5) for limits in (Rounds(max=2), Rounds(max=2, warmup=1))
    )
    assert counted.judgement == thrown_away.judgement
    assert counted.judgement.verdict == "inconclusive"


@pytest.mark.parametrize("degrees", [1, 2, 3, 5, 12, 58, 400])
@pytest.mark.parametrize("risk", [0.25, 0.025, 1e-4, 1e-9])
def test_the_quantiles_of_students_t_are_scipys(risk, degrees):
    assert t_quantile(risk, degrees) == pytest.approx(t.isf(risk, degrees), rel=1e-6)
