"""Comments that start no benchmark."""

import pytest

from tests.support import kernels
from tests.support.kernels import SLOW_GEMM
from tests.support.stages import WorkflowRun


def test_these_comments_get_no_answer_and_cost_no_request(hub, plan):
    pull = hub.open_pull(SLOW_GEMM)
    for event in [
        hub.comment(pull, "> /benchmark\n\nWhy?"),
        hub.comment(pull, "```\n/benchmark\n```"),
        hub.comment(pull, "You could try /benchmark here."),
        hub.comment(pull, "/benchmark", action="edited"),
        hub.comment(pull, "/benchmark", user="helper[bot]"),
        hub.comment(99, "/benchmark"),
    ]:
        run = plan(event)
        assert (run.started, run.matrix, run.selected) == (False, [], [])
    assert hub.requests == []


@pytest.mark.parametrize("permission", ["read", "none", None])
def test_membership_is_no_permission(hub, plan, permission):
    hub.permissions["member"] = permission
    pull = hub.open_pull(SLOW_GEMM)
    assert not plan(hub.comment(pull, "/benchmark", user="member")).started
    assert "needs write permission" in hub.said(pull)[0]
    assert hub.status_log == []


def test_help_lists_the_suites_and_options(hub, plan):
    hub.commit_to_main(config=kernels.config(presets={"quick": ["scan"]}))
    pull = hub.open_pull(SLOW_GEMM)
    assert not plan(hub.comment(pull, "/benchmark help", user="owner")).started
    (reply,) = hub.said(pull)
    for word in (
        "`gemm`",
        "`mi300`",
        "`quick`: `scan`",
        "--runner",
        "--filter",
        "--compare",
        "accept",
    ):
        assert word in reply


def test_a_typing_mistake_gets_the_nearest_name(hub, plan):
    pull = hub.open_pull(SLOW_GEMM)
    for arguments, answer in {
        "gem": "did you mean 'gemm'?",
        "hlep": "did you mean 'help'?",
        "--runer mi300": "did you mean '--runner'?",
        "--runner mi30": "did you mean 'mi300'?",
        "--filter (": "not a regular expression",
        "accept": "say why",
    }.items():
        assert not plan(hub.comment(pull, f"/benchmark {arguments}")).started
        assert answer in hub.said(pull)[-1]
    assert {content for _, content in hub.reactions} == {"confused"}
    assert hub.status_log == []


def test_a_rerun_does_not_repeat_a_reply(hub, plan):
    pull = hub.open_pull(SLOW_GEMM)
    event = hub.comment(pull, "/benchmark help")
    plan(event)
    plan(event)
    assert len(hub.said(pull)) == 1


def test_a_closed_pull_request_is_not_measured(hub, plan):
    pull = hub.open_pull(SLOW_GEMM, state="closed")
    assert not plan(hub.label(pull, "benchmarks:scan")).started
    assert not plan(hub.comment(pull, "/benchmark")).started
    (reply,) = hub.said(pull)
    assert "closed" in reply


def test_an_event_that_is_not_safe_is_refused(hub):
    event = hub.changed(hub.open_pull(SLOW_GEMM))._replace(name="pull_request_target")
    step = WorkflowRun(hub, event).step("plan")
    assert step.status == 2
    assert "does not run on pull_request_target" in step.log


def test_outside_actions_the_missing_variable_is_named(project):
    done = project.benchbot("action", "plan")
    assert done.returncode == 2
    assert "GITHUB_REPOSITORY is not set" in done.stderr
