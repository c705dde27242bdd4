"""Nothing stays stuck, and no GPU minute or request is spent twice."""

import time

import pytest

from bot.github.api import Api
from bot.github.workflow import Workflow
from tests.support import kernels
from tests.support.github import Fault
from tests.support.kernels import SLOW_GEMM, config, cost, suite
from tests.support.stages import WorkflowRun

pytestmark = pytest.mark.slow

HARMLESS = cost("gemm", 101)
SCAN = "benchmarks:scan"


def overall(hub, pull):
    return hub.states(pull.head).get("benchbot")


def groups(run):
    return {entry["job"] for entry in run.matrix}


@pytest.mark.parametrize("cancelled_first", [True, False])
def test_a_removed_labels_suite_lapses(hub, plan, cancelled_first):
    pull = hub.open_pull({"words": ""})
    run = plan(hub.label(pull, SCAN))
    steps = run.report, lambda: plan(hub.unlabel(pull, SCAN))
    for step in steps if cancelled_first else reversed(steps):
        step()
    assert hub.states(pull.head) == {"benchbot": "success", "benchbot/scan": "success"}
    assert ["🔴" in each for each in hub.said(pull)] == [False]


def test_a_run_that_a_push_cancelled_shows_no_failure(hub, plan):
    pull = hub.open_pull(HARMLESS)
    run, before = plan(hub.changed(pull)), pull.head
    hub.push_to(pull, cost("gemm", 100) | {"words": ""})
    plan(hub.changed(pull, before=before))
    run.report()
    assert (overall(hub, pull), ["🔴" in each for each in hub.said(pull)]) == ("success", [False])


def test_but_not_what_it_found(hub, plan):
    pull = hub.open_pull(SLOW_GEMM, labels=["benchmarks:gemm"], body="ci-skip: gemm")
    run = plan(hub.changed(pull))
    plan(hub.unlabel(pull, "benchmarks:gemm"))
    run.finish()
    assert overall(hub, pull) == "failure"


def test_a_lost_command_is_red_until_the_next_plan(hub, plan):
    pull = hub.open_pull({"words": ""})
    plan(hub.comment(pull, "/benchmark scan")).report()
    assert overall(hub, pull) == "failure"
    assert not plan(hub.comment(pull, "/benchmark --changed")).started
    assert overall(hub, pull) == "success"


@pytest.mark.parametrize("then", ["a label", "a re-run", "a report", "an acceptance"])
def test_mains_typo_is_forgotten_once_it_is_mended(hub, plan, then):
    pull = hub.open_pull(SLOW_GEMM if then == "an acceptance" else HARMLESS)
    run = plan(hub.changed(pull))
    if then != "a report":
        run.finish()
    hub.commit_to_main(config={"suits": {}})
    struck = plan(hub.label(pull, "bug"))
    assert overall(hub, pull) == "error"
    hub.commit_to_main(config=config())
    {
        "a label": lambda: plan(hub.label(pull, "docs")),
        "a re-run": struck.plan,
        "a report": run.finish,
        "an acceptance": lambda: plan(hub.comment(pull, "/benchmark accept fine")),
    }[then]()
    assert (overall(hub, pull), "suits" in hub.said(pull)[0]) == ("success", False)


def test_a_label_starts_only_its_own_suite_and_keeps_the_acceptance(hub, plan):
    pull = hub.open_pull(SLOW_GEMM)
    plan(hub.changed(pull)).finish()
    plan(hub.comment(pull, "/benchmark accept it is more exact"))
    run = plan(hub.label(pull, SCAN))
    assert (run.work, run.selected, overall(hub, pull)) == (["scan"], ["gemm", "scan"], "pending")
    run.finish()
    for event in hub.unlabel(pull, SCAN), hub.label(pull, SCAN):
        assert (plan(event).started, overall(hub, pull)) == (False, "success")


def test_a_label_for_another_runner_starts_only_that(hub, plan):
    hub.commit_to_main(config=config(runners=kernels.TWO_RUNNERS))
    pull = hub.open_pull(HARMLESS, body="ci-exactly: gemm,mi300")
    plan(hub.changed(pull)).finish()
    run = plan(hub.edit(pull, None))
    assert ([job["name"] for job in run.matrix], overall(hub, pull)) == (["mi250"], "pending")
    run.finish()
    assert overall(hub, pull) == "success"


