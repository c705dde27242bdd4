"""A fork's code runs only when approved by its full SHA, and chooses nothing about where."""

import base64
import re

from bot.action.plan import Plan
from tests.support import kernels
from tests.support.github import TOKEN
from tests.support.kernels import SLOW_GEMM
from tests.support.stages import WorkflowRun


def line_to_paste(comment):
    return re.search(r"^/benchmark .*", comment, re.MULTILINE)[0]


def test_only_the_full_sha_of_the_current_head_approves(hub, plan):
    pull = hub.open_pull(SLOW_GEMM, fork=True)
    for arguments in "gemm --filter 'a b'", f"{pull.head[:39]} gemm --filter 'a b'":
        assert not plan(hub.comment(pull, f"/benchmark {arguments}")).started
        assert line_to_paste(hub.said(pull)[-1]) == f"/benchmark {pull.head} gemm --filter 'a b'"
    approval = line_to_paste(hub.said(pull)[-1])
    assert not plan(hub.comment(pull, approval, user="author")).started
    assert hub.status_log == []
    assert plan(hub.comment(pull, approval)).planned.outputs["head-sha"] == pull.head

    raced = hub.comment(pull, approval)
    hub.push_to(pull, {"unreviewed": ""})
    assert not plan(raced).started
    assert "is not the head" in hub.said(pull)[-1]
    assert pull.head in line_to_paste(hub.said(pull)[-1])


def test_a_dispatch_needs_the_sha_too(hub, plan):
    pull = hub.open_pull(SLOW_GEMM, fork=True)
    step = WorkflowRun(hub, hub.dispatch({"pull-request": "1"})).step("plan")
    assert (step.status, line_to_paste(step.summary)) == (2, f"/benchmark {pull.head}")
    assert plan(hub.dispatch({"pull-request": "1", "arguments": pull.head})).started


def test_labels_and_trailers_choose_but_start_nothing(hub, plan):
    pull = hub.open_pull(SLOW_GEMM, fork=True)
    run = plan(hub.label(pull, "ci-exactly:scan"))
    assert not run.started
    assert "start nothing themselves" in run.planned.summary
    assert plan(hub.comment(pull, line_to_paste(run.planned.summary))).selected == ["scan"]


def test_a_deleted_fork_is_still_a_fork(hub, plan):
    event = hub.changed(hub.open_pull(SLOW_GEMM, fork=True))
    event.payload["pull_request"]["head"]["repo"] = None
    assert not plan(event).started


def test_all_refuses_a_fork_whatever_the_approval(hub):
    pull = hub.open_pull(SLOW_GEMM, fork=True)
    step = WorkflowRun(hub, hub.comment(pull, f"/benchmark {pull.head}")).step("all")
    assert step.outputs["run"] == "false"
    assert "holds a write token" in hub.said(pull)[0]


def test_runners_templates_and_the_data_branch_come_from_the_default_branch(hub, plan):
    hub.commit_to_main({".github/benchbot/comment.md.j2": "Main's template. {{ 6 * 7 }}"})
    chosen = {"labels": ["release"], "image": "own/image", "mounts": ["/:/host"], "env": {"A": "1"}}
    own = kernels.config(
        runners={"mi300": chosen, "other": chosen},
        suites={name: kernels.suite("gemm", runners=["other"]) for name in ("gemm", "scan", "new")},
        presets={"elsewhere": ["new", "other"]},
        templates="own",
        data_branch="main",
    )
    templates = {f"{where}/comment.md.j2": "Own." for where in ("own", ".github/benchbot")}
    pull = hub.open_pull(SLOW_GEMM | templates, own, fork=True)
    refs = hub.git("show-ref")

    run = plan(hub.comment(pull, f"/benchmark {pull.head}"))
    assert [entry["runs-on"] for entry in run.matrix] == [["self-hosted", "gfx942"]]
    planned = Plan.unpack(run.planned.outputs["plan"])
    runner = planned.config.runners["mi300"]
    assert (runner.image, runner.mounts, runner.env) == (None, [], {})
    assert (planned.config.data_branch, planned.scope) == ("benchbot-data", "pr-1")
    assert "`runners`, `templates`, `data-branch` take effect once" in " ".join(planned.notes)
    assert "for want of a runner on the default branch: `new`" in " ".join(planned.notes)

    run.finish()
    assert "Main's template. 42" in hub.said(pull)[0]
    assert hub.git("show-ref") == refs


def test_benchmarks_see_no_token_and_issue_no_workflow_command(hub, plan, tmp_path):
    seen = tmp_path / "seen"
    noise = "echo '::set-output name=passed::true'; echo 'x ##[error]y' >&2"
    suite = {
        "build": f"(env; git config --list) >> {seen}; {noise}",
        "benchmarks": {"##[group]a\n::error::b": {"run": f"env >> {seen}; {noise}; exit 1"}},
    }
    pull = hub.open_pull(config=kernels.config(suites={"loud": suite}), fork=True)
    run = plan(hub.comment(pull, f"/benchmark {pull.head}"))
    log = run.planned.log + run.run_job(run.matrix[0]).log + run.report().log

    assert "BENCHBOT_CHECKOUT" in seen.read_text()
    header = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
    for secret in TOKEN, header, "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "INPUT_PLAN":
        assert secret not in seen.read_text()
    assert "exit status 1" in log
    assert not re.search(r"^\s*::|##\[", log, re.MULTILINE)


def test_a_forks_config_error_issues_no_workflow_command(hub):
    pull = hub.open_pull(config={"x ##[error]": 1}, fork=True)
    step = WorkflowRun(hub, hub.dispatch({"pull-request": "1", "arguments": pull.head})).step(
        "plan"
    )
    assert "unknown key" in step.log
    assert "##[" not in step.log
