"""Runs that cover a part of a suite, and runs that overlap: comment and statuses must agree."""

import pytest

from tests.support import kernels
from tests.support.kernels import SLOW_GEMM

pytestmark = pytest.mark.slow

HARMLESS = kernels.cost("gemm", 101)
ON_MI300 = "ci-exactly: gemm,mi300"
#: Slow on one of the two runners.
SLOW_ON_MI250 = {"src/gemm/mi250.json": SLOW_GEMM["src/gemm/cost.json"]}


@pytest.fixture
def two_runners(hub):
    runners = {name: {**each, "env": {"GPU": name}} for name, each in kernels.TWO_RUNNERS.items()}
    run = "cat src/gemm/$GPU.json || cat src/gemm/cost.json"
    gemm = kernels.suite("gemm", benchmarks={"cost": {"run": run}})
    hub.commit_to_main(config=kernels.config(runners=runners, suites={"gemm": gemm}))


def overall(hub, pull):
    return hub.states(pull.head).get("benchbot")


def above_the_table(hub, pull):
    return hub.said(pull)[0].partition("###")[0]


@pytest.mark.parametrize(("files", "state"), [(HARMLESS, "success"), (SLOW_GEMM, "failure")])
def test_a_trailer_that_names_a_runner_ends_the_status(hub, plan, two_runners, files, state):
    pull = hub.open_pull(files, body=f"{ON_MI300}\nci-skip: gemm")
    plan(hub.changed(pull))
    assert overall(hub, pull) == "error"
    run = plan(hub.edit(pull, ON_MI300))
    assert overall(hub, pull) == "pending"
    run.finish()
    assert overall(hub, pull) == state


@pytest.mark.parametrize(
    ("arguments", "state"),
    [
        ("", "success"),
        ("gemm mi300", "success"),
        ("mi250", "pending"),
        ("--runner mi300", "pending"),
        ("--filter gemm", "pending"),
    ],
)
def test_a_command_decides_if_it_covers_the_trailer(hub, plan, two_runners, arguments, state):
    pull = hub.open_pull(HARMLESS, body=ON_MI300)
    plan(hub.comment(pull, f"/benchmark {arguments}")).finish()
    assert overall(hub, pull) == state


@pytest.mark.parametrize("full_ends_first", [True, False])
def test_a_trailer_hides_no_regression_on_another_runner(hub, plan, two_runners, full_ends_first):
    pull = hub.open_pull(SLOW_ON_MI250)
    runs = [plan(hub.changed(pull)), plan(hub.edit(pull, ON_MI300))]
    for run in runs if full_ends_first else reversed(runs):
        run.finish()
    assert overall(hub, pull) == "failure"
    plan(hub.comment(pull, "/benchmark")).finish()
    assert overall(hub, pull) == "failure"
    assert "still red" in above_the_table(hub, pull)


def test_the_run_that_a_trailer_cancels_leaves_nothing_red(hub, plan, two_runners):
    pull = hub.open_pull(HARMLESS)
    cancelled, run = plan(hub.changed(pull)), plan(hub.edit(pull, ON_MI300))
    cancelled.report()
    assert overall(hub, pull) == "pending"
    run.report()
    assert overall(hub, pull) == "failure"
    run.attempt = 2
    run.finish()
    assert overall(hub, pull) == "success"


@pytest.mark.parametrize("arguments", ["scan", "gemm --filter nothing"])
def test_a_late_finding_is_told_above_the_newer_report(hub, plan, arguments):
    pull = hub.open_pull(SLOW_GEMM)
    late = plan(hub.changed(pull)).measure()
    plan(hub.comment(pull, f"/benchmark {arguments}")).finish()
    newer = hub.said(pull)[0].partition("<!-- report ")[2]
    late.report()
    late.report()
    top, found, _ = hub.said(pull)[0].partition(newer)
    assert found
    assert (top.count(late.url), "🔴 **`gemm`" in top, "`Regression" in top) == (1, True, True)

    plan(hub.comment(pull, "/benchmark gemm")).finish()
    assert late.url not in hub.said(pull)[0]


def test_a_late_run_for_an_old_commit_adds_nothing(hub, plan):
    pull = hub.open_pull(SLOW_GEMM)
    late = plan(hub.changed(pull))
    hub.push_to(pull, HARMLESS)
    plan(hub.changed(pull)).finish()
    before = hub.said(pull)
    late.finish()
    assert hub.said(pull) == before


def test_a_narrowed_pass_says_that_the_status_is_still_red(hub, plan, two_runners):
    pull = hub.open_pull(SLOW_ON_MI250)
    full = plan(hub.changed(pull))
    full.finish()
    plan(hub.comment(pull, "/benchmark --runner mi300")).finish()
    top = above_the_table(hub, pull)
    description = hub.statuses(pull.head)["benchbot/gemm"]["description"]
    assert all(part in top for part in ("still red", description, full.url, "`/benchmark gemm`"))
    assert "🟢" not in top


def test_a_filter_that_matches_nothing_changes_no_status(hub, plan):
    pull = hub.open_pull(HARMLESS)
    plan(hub.comment(pull, "/benchmark")).finish()
    before = hub.statuses(pull.head)["benchbot/gemm"]
    plan(hub.comment(pull, "/benchmark --filter typo")).finish()
    assert (hub.statuses(pull.head)["benchbot/gemm"], overall(hub, pull)) == (before, "success")
    assert "No row matched `typo`" in above_the_table(hub, pull)


@pytest.mark.parametrize("pushed", [False, True])
def test_a_cancelled_run_yields_to_the_one_that_replaces_it(hub, plan, pushed):
    pull = hub.open_pull(HARMLESS)
    cancelled = plan(hub.changed(pull))
    if pushed:
        hub.push_to(pull, {"more": ""})
    plan(hub.comment(pull, "/benchmark gemm"))
    before = hub.said(pull)
    assert "gave no result" in cancelled.report().summary
    assert (hub.said(pull), overall(hub, pull)) == (before, "pending")


def test_a_lost_job_is_reported_beside_a_notice_for_other_work(hub, plan):
    pull = hub.open_pull(HARMLESS)
    lost = plan(hub.changed(pull))
    plan(hub.comment(pull, "/benchmark scan"))
    lost.report()
    assert "gave no result" in hub.said(pull)[0]
