"""What reaches the report from the run jobs: missing, wrong, late or interrupted."""

import json
import os
import random
import signal
import subprocess
import time

import pytest

from bot.action.artifacts import collect, copy_logs
from bot.action.plan import Plan
from bot.github.workflow import Workflow
from tests.support import kernels
from tests.support.kernels import SLOW_GEMM
from tests.support.project import BENCHBOT
from tests.support.stages import WorkflowRun


def reasons(run):
    run.report()
    return [failure["reason"] for failure in run.report_json["failures"]]


def test_a_job_that_died_is_reported_and_fails_the_gate(hub, plan):
    pull = hub.open_pull({"change": ""})
    plan(hub.comment(pull, "/benchmark")).report()
    (comment,) = hub.said(pull)
    assert "cancelled, timed out or lost its runner" in comment
    assert pull.head[:7] in comment.split("-->", 2)[2]
    assert set(hub.states(pull.head).values()) == {"failure"}


def test_a_job_that_could_not_start_gives_its_reason(hub, plan):
    run = plan(hub.comment(hub.open_pull(SLOW_GEMM), "/benchmark gemm"))
    assert run.run_job(run.matrix[0], head_input="wheels").status == 2
    assert "`head-input`: wheels is not a folder" in reasons(run)[0]


@pytest.mark.slow
def test_a_missing_shard_is_named_and_rerunning_it_completes_the_report(hub, plan):
    benchmarks = {name: {"run": f"cat src/{name}/cost.json"} for name in ("gemm", "scan")}
    suites = {"both": {"shards": 2, "benchmarks": benchmarks}}
    hub.commit_to_main(config=kernels.config(suites=suites))
    pull = hub.open_pull({"change": ""})
    run = plan(hub.comment(pull, "/benchmark"))
    run.run_job(run.matrix[0])
    run.run_job(run.matrix[1], head_input="missing")
    (reason,) = reasons(run)
    assert "mi300 (2 of 2)" in reason
    assert (len(run.report_json["rows"]), hub.states(pull.head)["benchbot"]) == (1, "failure")

    run.attempt = 2
    run.run_job(run.matrix[1])
    assert reasons(run) == []
    assert (len(run.report_json["rows"]), hub.states(pull.head)["benchbot"]) == (2, "success")

    run.attempt = 3
    assert len(reasons(run.plan())) == 2, "re-running all jobs starts afresh"
    assert len(hub.said(pull)) == 1


def test_a_result_must_be_valid_and_of_the_planned_work(hub, plan, monkeypatch):
    run = plan(hub.comment(hub.open_pull(SLOW_GEMM), "/benchmark gemm")).measure()
    (path,) = run.results
    good = path.read_text()

    def changed(side, **fields):
        result = json.loads(good)
        result[side] |= fields
        return json.dumps(result)

    benchmark = json.loads(good)["head"]["benchmarks"][0]
    for text, cause in [
        (good[:100], "not a valid measurement"),
        (good.replace("150.0", "NaN"), "not a valid measurement"),
        (changed("head", runner="mi250"), "another runner or commit"),
        (changed("head", commit="0" * 40), "another runner or commit"),
        (changed("base", commit="0" * 40), "another runner or commit"),
        (changed("head", benchmarks=[benchmark | {"suite": "scan"}]), "other benchmarks"),
        (changed("head", benchmarks=[benchmark, benchmark]), "other benchmarks"),
        (changed("head", benchmarks=[]), "lacks some"),
    ]:
        path.write_text(text)
        assert cause in reasons(run)[0]
        assert run.report_json["passed"] is False

    path.write_text(good)
    monkeypatch.setattr("bot.action.artifacts.MAX_BYTES", len(good) - 1)
    assert "more than" in reasons(run)[0]


