import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.budgets.check import check_budgets
from bot.budgets.limits import hold
from bot.budgets.refit import budget_line, refit
from bot.config import Config, parse_config
from bot.errors import InputError
from bot.results import BenchmarkRun, Machine, Run, Series

MI325X = Machine(gpu="MI325X", arch="gfx942", gpus=1, partition="SPX/NPS1")
PROJECT = """
runners: {a: {}, b: {}}
suites:
  sdxl: {benchmarks: {unet: {run: x}, clip: {run: x}}}
  blas: {benchmarks: {gemm: {run: x}}}
"""


def config_of(*budgets):
    return parse_config(f"budgets: [{', '.join(budgets)}]{PROJECT}".encode(), "c.yml")


def budget(text):
    return config_of(text).budgets[0]


def run_of(rows, unit="s", runner="a", suite="sdxl", benchmark="unet"):
    series = [Series(name, "m", unit, "lower", [value]) for name, value in rows.items()]
    return Run(runner, [BenchmarkRun(suite, benchmark, rows=series)], machine=MI325X)


def checks(budgets, *runs, complete=True):
    config = config_of(*budgets)
    return check_budgets(config.budgets, runs, complete=complete, config=config).checks


@pytest.mark.parametrize(
    ("limit", "value", "unit", "passed", "text"),
    [
        ("max: 370 ms", 0.342, "s", True, "342.0 ms against max 370.0 ms: 7.6% of room left"),
        ("max: 370 ms", 370 * 0.001, "s", True, "0.0% of room left"),
        ("max: 370 ms", 0.4, "s", False, "400.0 ms is 8.1% above max 370.0 ms"),
        ("max: 370 ms, tolerance: 10%", 0.4, "s", True, "1.9% of room left"),
        ("min: 2 TB/s", 1.9e12, "B/s", False, "5.0% below min"),
        ("min: 1 s, max: 2 s", 0.5, "s", False, "below min"),
        ("min: -10, tolerance: 10%", -10.5, "", True, "5.0% of room left"),
        ("max: 0", 3, "count", False, "3 is 3 above max 0"),
        ("max: 2073609 B", 2073610, "B", False, "2073610 B is 1 B above max 2073609 B"),
        ("equals: 1714", 1714, "count", True, "1714 is the expected 1714"),
        ("equals: 1714", 1713, "count", False, "below the expected 1714"),
        ("expect: [3910 GB/s, 4287 GB/s], tolerance: 5%", 4.3e12, "B/s", True, "4287 GB/s ± 5%"),
        ("expect: [2 s, 4 s], tolerance: 5%", 3.1, "s", False, "4 s ± 5% (the nearest of 2)"),
        ("max: 370 ms", 0.1, "B", False, "the budget says 370 ms, but the row is in B"),
    ],
)
def test_one_limit(limit, value, unit, passed, text):
    finding = hold(budget(f"{{{limit}}}"), value, unit)
    assert finding.passed == passed
    assert text in finding.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{metric: time}", "needs `max`"),
        ("{max: fast}", "not a quantity"),
        ("{max: '2,073,609 B'}", "not a quantity"),
        ("{min: 2 s, max: 1 s}", "above max"),
        ("{max: 1, equals: 1}", "do not go together"),
        ("{expect: [3910, 4287 GB/s]}", "mix B/s and no unit"),
        ("{expect: []}", "at least one"),
    ],
)
def test_a_bad_budget_is_refused_with_its_line(text, cause):
    with pytest.raises(InputError, match=f"^c.yml:3: budgets.1.*{cause}"):
        parse_config(f"budgets:\n  - {{max: 1}}\n  - {text}".encode(), "c.yml")


def test_a_config_survives_json():
    config = config_of("{expect: [1 s, 2 s], tolerance: 5%, partition: CPX}", "{equals: 010}")
    assert Config.model_validate_json(config.model_dump_json()) == config


@pytest.mark.parametrize(
    ("wide", "narrow"),
    [
        ("gpu: gfx942", "gpu: mi325x"),
        ("gpu: gfx942", "gpu: 'MI3*'"),
        ("gpu: '*'", "gpu: gfx942"),
        ("gpu: MI325X", "gpu: MI325X, partition: spx"),
        ("row: '*'", "row: 'ma*'"),
        ("row: 'main*'", "row: main"),
        ("suite: sdxl", "suite: sdxl, benchmark: unet"),
    ],
)
def test_the_most_specific_budget_wins_wherever_it_stands(wide, narrow):
    budgets = [f"{{{wide}, max: 1 s}}", f"{{{narrow}, max: 3 s}}"]
    for order in budgets, budgets[::-1]:
        assert [check.passed for check in checks(order, run_of({"main": 2}))] == [True]


