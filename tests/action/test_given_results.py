"""The input `results`: compare and comment only."""

import pytest

from tests.support import kernels
from tests.support.stages import WorkflowRun


def compare(hub, event, *values, stage="all", **inputs):
    run = WorkflowRun(hub, event)
    for index, value in enumerate(values):
        (run.workspace / f"run {index}.json").write_text(*kernels.cost("gemm", value).values())
    names = "".join(f"run {index}.json\r\n\n" for index in range(len(values)))
    return run, run.step(stage, "--exit-zero", results=names, **inputs)


def test_the_first_file_is_the_reference_and_the_last_the_candidate(hub):
    pull = hub.open_pull({"change": ""})
    run, step = compare(hub, hub.changed(pull), 100, 50, 150)
    assert (step.status, step.outputs["passed"], step.outputs["regressed"]) == (0, "false", "1")
    assert run.report_json["rows"][0]["values"] == [100, 50, 150]
    assert hub.states(pull.head) == {"benchbot/results": "failure", "benchbot": "failure"}

    compare(hub, hub.changed(pull), 100, 100)
    (comment,) = hub.said(pull)
    assert "gemm_cost" in comment
    assert hub.states(pull.head)["benchbot"] == "success"


@pytest.mark.parametrize("name", ["sizes", "report", "accepted"])
def test_a_name_keeps_two_steps_apart(hub, name):
    pull = hub.open_pull({"change": ""})
    _, named = compare(hub, hub.changed(pull), 100, 150, name=name)
    compare(hub, hub.changed(pull), 100, 100)
    assert hub.states(pull.head) == {
        f"benchbot/{name}": "failure",
        "benchbot/results": "success",
        "benchbot": "failure",
    }
    markers = [comment.split()[1] for comment in hub.said(pull)]
    assert markers == [f"benchbot:results-{name}", "benchbot:results"]
    assert named.outputs["report-dir"].endswith(f"benchbot-report-{name}")


def test_a_new_base_branch_does_not_clear_what_benchbot_cannot_measure_again(hub, plan):
    hub.branch("release")
    pull = hub.open_pull({"change": ""})
    compare(hub, hub.changed(pull), 100, 150)
    plan(hub.retarget(pull, "release"))
    assert hub.states(pull.head) == {"benchbot/results": "failure", "benchbot": "failure"}
    plan(hub.comment(pull, "/benchmark accept it is worth it"))
    assert set(hub.states(pull.head).values()) == {"success"}


def test_a_bad_name_is_refused(hub):
    _, step = compare(hub, hub.pushed(), 100, 100, name="a/b")
    assert (step.status, hub.status_log) == (2, [])
    assert "the input `name`: 'a/b' cannot be a name" in step.log


def test_for_a_fork_the_summary_and_the_exit_status_carry_the_result(hub):
    _, step = compare(hub, hub.changed(hub.open_pull({"change": ""}, fork=True)), 100, 150)
    assert step.status == 1
    assert "gemm_cost" in step.summary


def test_a_push_gets_a_status_and_no_comment(hub):
    event = hub.event("push", "maintainer")
    compare(hub, event, 100, 150)
    assert (hub.comments, hub.states(event.sha)["benchbot"]) == ([], "failure")


@pytest.mark.parametrize(
    ("values", "stage", "cause"),
    [([1], "all", "needs two files"), ([1, 2], "run", "does not go with `stage: run`")],
)
def test_bad_uses_are_refused(hub, values, stage, cause):
    _, step = compare(hub, hub.event("push", "maintainer"), *values, stage=stage)
    assert step.status == 2
    assert cause in step.log
