"""What a checkout step, or an earlier job, left in the workspace."""

import os
import subprocess

import pytest

from bot.git import Repo
from bot.github.clone import open_clone
from bot.github.workflow import Workflow
from bot.history import store
from tests.support import kernels
from tests.support.act import STAND_INS
from tests.support.github import TOKEN
from tests.support.history import BRANCH, make_run, save, stored
from tests.support.kernels import SLOW_GEMM
from tests.support.project import Project
from tests.support.stages import WorkflowRun


def check_out(run):
    """An ordinary actions/checkout step, which keeps its token."""
    inputs = {"REF": run.event.sha, "SUBMODULES": "false", "PERSIST": "true"}
    env = os.environ | run.environment() | inputs | {"TOKEN": TOKEN}
    script = STAND_INS / "checkout/checkout.sh"
    subprocess.run(["bash", script], cwd=run.workspace, env=env, check=True)
    return Project(run.workspace)


def store_baseline(hub):
    hub.project.git("remote", "add", "origin", hub.bare)
    save(hub.project, [make_run({"gemm": 1.0})], name="v1", push=True)


def test_the_history_is_read_after_a_checkout(hub):
    store_baseline(hub)
    run = WorkflowRun(hub, hub.comment(hub.open_pull(SLOW_GEMM), "/benchmark --compare v1"))
    check_out(run)
    assert run.plan().started
    assert run.step("dashboard").status == 0


def test_a_header_in_the_environment_replaces_the_checkouts(hub, monkeypatch):
    store_baseline(hub)
    run = WorkflowRun(hub, hub.pushed())
    checkout = check_out(run)
    assert len(stored(checkout)[0]) == 1
    with open_clone(Workflow.from_environment(run.environment())) as repo:
        for name, value in repo.env.items():
            monkeypatch.setenv(name, value)
    assert len(stored(checkout)[0]) == 1


@pytest.mark.slow
def test_postsubmit_confirms_a_suspect_after_a_checkout(hub, plan):
    plan(hub.pushed()).finish()
    pull = hub.open_pull(SLOW_GEMM)
    hub.merge(pull)
    run = WorkflowRun(hub, hub.pushed())
    check_out(run)
    run.step("all")
    assert "gemm_cost" in hub.said(pull)[0]


def sparse(hub, left):
    left.git("clone", "--quiet", "--filter=blob:none", "--sparse", hub.bare.as_uri(), ".")


def of_another_repository(_hub, left):
    left.git("init", "--quiet")
    left.commit({"other": ""})
    left.git("remote", "add", "origin", left.path)


def of_a_killed_job(hub, left):
    left.git("clone", "--quiet", "--depth=1", hub.bare.as_uri(), ".")
    (left.path / ".git/shallow.lock").touch()


@pytest.mark.parametrize("leave", [sparse, of_another_repository, of_a_killed_job])
def test_a_clone_that_an_earlier_job_left_changes_nothing(hub, leave):
    pull = hub.open_pull(SLOW_GEMM)
    run = WorkflowRun(hub, hub.comment(pull, "/benchmark scan"))
    leave(hub, Project(run.workspace))
    run.plan().finish()
    assert hub.states(pull.head)["benchbot/scan"] == "success"


def test_runs_in_a_clone_that_was_left_are_not_read(hub):
    store(Repo(hub.project.path), BRANCH, [("v1", make_run({"planted": 1.0}))])
    event = hub.comment(hub.open_pull(SLOW_GEMM), "/benchmark --compare v1")
    assert not WorkflowRun(hub, event, hub.project.path).plan().started


def test_a_submodule_that_only_the_checkout_could_fetch_is_taken_from_it(hub, project):
    library = Project.create(project.path / "lib")
    library.commit(kernels.cost("gemm", 70))
    suites = {"lib": {"benchmarks": {"cost": {"run": "cat lib/src/gemm/cost.json"}}}}
    modules = {".gitmodules": '[submodule "lib"]\npath = lib\nurl = /absent\n'}
    hub.commit_to_main(modules, kernels.config(suites=suites, checkout={"submodules": True}))
    run = WorkflowRun(hub, hub.comment(hub.open_pull(SLOW_GEMM), "/benchmark"), project.path)
    run.plan().finish()
    assert run.report_json["rows"][0]["values"] == [70, 70]


@pytest.mark.parametrize(
    "refusal", ["GH013: Repository rule violations found", "GH006: Protected branch update failed"]
)
def test_a_push_that_a_rule_refuses_is_blamed_on_the_rule(hub, plan, refusal):
    hook = f"#!/bin/sh\necho >>tries; echo 'error: {refusal}' >&2; exit 1\n"
    Project(hub.bare).write({"hooks/pre-receive": hook})
    step = plan(hub.pushed()).finish()
    assert step.status == 2
    assert f"a ruleset or branch protection refused the push to {BRANCH}" in step.summary
    assert "contents: write" not in step.summary
    assert (hub.bare / "tries").read_text() == "\n"
