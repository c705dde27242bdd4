"""Statuses as the memory between runs: accepting, narrowing, and runs that overlap."""

import pytest

from tests.support import kernels
from tests.support.kernels import SLOW_GEMM

pytestmark = pytest.mark.slow


def test_accept_turns_regressions_green_and_leaves_a_record(hub, plan):
    pull = hub.open_pull(SLOW_GEMM)
    plan(hub.comment(pull, "/benchmark")).finish()
    assert not plan(hub.comment(pull, "/benchmark accept it's the price of @safety")).started
    assert set(hub.states(pull.head).values()) == {"success"}
    assert "maintainer" in hub.statuses(pull.head)["benchbot/gemm"]["description"]
    report, record = hub.said(pull)
    assert "gemm_cost" in report
    for part in "`maintainer` accepted", "`gemm`", pull.head[:7], "`it's the price of @safety`":
        assert part in record

    hub.push_to(pull, {"more": ""})
    plan(hub.comment(pull, "/benchmark accept again"))
    assert hub.states(pull.head) == {}
    assert "none was accepted" in hub.said(pull)[-1]


def test_accept_clears_no_failure_and_no_budget(hub, plan):
    suites = {name: kernels.suite(name) for name in ("gemm", "scan", "sort")}
    suites["scan"]["benchmarks"]["crash"] = {"run": "test ! -e broken && cat src/scan/cost.json"}
    budgets = [{"suite": "sort", "row": "sort_cost", "max": "120 B"}]
    hub.commit_to_main(kernels.cost("sort", 100), kernels.config(suites=suites, budgets=budgets))
    slower = SLOW_GEMM | kernels.cost("scan", 150) | kernels.cost("sort", 150)
    pull = hub.open_pull(slower | {"broken": ""})
    plan(hub.comment(pull, "/benchmark")).finish()
    plan(hub.comment(pull, "/benchmark accept fine", user="stranger"))
    assert set(hub.states(pull.head).values()) == {"failure"}

    plan(hub.comment(pull, "/benchmark accept fine"))
    assert hub.states(pull.head) == {
        "benchbot/gemm": "success",
        "benchbot/scan": "failure",
        "benchbot/sort": "failure",
        "benchbot": "failure",
    }
    assert "cannot be accepted: `scan`, `sort`" in hub.said(pull)[-1]


def both_rows_in_one_suite(hub):
    benchmarks = {name: {"run": f"cat src/{name}/cost.json"} for name in ("gemm", "scan")}
    hub.commit_to_main(config=kernels.config(suites={"both": {"benchmarks": benchmarks}}))


def test_a_filtered_run_turns_a_status_red_but_never_green(hub, plan):
    both_rows_in_one_suite(hub)
    pull = hub.open_pull(SLOW_GEMM)
    red = {"benchbot/both": "failure", "benchbot": "failure"}
    for pattern, passed, states in (
        ("scan", "true", {"benchbot": "success"}),  # nothing is owed
        ("gemm", "false", red),
        ("scan", "true", red),
    ):
        step = plan(hub.comment(pull, f"/benchmark --filter {pattern}")).finish()
        assert (step.outputs["passed"], hub.states(pull.head)) == (passed, states)
    assert "red but not green" in hub.said(pull)[0]


def test_a_filtered_run_does_not_make_a_failure_acceptable(hub, plan):
    both_rows_in_one_suite(hub)
    pull = hub.open_pull(SLOW_GEMM)
    plan(hub.comment(pull, "/benchmark")).report()
    plan(hub.comment(pull, "/benchmark --filter gemm")).finish()
    plan(hub.comment(pull, "/benchmark accept only a regression"))
    assert set(hub.states(pull.head).values()) == {"failure"}


def test_naming_a_runner_narrows_only_the_suites_that_have_others(hub, plan):
    suites = {"gemm": kernels.suite("gemm"), "scan": kernels.suite("scan", runners=["mi250"])}
    hub.commit_to_main(config=kernels.config(runners=kernels.TWO_RUNNERS, suites=suites))
    pull = hub.open_pull({"change": ""})
    run = plan(hub.comment(pull, "/benchmark --runner mi250"))
    assert [entry["name"] for entry in run.matrix] == ["mi250"]
    run.finish()
    assert hub.states(pull.head) == {"benchbot/scan": "success", "benchbot": "success"}


def test_a_cancelled_narrowed_run_fails_nothing(hub, plan):
    pull = hub.open_pull(SLOW_GEMM)
    plan(hub.comment(pull, "/benchmark --filter gemm")).report()
    assert set(hub.states(pull.head).values()) == {"pending"}


def test_an_older_run_that_ends_late_overwrites_nothing(hub, plan):
    pull = hub.open_pull({"change": ""})
    older, newer = (plan(hub.comment(pull, "/benchmark gemm")) for _ in range(2))
    newer.finish()
    comments, states = hub.said(pull), hub.states(pull.head)
    assert "gave no result" in older.report().summary
    assert (hub.said(pull), hub.states(pull.head)) == (comments, states)


def test_the_overall_status_waits_for_every_suite(hub, plan):
    pull = hub.open_pull({"change": ""})
    gemm, scan = (plan(hub.comment(pull, f"/benchmark {name}")) for name in ("gemm", "scan"))
    gemm.finish()
    assert hub.states(pull.head)["benchbot"] == "pending"
    assert hub.said(pull)[0].index(f"[workflow run]({scan.url})") < hub.said(pull)[0].index(
        "gemm_cost"
    )
    scan.finish()
    assert hub.states(pull.head)["benchbot"] == "success"


def test_after_a_force_push_the_pinned_commit_is_reported_as_stale(hub, plan):
    pull = hub.open_pull(SLOW_GEMM)
    pinned, run = pull.head, plan(hub.comment(pull, "/benchmark gemm"))
    hub.push_to(pull, kernels.cost("gemm", 101), force=True)
    run.finish()
    assert run.report_json["rows"][0]["values"] == [100, 150]
    assert f"`{pinned[:7]}`, which is no longer the head" in hub.said(pull)[0]
    assert (hub.states(pinned)["benchbot"], hub.states(pull.head)) == ("failure", {})


def test_an_old_run_that_is_rerun_on_the_new_head_replaces_a_stale_report(hub, plan):
    pull = hub.open_pull(SLOW_GEMM)
    older, newer = (plan(hub.comment(pull, "/benchmark gemm")) for _ in range(2))
    newer.report()
    hub.push_to(pull, {"more": ""})
    older.attempt = 2
    older.plan().report()
    (comment,) = hub.said(pull)
    assert pull.head[:7] in comment
    assert newer.url not in comment
