"""The policy: `fail-on`, `fail-threshold`, and what `rows` says of single rows."""

import json

import pytest

from bot.compare import gate
from bot.compare.gate import why_it_passes
from bot.compare.runs import compare_measurements
from bot.config import Config
from bot.results import BenchmarkRun, Failure, Measurement, Obstacle, Run, Series
from tests.support.standins import RUN, config, costs, echo

STRICT = ["regression", "budget", "failure", "missing", "incomparable"]


def side(rows, failures=()):
    series = [Series(name, "time", "s", "lower", [value] * 8) for name, value in rows.items()]
    return Run("default", [BenchmarkRun("s", "b", "", series, list(failures), rounds=8)])


def compare(base, head, benchmark=None, suite=None, **top):
    settings = config({"b": {"run": "true", **(benchmark or {})}}, suite, **top)
    return compare_measurements([Measurement(head, base)], Config.model_validate(settings))


@pytest.mark.parametrize(
    ("base", "kind"),
    [
        (side({"a": 1, "gone": 1}), "missing"),
        (side({}, [Failure(None, "build failed: exit status 1")]), "incomparable"),
    ],
)
def test_missing_and_incomparable_rows_fail_unless_the_gate_leaves_them_out(base, kind):
    assert gate.blockers(compare(base, side({"a": 1})))["s"] == {kind}
    assert gate.passes(compare(base, side({"a": 1}), fail_on=["regression"]))


def printing(*rows):
    series = [Series("a", metric, unit, better, [1] * 8) for metric, unit, better in rows]
    return Run("default", [BenchmarkRun("s", "b", "", series, [], rounds=8)])


TIME, BARE, COUNT = ("Triton", "s", "lower"), ("Triton", "", None), ("count", "", None)
UNBUILT = side({}, [Failure(None, "build failed: exit status 1")])


@pytest.mark.parametrize(
    ("base", "head", "blockers"),
    [
        (printing(TIME), printing(BARE), {"incomparable"}),
        (
            printing(TIME, ("Torch", "s", "lower")),
            printing(BARE, ("Torch", "s", "lower")),
            {"incomparable"},
        ),
        (UNBUILT, printing(BARE), {"incomparable"}),
        (printing(BARE), printing(BARE), set()),
        (printing(TIME, COUNT), printing(TIME, ("count", "items", None)), set()),
    ],
)
def test_a_row_without_a_direction_fails_where_a_slowdown_would_not_show(base, head, blockers):
    assert gate.blockers(compare(base, head))["s"] == blockers


@pytest.mark.parametrize(
    ("unit", "better", "on_base", "blockers"),
    [
        ("s", "lower", True, set()),
        ("B/s", "higher", True, set()),
        ("s", "lower", False, {"incomparable"}),
        ("B", "lower", True, {"incomparable"}),
    ],
)
def test_a_move_passes_only_beside_a_row_that_would_show_a_slowdown(
    unit, better, on_base, blockers
):
    other = ("other", unit, better)
    base, head = printing(BARE, *[other] * on_base), printing(other)
    head.benchmarks[0].rows.append(Series("a", *BARE, [3] * 8))
    assert gate.blockers(compare(base, head))["s"] == blockers


def test_the_same_code_on_both_sides_fails_rows_without_a_direction():
    run = printing(BARE)
    same = Obstacle(run.benchmarks[0].target, "both sides loaded the same code")
    settings = Config.model_validate(config({"b": {"run": "true"}}))
    found = compare_measurements([Measurement(run, printing(BARE), obstacles=[same])], settings)
    assert (gate.blockers(found)["s"], found.rows[0].reason) == ({"incomparable"}, same.reason)


def test_a_new_row_passes():
    assert gate.passes(compare(side({"a": 1}), side({"a": 1, "b": 1})))


@pytest.mark.parametrize(
    ("where", "passes"),
    [
        ({"fail_on": "regression"}, False),
        ({"suite": {"fail-on": ["kernel", "budget"]}}, False),
        ({"fail_on": []}, True),
    ],
)
def test_a_crash_fails_any_gate_but_an_empty_one(where, passes):
    crashed = side({}, [Failure(None, "exit status 1")])
    assert gate.passes(compare(side({"a": 1}), crashed, **where)) == passes


@pytest.mark.parametrize(
    "where",
    [
        {"fail_threshold": "10%"},
        {"runners": {"default": {"fail-threshold": "10%"}}, "fail_threshold": "1%"},
        {"suite": {"fail-threshold": "10%"}, "fail_threshold": "1%"},
        {"benchmark": {"fail-threshold": "10%"}, "suite": {"fail-threshold": "1%"}},
        {"rows": [{"row": "a", "fail-threshold": "10%"}], "benchmark": {"fail-threshold": "1%"}},
    ],
)
def test_a_regression_below_the_fail_threshold_is_shown_and_passes(where):
    small, large = (compare(side({"a": 1}), side({"a": value}), **where) for value in (1.09, 1.11))
    assert [each.rows[0].verdict for each in (small, large)] == ["regressed"] * 2
    assert (gate.passes(small), gate.passes(large)) == (True, False)
    assert "fail-threshold" in why_it_passes(small)


