"""The shipped workflows' jobs on GitHub's own runner, with no network but loopback."""

from pathlib import Path

import pytest
import yaml

from tests.support import kernels
from tests.support.github import serve
from tests.support.history import stored
from tests.support.project import ROOT, Project
from tests.support.real_runner import RealRun, fill_tool_cache, only_loopback


@pytest.fixture
def hub(project, tmp_path):
    fill_tool_cache()
    with only_loopback(), serve(project, tmp_path / "github") as hub:
        hub.commit_to_main(kernels.FILES, kernels.config())
        yield hub


def shipped(name):
    return yaml.safe_load((ROOT / "workflows" / name).read_text())


def verdicts(report):
    return {row["name"]: row["verdict"] for row in report["rows"]}


def test_a_pull_request(hub):
    pull = hub.open_pull(kernels.SLOW_GEMM)
    report = RealRun(hub, hub.changed(pull, "opened"), shipped("benchmark.yml")).finish()
    assert verdicts(report) == {"gemm_cost": "regressed"}
    (comment,) = hub.said(pull)
    assert "gemm_cost" in comment
    assert "/artifacts/report.html)" in comment
    assert hub.states(pull.head) == {"benchbot/gemm": "failure", "benchbot": "failure"}


def test_two_pushes_to_main_and_the_second_with_a_checkout_step(hub):
    workflow = shipped("postsubmit.yml")
    RealRun(hub, hub.pushed(), workflow).finish()
    pull = hub.open_pull(kernels.SLOW_GEMM)
    slow = hub.merge(pull)
    workflow["jobs"]["run"]["steps"].insert(0, {"uses": "actions/checkout@v7"})
    report = RealRun(hub, hub.pushed(), workflow).finish()
    assert verdicts(report) == {"gemm_cost": "regressed", "scan_cost": "unchanged"}
    (comment,) = hub.said(pull)
    assert slow in comment
    assert len(stored(Project(hub.bare))[0]) == 2


def test_a_cancel_keeps_what_was_measured_and_ends_the_benchmark(hub, tmp_path):
    pid = tmp_path / "pid"
    endless = {"run": f"echo $$ >{pid}.new; mv {pid}.new {pid}; exec sleep 600"}
    suites = {"gemm": kernels.suite("gemm"), "slow": {"benchmarks": {"endless": endless}}}
    hub.commit_to_main(config=kernels.config(suites=suites))
    pull = hub.open_pull(kernels.SLOW_GEMM)
    run = RealRun(hub, hub.comment(pull, "/benchmark"), shipped("benchmark.yml"))
    run.succeed("plan")

    result = run.run_job("run", *run.matrix, cancel_when=pid.exists)
    assert result.conclusion == "canceled", result.log
    assert not Path("/proc", pid.read_text().strip()).exists()

    run.succeed("report")
    assert verdicts(run.report) == {"gemm_cost": "regressed"}
    assert ["interrupted" in each["reason"] for each in run.report["failures"]] == [True]
    assert hub.states(pull.head)["benchbot/slow"] != "success"
