import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.trends.screen import find_steps
from bot.trends.steps import unsettled_step

THRESHOLD = 0.02


def wandering(random, count):
    values = random.normal(0, 0.01, count)
    for index in range(1, count):
        values[index] += 0.7 * values[index - 1]
    return values


NOISES = {
    "normal": lambda random, count: random.normal(0, 0.02, count),
    "outliers": lambda random, count: 0.01 * random.standard_t(2, count),
    "two modes": lambda random, count: random.normal(0.1 * (random.random(count) < 0.2), 0.005),
    "wandering": wandering,
}


def series(*levels, seed=0, noise=0.005):
    """`levels` are pairs of a level and a number of runs."""
    exact = np.concatenate([np.full(count, float(level)) for level, count in levels])
    return exact * np.random.default_rng(seed).lognormal(0, noise, len(exact))


def places(values, **options):
    return [step.at for step in find_steps(values, THRESHOLD, "lower", **options)]


@pytest.mark.parametrize("kind", NOISES)
@pytest.mark.parametrize("count", [12, 80, 600])
def test_noise_alone_is_rarely_a_step(kind, count):
    random = np.random.default_rng(1)
    assert sum(bool(places(np.exp(NOISES[kind](random, count)))) for _ in range(100)) <= 2


@pytest.mark.parametrize("kind", ["normal", "outliers"])
def test_a_step_of_five_percent_is_placed_within_two_runs(kind):
    random = np.random.default_rng(2)
    step = np.where(np.arange(80) < 50, 1, 1.05)
    found = [places(step * np.exp(NOISES[kind](random, 80))) for _ in range(100)]
    assert sum(len(each) == 1 and abs(each[0] - 50) <= 2 for each in found) >= 88


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ([(1, 3), (2, 3)], [3]),
        ([(1, 60), (1.1, 3)], [60]),
        ([(1, 20), (1.1, 20), (1.2, 20), (0.9, 20)], [20, 40, 60]),
        ([(1, 500), (1.2, 4), (1, 500)], [500, 504]),
        ([(0, 10), (5, 10)], [10]),
        ([(-10, 10), (-20, 10)], [10]),
        pytest.param([(1, 30), (3, 2), (1, 30)], [], id="outliers"),
        pytest.param([(1, 40), (1.015, 40)], [], id="below the threshold"),
        pytest.param([(1, 30), (1.04, 15), (1, 30)], [], id="a small excursion"),
        pytest.param([(1, 30), (1.04, 50), (1, 30)], [30, 80], id="a long one"),
        pytest.param([(2, 4), (1, 70)], [], id="a slow start"),
        pytest.param([(1, 4), (2, 70)], [4], id="an early regression"),
    ],
    ids=str,
)
def test_where_the_steps_are(levels, expected):
    assert places(series(*levels)) == expected


@pytest.mark.parametrize("count", [10, 13, 20])
@pytest.mark.parametrize("outlier", [2, 16, 30])
def test_one_outlier_anywhere_hides_no_step_in_a_short_history(count, outlier):
    for place in 0, 1, 7, count - 1:
        values = series((10, 4), (13, count - 4), noise=0.002)
        values[place] = outlier
        (step,) = find_steps(values, THRESHOLD, "lower")
        assert (step.at, step.change) == pytest.approx((4, 0.3), abs=0.01)


def test_a_step_tells_its_levels():
    (step,) = find_steps(series((2, 30), (2.2, 30)), THRESHOLD)
    assert (step.before, step.after, step.change) == pytest.approx((2, 2.2, 0.1), rel=0.03)
    assert (step.until, step.leeway) == (None, (0, 0))


@pytest.mark.parametrize("seed", range(5))
def test_slow_drift_is_one_change(seed):
    ramp = np.interp(np.arange(300), [100, 220], [1, 1.08])
    (drift,) = find_steps(ramp * series((1, 300), seed=seed), THRESHOLD)
    assert (drift.at, drift.until) == pytest.approx((100, 220), abs=15)
    assert drift.change == pytest.approx(0.08, abs=0.01)


@pytest.mark.parametrize("noise", [0, 0.0005, 0.003])
@pytest.mark.parametrize(
    "shape",
    [
        pytest.param(np.linspace(0, 1, 20), id="short"),
        pytest.param(np.linspace(0, 1, 75), id="straight"),
        pytest.param(np.linspace(0, 1, 200) ** 3, id="curved"),
        pytest.param(np.interp(np.arange(300), [107, 191], [0, 1]), id="level at both ends"),
        pytest.param(np.arange(90) // 10 / 8, id="stairs"),
    ],
)
def test_drift_is_found_however_quiet_the_row(shape, noise):
    drifts = find_steps((1 + 0.08 * shape) * series((1, len(shape)), noise=noise), THRESHOLD)
    assert [drift.until is not None for drift in drifts] == [True]
    assert drifts[0].change == pytest.approx(0.08, abs=0.015)


def test_a_step_after_a_drift_stays_a_step():
    ramp = np.interp(np.arange(200), [0, 100], [1, 1.08])
    drift, step = find_steps(ramp * series((1, 150), (1.3, 50)), THRESHOLD)
    assert drift.until
    assert (step.at, step.until) == (150, None)


def test_an_exact_row_steps_at_once_and_drifts_by_small_moves():
    steps = find_steps([100, 100, 101, 102, 103, 103, 150], THRESHOLD, exact=True)
    assert [(s.at, s.until, s.before, s.after) for s in steps] == [
        (2, 4, 100, 103),
        (6, None, 103, 150),
    ]


def test_a_fresh_jump_stands_out_until_it_is_a_level():
    steps = [unsettled_step(series((1, 30), (1.5, runs)), THRESHOLD) for runs in range(4)]
    assert [step and step.at for step in steps] == [None, 30, 30, None]


@pytest.mark.filterwarnings("error")
@given(st.lists(st.sampled_from([0, 1, 1.5, -3, 1e-12, 1e15]) | st.floats(0.9, 1.1), max_size=60))
def test_any_series_gives_steps_in_order(values):
    found = places([value for value in values for _ in range(3)])
    assert found == sorted(set(found))
    assert all(0 < at < 3 * len(values) for at in found)


@given(st.integers(0, 1000), st.sampled_from([2.0**-30, 2.0**40]))
def test_the_unit_does_not_matter(seed, scale):
    values = series((1, 25), (1.04, 25), seed=seed, noise=0.015)
    assert places(values) == places(values * scale)


def test_a_step_is_past_the_threshold_whichever_way_it_goes():
    assert [len(find_steps(each, 0.1, exact=True)) for each in ([100, 111], [111, 100])] == [1, 1]