def test_a_result_is_judged_by_the_plans_share_and_filter(hub, plan):
    run = plan(hub.comment(hub.open_pull(SLOW_GEMM), "/benchmark")).measure()
    (path,) = run.results
    path.write_text(json.dumps(json.loads(path.read_text()) | {"share": 1e-30, "filter": "("}))
    workflow = Workflow.from_environment(run.environment())
    (measurement,) = collect(workflow, Plan.unpack(run.planned.outputs["plan"])).measurements
    assert (measurement.share, measurement.filter) == (0.5, None)


@pytest.mark.slow
def test_a_cancelled_job_hands_over_what_it_has(hub, plan, tmp_path):
    started = tmp_path / "started"
    suites = {
        "gemm": kernels.suite("gemm"),
        "slow": {"benchmarks": {"wait": {"run": f"touch {started}; sleep 60"}}},
    }
    hub.commit_to_main(config=kernels.config(suites=suites))
    pull = hub.open_pull({"change": ""})
    run = plan(hub.comment(pull, "/benchmark"))
    env = os.environ | run.environment(plan=run.planned.outputs["plan"], job=run.matrix[0]["job"])
    with subprocess.Popen([*BENCHBOT, "action", "run"], env=env, stderr=subprocess.DEVNULL) as job:
        while not started.exists() and job.poll() is None:
            time.sleep(0.05)
        job.send_signal(signal.SIGINT)
    assert job.returncode == 1
    assert list(run.results[0].parent.glob("logs/gemm*"))
    assert "interrupted" in reasons(run)[0]
    assert hub.states(pull.head) == {
        "benchbot/gemm": "success",
        "benchbot/slow": "failure",
        "benchbot": "failure",
    }


def test_only_plain_logs_of_limited_size_are_uploaded(tmp_path, monkeypatch):
    monkeypatch.setattr("bot.action.artifacts.MAX_LOG_BYTES", 10)
    logs, upload = tmp_path / "logs", tmp_path / "upload"
    logs.mkdir()
    (tmp_path / "private").write_text("of the host")
    (logs / "link.log").symlink_to(tmp_path / "private")
    (logs / "logs").symlink_to(tmp_path)
    os.mkfifo(logs / "pipe.log")
    (logs / "long.log").write_text("0123456789")
    (logs / "a:b?.log").write_text("ok")
    copy_logs(tmp_path, upload)
    copied = {path.name: path.read_text() for path in upload.iterdir()}
    assert copied == {"long.log": "56789", "a_b_.log": "ok"}


def test_a_report_that_crashes_leaves_nothing_queued(hub, plan, monkeypatch):
    pull = hub.open_pull(SLOW_GEMM)
    run = plan(hub.comment(pull, "/benchmark"))
    monkeypatch.setattr("bot.action.report.pull_request.compare_measurements", None)
    with pytest.raises(TypeError):
        run.report()
    assert "could not be made" in hub.said(pull)[0]
    assert set(hub.states(pull.head).values()) == {"error"}


def test_the_opaque_inputs_are_checked(hub, plan):
    run = plan(hub.comment(hub.open_pull(SLOW_GEMM), "/benchmark"))
    packed = run.planned.outputs["plan"]
    for inputs, cause in [
        ({}, "needs the input `plan`"),
        ({"plan": packed[:-20]}, "not what this version's plan stage made"),
        ({"plan": packed.replace("v1.", "v2.")}, "not what this version's plan stage made"),
        ({"plan": packed, "job": "v1-0"}, "names no job"),
    ]:
        step = run.step("run", **inputs)
        assert step.status == 2
        assert cause in step.log


def test_a_config_too_large_for_a_variable_is_refused_before_it_is_queued(hub):
    build = "# " + random.Random(0).randbytes(130_000).hex()
    pull = hub.open_pull(config=kernels.config(suites={"gemm": kernels.suite("gemm", build=build)}))
    assert not WorkflowRun(hub, hub.comment(pull, "/benchmark")).plan().started
    (reply,) = hub.said(pull)
    assert "too large to hand from job to job" in reply