def test_an_mi325x_cannot_pass_as_an_mi300x():
    family = "{gpu: gfx942, expect: [3910.62 GB/s, 4287.31 GB/s], tolerance: 5%}"
    own = "{gpu: MI325X, expect: 4287.31 GB/s, tolerance: 5%}"
    run = run_of({"HBM": 4287.31e9 * 0.87}, "B/s")
    assert [check.passed for check in checks([family], run)] == [True]
    assert [check.passed for check in checks([family, own], run)] == [False]


def test_budgets_that_are_each_narrower_in_something_both_hold():
    found = checks(["{gpu: MI325X, max: 3 s}", "{row: main, max: 1 s}"], run_of({"main": 2}))
    assert [check.passed for check in found] == [True, False]


@pytest.mark.parametrize(
    ("selector", "blamed"),
    [
        ("benchmark: unet, row: gone", ["sdxl"]),
        ("suite: sdxl, metric: gone", ["sdxl"]),
        ("benchmark: unte", ["sdxl"]),
        ("suite: sxdl", ["sdxl"]),
        ("runner: c, suite: sdxl", ["sdxl"]),
        ("benchmark: gemm", []),
        ("suite: blas", []),
        ("row: perhaps-in-blas", []),
        ("runner: b", []),
        ("gpu: gfx90a", []),
        ("partition: CPX", []),
    ],
)
def test_a_budget_without_a_row_fails_the_suites_that_owed_it_one(selector, blamed):
    budgets, run = [f"{{{selector}, max: 9 s}}"], run_of({"main": 2})
    assert [(c.key.suite, c.passed) for c in checks(budgets, run)] == [(s, False) for s in blamed]
    assert checks(budgets, run, complete=False) == []


def test_a_row_may_be_in_any_shard_but_is_owed_by_each_runner():
    shards = run_of({"main": 2}), run_of({"other": 2}, benchmark="clip")
    found = checks(["{suite: sdxl, row: main, max: 9 s}"], *shards, run_of({}, runner="b"))
    assert [(check.key.runner, check.passed) for check in found] == [("a", True), ("b", False)]


def test_a_budget_for_anywhere_fails_once_every_suite_has_run():
    runs = run_of({"main": 2}), run_of({"gemm": 2}, suite="blas", benchmark="gemm")
    assert [check.key.suite for check in checks(["{row: gone, max: 9}"], *runs)] == ["blas", "sdxl"]


def test_the_suggested_line_mends_all_rows_of_its_budget():
    run = run_of({"a": 2.0, "b": 3.0})
    [line] = {check.suggestion for check in checks(["{row: '*', max: 1000 ms}"], run)}
    assert line == '- {row: "*", max: 3300 ms}'
    assert all(check.passed for check in checks([line[2:]], run))


def test_a_row_that_parts_from_an_expected_value_is_offered_its_own_line():
    run = run_of({"a": 7, "f<1, #2>": 8}, "count")
    line = checks(["{equals: 7}"], run)[1].suggestion
    assert [check.passed for check in checks(["{equals: 7}", line[2:]], run)] == [True, True]


@pytest.mark.parametrize(
    ("old", "value", "unit", "headroom", "new"),
    [
        ("max: 1 B", 2073609, "B", 0.1, "max: 2280000 B"),
        ("max: 1 B", 2073609, "B", 0, "max: 2080000 B"),
        ("max: 1MiB", 2073609, "B", 0.1, "max: 2.18MiB"),
        ("max: 900 ms", 0.342, "s", 0.1, "max: 376 ms"),
        ("min: 1 GB/s", 4287.31e9, "B/s", 0.1, "min: 3860 GB/s"),
        ("equals: 1", 1714, "count", 0.1, "equals: 1714"),
        (
            "expect: 1 GB/s, tolerance: 5%",
            4287.31e9,
            "B/s",
            0.1,
            "expect: 4290 GB/s, tolerance: 5%",
        ),
        ("expect: [1 s, 5 s], tolerance: 5%", 4, "s", 0.1, "expect: [1 s, 4 s], tolerance: 5%"),
    ],
)
def test_refitting(old, value, unit, headroom, new):
    assert budget_line(refit(budget(f"{{{old}}}"), [value], unit, headroom)) == f"- {{{new}}}"


@given(
    st.sampled_from(["max: 1 ms", "min: 1 us", "min: 1, max: 2", "equals: 1 ns", "expect: 1 min"]),
    st.floats(1e-12, 1e15) | st.floats(-1e15, -1e-12) | st.just(0.0),
    st.sampled_from([0, 0.001, 0.1, 2]),
)
def test_a_refitted_budget_passes_after_being_read_back(limit, value, headroom):
    line = budget_line(refit(budget(f"{{{limit}}}"), [value], "s", headroom))
    assert hold(budget(line[2:]), value, "s").passed