def test_re_running_all_jobs_measures_again(hub, plan):
    run = plan(hub.changed(hub.open_pull(HARMLESS)))
    run.finish()
    run.attempt = 2
    assert run.plan().work == ["gemm"]


@pytest.mark.parametrize("arguments", ["gemm --runner mi300", "gemm mi300", "scan", "--filter x"])
def test_a_command_for_less_does_not_cancel_the_gates_jobs(hub, plan, arguments):
    hub.commit_to_main(config=config(runners=kernels.TWO_RUNNERS))
    pull = hub.open_pull(HARMLESS)
    gate = plan(hub.changed(pull))
    assert not groups(gate) & groups(plan(hub.comment(pull, f"/benchmark {arguments}")))
    assert not groups(gate) & groups(plan(hub.label(pull, SCAN)))
    assert hub.cancelled == []


def test_a_push_that_selects_more_ends_every_run_of_the_old_head(hub, plan):
    pull = hub.open_pull(HARMLESS)
    before, gate = pull.head, plan(hub.changed(pull))
    asked = plan(hub.comment(pull, "/benchmark --filter x"))
    hub.push_to(pull, cost("scan", 101))
    newer = plan(hub.changed(pull, before=before))
    assert (newer.work, groups(newer)) == (["gemm", "scan"], groups(gate))
    assert hub.cancelled == [gate.id, asked.id]

    before, pull.head = pull.head, before
    assert plan(hub.changed(pull, before=before)).work == ["gemm"], "pushed back"


def test_so_does_one_that_cannot_be_planned(hub, plan):
    pull = hub.open_pull(HARMLESS)
    before, run = pull.head, plan(hub.changed(pull))
    hub.push_to(pull, config={"suits": {}})
    plan(hub.changed(pull, before=before))
    assert (hub.cancelled, overall(hub, pull)) == ([run.id], "error")


def test_closing_ends_the_runs_and_reopening_starts_them(hub, plan):
    pull = hub.open_pull(HARMLESS)
    run = plan(hub.changed(pull))
    closed = plan(hub.close(pull))
    assert (hub.cancelled, overall(hub, pull)) == ([run.id], "failure")
    assert plan(hub.reopen(pull)).work == ["gemm"]
    closed.plan()
    assert (hub.cancelled, overall(hub, pull)) == ([run.id], "pending")


def test_a_retarget_ends_the_old_bases_run_though_the_token_may_not(hub, plan):
    hub.branch("release")
    pull = hub.open_pull(HARMLESS)
    old = plan(hub.changed(pull))
    hub.faults.append(Fault("/cancel", 403))
    new = plan(hub.retarget(pull, "release"))
    assert ("`actions: write`" in new.planned.log, groups(new)) == (True, groups(old))
    assert plan(hub.retarget(pull, "main")).started
    assert hub.cancelled == [new.id]


def test_a_draft_starts_only_what_is_asked_for_and_is_not_green(hub, plan):
    pull = hub.open_pull(HARMLESS, draft=True)
    assert not plan(hub.changed(pull, "opened")).started
    assert (overall(hub, pull), hub.said(pull)) == ("pending", [])
    assert WorkflowRun(hub, hub.changed(pull)).step("all").outputs["passed"] == "false"
    run = plan(hub.label(pull, SCAN))
    run.finish()
    assert (run.work, overall(hub, pull)) == (["scan"], "pending")
    pull.draft = False
    run = plan(hub.changed(pull, "ready_for_review"))
    run.finish()
    assert (run.work, overall(hub, pull)) == (["gemm"], "success")


@pytest.mark.parametrize("command", [None, "/benchmark --changed"])
def test_the_plan_job_fails_if_its_only_status_is_refused(hub, command):
    pull = hub.open_pull({"words": ""})
    hub.faults.append(Fault("POST .*/statuses/", 403, times=99))
    step = WorkflowRun(hub, hub.comment(pull, command) if command else hub.changed(pull))
    assert step.step("plan").status == 2


