"""Launches so long that `rounds.time` allows few rounds."""

import random
from dataclasses import replace
from itertools import pairwise
from statistics import fmean

import pytest

from bot.config import Rounds
from bot.stats.interleaved import judge_pairs
from bot.stats.judgement import Paired
from bot.stats.reach import affordable_rounds
from bot.stats.rehearsal import Recorded, rehearse
from bot.stats.schedule import Schedule, Timing

#: Two launches of 80 s, for which the default `time` allows three rounds.
ROUND = 160


def normal(rng, noise):
    return [100 * rng.lognormvariate(0, noise) for _ in range(60)]


def reports(count, noises, factor, seconds=ROUND, **limits):
    """The first row is slowed by `factor`."""
    rng = random.Random(0)
    for _ in range(count):
        rows = [Recorded(normal(rng, noise), "lower", 0.02) for noise in noises]
        rows[0] = rows[0]._replace(factor=factor)
        yield rehearse(rows, 1, Rounds(**limits), rng, narrow=True, round_seconds=seconds).rows


def caught(played):
    return fmean(rows[0].judgement.verdict == "regressed" for rows in played)


def test_overtime_confirms_a_suspect_and_is_not_spent_on_the_rest():
    played = list(reports(50, [0.03] * 8, 1.3))
    assert caught(played) == 1
    assert fmean(row.rounds for rows in played for row in rows[1:]) < 3.1


def test_unchanged_code_seldom_gets_overtime():
    assert fmean(max(row.rounds for row in rows) for rows in reports(100, [0.03] * 8, 1)) < 3.6


@pytest.mark.parametrize(
    ("limits", "seconds", "expected"),
    [
        ({}, ROUND, (3, 11)),
        ({}, 600, (3, 5)),
        ({}, 1500, (3, 3)),
        ({"time": "10m"}, ROUND, (3, 3)),
        ({"overtime": "0s"}, ROUND, (3, 3)),
        ({"time": "1ms", "overtime": "6m"}, ROUND, (3, 5)),
        ({"max": 4}, ROUND, (3, 4)),
    ],
)
def test_a_suspect_gets_the_rounds_that_were_forecast(limits, seconds, expected):
    assert affordable_rounds(Rounds(**limits), seconds) == expected
    # So small a share that no call is final, and the slowed row stays open to the end.
    rng = random.Random(0)
    rows = [
        Recorded(normal(rng, 0.01), "lower", 0.02, 1.3),
        Recorded([1, 1, 2, 2] * 15, "lower", 0.02),
    ]
    played = rehearse(rows, 1e-9, Rounds(**limits), rng, narrow=True, round_seconds=seconds).rows
    assert (played[1].rounds, played[0].rounds) == expected


def test_one_round_more_catches_no_less_but_by_chance():
    shares = [caught(reports(120, [0.02] * 8, 1.1, time=n * ROUND)) for n in range(3, 9)]
    assert all(later >= earlier - 0.01 for earlier, later in pairwise(shares)), shares
    assert shares[2] > 0.9


def test_a_run_that_time_ends_is_judged_like_one_that_max_ends():
    def verdicts(**limits):
        rng = random.Random(0)
        sides = [(normal(rng, 0.02)[:4], normal(rng, 0.02)[:4]) for _ in range(40)]
        rows = [Paired(base, [1.12 * each for each in head], "lower", 0.02) for base, head in sides]
        return [each.verdict for each in judge_pairs(rows, 1, Rounds(**limits))]

    assert verdicts() == verdicts(max=4)
    assert set(verdicts()) == {"regressed", "inconclusive"}


def test_a_loud_sibling_does_not_cost_a_quiet_row_its_verdict():
    assert caught(reports(100, [0.003, 0.2], 1.1, time=3 * ROUND)) >= 0.9


@pytest.mark.parametrize(
    ("limits", "launches"), [({}, 2), ({"warmup": 1}, 3), ({"warmup": 0}, 2), ({"min": 5}, 6)]
)
def test_a_quiet_row_takes_two_launches_unless_the_config_asks_for_more(limits, launches):
    (rows,) = reports(1, [0.001] * 3, 1, seconds=1, **limits)
    assert [(row.judgement.verdict, row.launches) for row in rows] == [("unchanged", launches)] * 3


def test_a_warmup_never_counts_towards_a_change():
    rng = random.Random(0)
    for _ in range(200):
        base, head = (normal(rng, 0.01)[:4] for _ in range(2))
        factor = rng.uniform(0.9, 1.1)
        plain = Paired(base[1:], [factor * each for each in head[1:]], "lower", 0.02)
        warmed = replace(plain, warmup=(base[0], factor * head[0]))
        (without,), (counted,) = (judge_pairs([row], 1, Rounds()) for row in (plain, warmed))
        assert counted.verdict in (without.verdict, "unchanged")
        assert counted.verdict == "regressed" or without.verdict != "regressed"


@pytest.mark.parametrize(("factor", "launches"), [(1, 2), (1.011, 3)])
def test_a_lone_case_stops_on_its_warmup_only_if_its_suite_cannot_mind(factor, launches):
    rows = [Recorded(normal(random.Random(0), 0.0005), "lower", 0.02, factor)]
    (row,) = rehearse(rows, 1, Rounds(), random.Random(0), narrow=True).rows
    assert (row.judgement.verdict, row.launches) == ("unchanged", launches)


def test_a_cold_warmup_is_thrown_away():
    values = [300, 300, *normal(random.Random(0), 0.001)]
    (row,) = rehearse([Recorded(values, "lower", 0.02)], 1, Rounds(), random, narrow=True).rows
    assert (row.judgement.verdict, row.launches) == ("unchanged", 3)
    assert row.judgement.value == pytest.approx(100, abs=1)


@pytest.mark.parametrize(
    ("factor", "spread", "elapsed", "stop"),
    [
        pytest.param(1.3, 0.1, 10, "deadline", id="an open row"),
        pytest.param(1.3, 7, 600, "deadline", id="a suspect in overtime"),
        pytest.param(1.3, 0.1, 600, "time", id="a called row in overtime"),
        pytest.param(1.011, 0.1, 10, "decided", id="only the suite"),
    ],
)
def test_the_deadline_is_blamed_only_for_a_round_that_was_owed(factor, spread, elapsed, stop):
    base = [100, 100 + spread, 100 - spread]
    rows = [Paired(base, [factor * each for each in base], "lower", 0.02)] * 4
    assert Schedule(Rounds(), 1).after(rows, 3, 3, Timing(elapsed, 5)).stop is None
    assert Schedule(Rounds(), 1).after(rows, 3, 3, Timing(elapsed, 5, 4)).stop == stop
