"""A step lies where the values moved."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.config import Config
from bot.trends.changes import find_changes
from bot.trends.timeline import Timeline
from tests.support.history import make_run


def timeline_of(rows):
    timeline = Timeline("main", "default")
    for day, values in enumerate(zip(*rows.values(), strict=True)):
        measured = {name: float(v) for name, v in zip(rows, values, strict=True) if v}
        timeline.add(make_run(measured, day))
    return timeline


def places(**rows):
    """For each row, the runs of its changes, and whether each is new."""
    found = {name: [] for name in rows}
    for group in reversed(find_changes([timeline_of(rows)], Config())):
        for change in group.changes:
            found[change.track.key.name].append((group.at, not group.settled))
    return found


@settings(max_examples=8, deadline=None)
@given(
    count=st.integers(12, 50),
    factor=st.floats(1.2, 50),
    noise=st.floats(0, 0.005),
    seed=st.integers(0, 1000),
)
def test_a_step_at_any_run_is_placed_there_or_is_new(count, factor, noise, seed):
    random = np.random.default_rng(seed)
    for at in range(1, count):
        values = np.where(np.arange(count) < at, 1, factor) * random.lognormal(0, noise, count)
        found = places(slower=values, faster=1 / values)
        assert found["slower"] == [(at, count - at < 3)]
        slow_start = at < 3 or at <= count / 10
        assert found["faster"] == ([] if slow_start else found["slower"])


@pytest.mark.parametrize(
    ("tail", "expected"),
    [
        ([222.7, 427.2], [(31, True)]),
        ([222.7, 427.2, 465.5], [(31, True)]),
        ([222.7, 427.2, 465.5, 464], [(31, False)]),
        ([222.7, 427.2, 465.5, *[217] * 9], []),
        ([5000, 217, *[300] * 9], [(32, False)]),
        ([*[400] * 9, 217], [(30, False), (39, True)]),
        ([900, *[217] * 9, 400, 400], [(40, True)]),
        pytest.param([400, None], [(30, True)], id="the latest run skipped the row"),
        pytest.param([400, *[None] * 5], [], id="the row is gone"),
    ],
    ids=str,
)
def test_what_happens_around_a_step_does_not_move_it(tail, expected):
    level = 216.7 * np.random.default_rng(0).lognormal(0, 0.001, 30)
    assert places(a=[*level, *tail], b=[1] * (30 + len(tail)))["a"] == expected


@pytest.mark.parametrize(("step", "outlier"), [(1.2, 1.5), (1.5, 1.3), (2, 1.5), (2, 3)])
@pytest.mark.parametrize("earlier", [2, 3])
def test_an_outlier_shortly_before_a_step_neither_takes_the_blame_nor_hides_it(
    step, outlier, earlier
):
    random = np.random.default_rng(0)
    for age in 2, 3, 4, 5, 10:
        values = np.repeat([1, step], [30, age]) * random.lognormal(0, 0.01, 30 + age)
        values[30 - earlier] *= outlier
        assert places(a=values)["a"] == [(30, age < 3)]


@pytest.mark.parametrize(("slow", "reverted"), [(3, 3), (5, 10), (5, 20), (12, 3)])
@pytest.mark.parametrize("again", [1, 2])
def test_a_regression_that_lands_again_after_its_revert_is_new(slow, reverted, again):
    levels = np.repeat([1, 2, 1, 2], [30, slow, reverted, again])
    values = levels * np.random.default_rng(0).lognormal(0, 0.01, len(levels))
    expected = [(30, False), (30 + slow, False), (30 + slow + reverted, True)]
    assert places(a=values)["a"] == expected


@settings(max_examples=4, deadline=None)
@given(
    factors=st.tuples(st.floats(1.3, 2), st.floats(1.3, 2)),
    noise=st.floats(0, 0.003),
    seed=st.integers(0, 1000),
)
def test_two_slowdowns_close_together_are_each_placed_on_their_own_run(factors, noise, seed):
    random, runs = np.random.default_rng(seed), np.arange(30)
    for first in range(20, 29):
        for second in range(first + 1, min(first + 5, 30)):
            levels = np.where(runs < first, 1, factors[0]) * np.where(runs < second, 1, factors[1])
            values = levels * random.lognormal(0, noise, 30)
            found = places(slower=values, faster=1 / values)
            assert (
                found["slower"] == found["faster"] == [(first, first > 27), (second, second > 27)]
            )


@pytest.mark.parametrize("tail", [[130, 130, 200, 200], [130, 200], [130, *[200] * 9]], ids=str)
def test_each_of_two_close_slowdowns_has_its_own_size(tail):
    groups = find_changes([timeline_of({"a": [100] * 20 + tail})], Config())
    steps = [change.step for group in groups for change in group.changes]
    assert [(step.before, step.after) for step in steps] == [(130, 200), (100, 130)]
