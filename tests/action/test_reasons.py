"""When nothing is measured, the log, summary, status and `passed` say why."""

import pytest

from bot.github.payloads import PullRequest
from tests.support import kernels
from tests.support.github import REPOSITORY, Fault
from tests.support.kernels import SLOW_GEMM
from tests.support.stages import WorkflowRun


def config(**gemm):
    suites = {"gemm": kernels.suite("gemm", runners=["mi300"], **gemm)}
    return kernels.config(runners=kernels.TWO_RUNNERS, suites=suites)


@pytest.mark.parametrize(
    ("own", "body", "reason"),
    [
        (kernels.config(suites={}), None, "leaves out gemm"),
        (None, "ci-exactly: gemm,mi250", "gemm runs only on mi300"),
        (None, "ci-exactly: gem", "did you mean 'gemm'?"),
    ],
)
def test_an_empty_selection_that_may_be_a_mistake_is_explained(hub, plan, own, body, reason):
    hub.commit_to_main(config=config() | {"fail-on": ["regression", "failure"]})
    pull = hub.open_pull(SLOW_GEMM, own, body=body)
    step = plan(hub.changed(pull)).planned
    status = hub.statuses(pull.head)["benchbot"]
    assert all(reason in text for text in (step.log, step.summary, status["description"]))
    assert (status["state"], hub.said(pull)) == ("success", [])


@pytest.mark.parametrize(
    ("text", "user", "reason"),
    [
        ("/benchmark gem", "maintainer", "no suite, runner or preset 'gem'"),
        ("/benchmark", "stranger", "needs write permission"),
        ("> /benchmark", "maintainer", "no line outside quotes"),
    ],
)
def test_the_log_says_why_a_comment_starts_nothing(hub, plan, text, user, reason):
    assert reason in plan(hub.comment(hub.open_pull(SLOW_GEMM), text, user)).planned.log


def test_passed_is_false_for_an_error_and_a_refused_fork(hub):
    fork = hub.open_pull(SLOW_GEMM, fork=True)
    for event, passed in [
        (hub.changed(hub.open_pull({"words": ""})), "true"),
        (hub.changed(hub.open_pull(SLOW_GEMM, body="skip-ci: a\nci-extra: gemm")), "false"),
        (hub.comment(fork, f"/benchmark {fork.head}"), "false"),
        (hub.changed(fork), "false"),
    ]:
        step = WorkflowRun(hub, event).step("all", "--exit-zero")
        assert (step.status, step.outputs["passed"]) == (0, passed)
    assert "holds a write token" in step.summary
    assert fork.head not in step.summary


def test_without_compare_a_full_checkout_gives_the_merge_base(hub, plan):
    base, pull = hub.git("rev-parse", "main"), hub.open_pull(SLOW_GEMM)
    hub.commit_to_main({"later": ""})
    hub.faults.append(Fault("/compare/", 404, times=2, message="Not Found"))
    run = WorkflowRun(hub, hub.comment(pull, "/benchmark"), hub.project.path).plan()
    assert run.planned.outputs["base-sha"] == base
    log = plan(hub.comment(pull, "/benchmark")).planned.log
    assert f"GET /repos/{REPOSITORY}/compare/main...{pull.head} with 404 Not Found" in log


@pytest.mark.parametrize(
    ("head", "base", "fork"),
    [
        ({"id": 1}, {"id": 1}, False),
        ({"full_name": "Acme/Demo"}, {}, False),
        ({"id": 2}, {"id": 1}, True),
        ({"id": 2, "full_name": "acme/demo"}, {"id": 1}, True),
        ({"id": 1, "full_name": "other/demo"}, {"id": 1}, True),
        ({}, {}, True),
        (None, None, True),
    ],
)
def test_a_fork_is_told_by_name_and_id(head, base, fork):
    branch = {"ref": "a", "sha": "0" * 40}
    pull = PullRequest(number=1, head=branch | {"repo": head}, base=branch | {"repo": base})
    assert pull.is_fork_of("acme/demo") is fork


def test_github_is_asked_for_a_default_branch_that_the_event_lacks(hub, plan):
    event = hub.comment(hub.open_pull(SLOW_GEMM), "/benchmark")
    del event.payload["repository"]["default_branch"]
    assert plan(event).started


def test_a_plan_that_github_fails_leaves_a_summary(hub, pauses):
    pull = hub.open_pull(SLOW_GEMM)
    hub.faults.append(Fault("", times=999))
    for event in hub.changed(pull), hub.comment(pull, "/benchmark"), hub.pushed():
        step = WorkflowRun(hub, event).step("plan")
        assert (step.status, step.summary.count("with 502")) == (2, 1)


def test_the_merge_queue_is_not_kept_waiting(hub, plan):
    event = hub.event("merge_group", "maintainer", action="checks_requested")
    assert not plan(event).started
    status = hub.statuses(event.sha)["benchbot"]
    assert (status["state"], status["description"]) == (
        "success",
        "not measured in the merge queue",
    )