def test_a_difference_below_min_change_is_never_called():
    base = side({"tiny": 1e-6, "faster": 2.5e-6, "large": 1e-6})
    head = side({"tiny": 2.9e-6, "faster": 1e-6, "large": 3.1e-6})
    for least, verdicts in [
        ("2 us", ["unchanged", "unchanged", "regressed"]),
        ("2 GB/s", ["regressed", "improved", "regressed"]),
    ]:
        rows = compare(base, head, rows=[{"min-change": least}]).rows
        assert [row.verdict for row in rows] == verdicts


def test_a_rows_own_fail_on_covers_its_regression_failure_and_budget_but_no_crash():
    policy = {"rows": [{"row": "flaky*", "fail-on": []}], "budgets": [{"row": "flaky", "max": 2}]}
    base = side({"flaky": 1, "flaky2": 1})
    flaky = compare(base, side({"flaky": 3}, [Failure("flaky2", "wrong result")]), **policy)
    assert ([row.verdict for row in flaky.rows], gate.passes(flaky)) == (
        ["regressed", "failed"],
        True,
    )
    crashed = side({"flaky": 1}, [Failure(None, "exit status 1")])
    assert gate.blockers(compare(base, crashed, rows=[{"fail-on": []}]))["s"] == {"failure"}
    stricter = [{"row": "flaky2", "fail-on": "missing"}]
    assert gate.blockers(compare(base, side({"flaky": 1}), rows=stricter))["s"] == {"missing"}


def test_an_acceptance_covers_no_failure_and_no_budget():
    head = side({"a": 3}, [Failure("b", "wrong result")])
    comparison = compare(side({"a": 1}), head, budgets=[{"row": "a", "max": 2}])
    comparison.accepted.add("s")
    assert gate.blockers(comparison)["s"] == {"failure", "budget"}


RENAME = [{"row": "gemm<*", "rename": "gemm", "threshold": "5%"}]


def test_a_retiled_kernel_is_matched_and_narrowed_under_both_names(project):
    project.commit(costs({"gemm<64>": 1, "other": 1}), config({"b": RUN}, rows=RENAME))
    project.commit(costs({"gemm<128>": 3, "other": 1}))
    outcome = project.run()
    assert (outcome.verdicts, outcome.status) == ({"gemm": "regressed", "other": "unchanged"}, 1)
    assert outcome.report["failures"] == []
    assert "threshold 5%" in outcome.comment


@pytest.mark.slow
def test_rename_reaches_stored_runs_and_files_and_never_merges(project):
    project.commit(costs({"gemm<64>": 1}), config({"b": RUN}))
    project.benchbot("run", "--base", "HEAD", "--save", "old")
    project.commit(costs({"gemm<128>": 3}), config({"b": RUN}, rows=RENAME))
    assert project.run("--compare", "old").rows["gemm"]["values"][2] == pytest.approx(
        1e-3, rel=0.01
    )

    rows = [{"name": f"gemm<{n}>", "unit": "ms", "value": n} for n in (1, 2)]
    project.write({"one.json": json.dumps(rows[:1]), "two.json": json.dumps(rows)})
    report = project.report("compare", "one.json", "two.json").report
    assert [each["name"] for each in report["failures"]] == ["gemm<1>", "gemm<2>"]
    assert "would give 2 rows the name gemm" in report["failures"][0]["reason"]


def test_a_benchmark_variant_or_suite_that_leaves_the_config_is_missing(project):
    row = echo(("t", 1))
    before = config({"old": row, "sizes": {"run": row, "matrix": {"N": [1, 2]}}}, fail_on=STRICT)
    before["suites"]["gone"] = {"benchmarks": {"g": {"run": row}}}
    project.commit(config=before)
    project.commit(
        config=config({"new": row, "sizes": {"run": row, "matrix": {"N": 1}}}, fail_on=STRICT)
    )
    outcome = project.run()
    missing = {name for name, verdict in outcome.verdicts.items() if verdict == "missing"}
    assert (missing, outcome.status) == ({"old", "sizes [N=2]", "g"}, 1)
    assert "🟢" not in outcome.comment.partition("###")[0]


@pytest.mark.parametrize("typed", ["2", "2%", "2 uss"])
def test_a_min_change_that_is_no_time_hides_no_slower_time_and_is_pointed_out(typed):
    comparison = compare(side({"a": 1e-3}), side({"a": 3e-3}), rows=[{"min-change": typed}])
    assert comparison.rows[0].verdict == "regressed"
    assert comparison.warnings == [
        f"`min-change: {typed}` has no effect, since its rows are measured in s."
    ]