@pytest.mark.parametrize("records", ["readable", "of the other version too"])
def test_a_plan_from_another_version_ends_the_statuses(hub, plan, records):
    pull = hub.open_pull(HARMLESS)
    run = plan(hub.comment(pull, "/benchmark gemm"))
    for status in hub.status_log if records != "readable" else ():
        status["target_url"] = f"{run.url}#record=queued"
    assert run.step("report", plan="v9.e30=").status == 2
    assert hub.states(pull.head) == {"benchbot": "error", "benchbot/gemm": "error"}
    assert "re-run them all" in hub.statuses(pull.head)["benchbot"]["description"]
    run.attempt = 2
    run.plan().finish()
    assert set(hub.states(pull.head).values()) == {"success"}


@pytest.mark.parametrize("fragment", ["", "#record=result&measured=5", "#records=a.0.1.AAAA"])
def test_a_status_that_cannot_be_read_is_no_result(hub, plan, fragment):
    pull = hub.open_pull(SLOW_GEMM)
    url = f"{hub.server_url}/acme/demo/actions/runs/7{fragment}"
    for context in "benchbot/gemm", "benchbot":
        fields = {"context": context, "state": "success", "description": "ok", "target_url": url}
        hub.status_log.append(fields | {"sha": pull.head, "id": hub.next_id()})
    assert plan(hub.label(pull, "bug")).work == ["gemm"]
    assert set(hub.states(pull.head).values()) == {"pending"}


@pytest.mark.parametrize("trigger", ["a push", "a command", "a fork's approval"])
def test_one_suite_takes_at_most_25_requests(hub, plan, trigger):
    pull = hub.open_pull({"words": ""}, fork="fork" in trigger)
    before = pull.head
    hub.push_to(pull, SLOW_GEMM, config(title="A changed config costs one more"))
    typed = f"/benchmark {pull.head} gemm"
    run = plan(hub.changed(pull, before=before) if "push" in trigger else hub.comment(pull, typed))
    run.measure().page()
    run.report()
    assert (len(hub.requests) <= 25, overall(hub, pull)) == (True, "failure"), len(hub.requests)


@pytest.mark.parametrize("slowed", [pytest.param(1, marks=pytest.mark.long), 100])
def test_100_suites_stay_far_within_githubs_limits(hub, plan, slowed):
    benchmarks = [{"cost": {"run": f"cat src/{name}/cost.json"}} for name in ("scan", "gemm")]
    suites = {f"suite-{n}": suite("gemm", benchmarks=benchmarks[n < slowed]) for n in range(100)}
    hub.commit_to_main(config=config(suites=suites))
    pull = hub.open_pull(SLOW_GEMM)
    plan(hub.changed(pull)).finish()
    writes = sum(request.method != "GET" for request in hub.requests)
    assert (len(hub.requests) <= 50, writes <= 35) == (True, True), (len(hub.requests), writes)
    assert max(len(status["target_url"]) for status in hub.status_log) < 1000
    assert (overall(hub, pull), hub.states(pull.head)["benchbot/suite-0"]) == ("failure",) * 2
    plan(hub.comment(pull, "/benchmark accept all of them"))
    assert set(hub.states(pull.head).values()) == {"success"}


def test_a_stage_writes_at_most_60_times_a_minute(hub, pauses):
    workflow = Workflow.from_environment(WorkflowRun(hub, hub.pushed()).environment())
    api, started = Api(workflow, "plan"), time.time()
    for _ in range(61):
        assert not pauses
        api.send("POST", "/repos/acme/demo/issues/comments/1/reactions", {"content": "+1"})
    assert pauses[0] >= 60 - (time.time() - started)


@pytest.mark.parametrize("other", [{"words": ""}, HARMLESS])
def test_a_run_of_which_nothing_is_owed_any_more_is_cancelled(hub, plan, other):
    pull = hub.open_pull(other)
    plan(hub.changed(pull))
    run = plan(hub.label(pull, SCAN))
    plan(hub.comment(pull, "/benchmark scan --filter cost"))
    plan(hub.unlabel(pull, SCAN))
    assert hub.cancelled == [run.id]
    assert plan(hub.label(pull, SCAN)).work == ["scan"]


def test_a_push_that_is_overtaken_still_cancels_the_run_before_it(hub, plan):
    pull = hub.open_pull(HARMLESS)
    run, events = plan(hub.changed(pull)), []
    for value in 102, 100:
        before = pull.head
        hub.push_to(pull, cost("gemm", value))
        events.append(hub.changed(pull, before=before))
    assert [plan(event).started for event in events] == [False, False]
    assert hub.cancelled == [run.id]
