"""A commit that makes a kernel spill, from real clang to the comment. rocprofv3 is a stand-in."""

import re

import pytest

from tests.support.act import act, shipped_workflow
from tests.support.fake_engine import FakeEngine
from tests.support.github import serve
from tests.support.hip import CLANG, PRELUDE, TILE, compile_hip
from tests.support.project import ROOT
from tests.support.shown import assert_shown
from tests.support.spills import WHY, check, config, files, suite
from tests.support.stages import WorkflowRun
from tests.support.standins import RUN, costs
from tests.support.traces import install_rocprofv3

BUILD = f"mkdir -p build && {CLANG} --offload-arch=%s -c tile.hip -o build/tile.o"


@pytest.fixture(autouse=True)
def _rocprofv3(tmp_path, monkeypatch):
    install_rocprofv3(tmp_path / "bin", monkeypatch)


@pytest.fixture
def hub(project, tmp_path):
    with serve(project, tmp_path / "github") as hub:
        yield hub


def source(floats):
    return {"tile.hip": PRELUDE + TILE % floats}


@pytest.fixture
def losses(tmp_path):
    """What clang's own remarks say of `tile`, with 40 floats and then with 150."""
    before, after = (
        compile_hip(TILE % floats, tmp_path / "k.o", "--offload-arch=gfx942")["_Z4tileIfEvPT_"]
        for floats in (40, 150)
    )
    fell = f"its occupancy fell from {before['Occupancy']} to {after['Occupancy']}"
    return f"now spills {after['VGPRs Spill']} registers, and {fell}."


def test_run_gives_the_why_line_of_the_readme(project, losses):
    benchmarks = {"tile": {"run": RUN}}
    settings = {"suites": {"gemm": {"build": BUILD % "gfx942", "benchmarks": benchmarks}}}
    project.commit(files() | source(40) | costs(tile=1.317, copy=0.33), settings)
    project.commit(files(1) | source(150) | costs(tile=1.712, copy=0.33))
    outcome = project.run()
    line = f"96% of the lost time is in `tile<float>`. It {losses}"
    assert (outcome.status, outcome.verdicts) == (1, {"tile": "regressed", "copy": "unchanged"})
    assert f"Why: {line}" in outcome.done.stdout
    assert f"**Why.** {line}" in outcome.comment
    shown = re.search(r"(?m)(^>.*\n)+", (ROOT / "README.md").read_text())[0]
    assert f"**Why.** {line}" in shown
    assert_shown(shown, outcome.comment)
    assert [each["status"] for each in outcome.report["kernels"]] == ["worse"]
    assert len(list(outcome.folder.glob("artifacts/*/gemm.tile/**/process-1.json.gz"))) == 2


def test_the_shipped_workflow_turns_red_with_no_gpu(hub, losses):
    runners = {"mi300": {"labels": ["self-hosted", "gfx942"], "gpus": 1}}
    spills = check(build=BUILD % "gfx942", kernels="build/*.o", paths="*.hip")
    hub.commit_to_main(source(40) | shipped_workflow(), config({"runners": runners}, spills=spills))
    pull = hub.open_pull(source(150))
    run = act(hub, hub.changed(pull, "opened"), labels=())
    assert hub.states(pull.head) == {"benchbot/spills": "failure", "benchbot": "failure"}, run.log
    (comment,) = hub.said(pull)
    assert "🔴 **1 kernel worse**" in comment
    assert f"**Why.** `tile<float>` {losses}" in comment


def test_a_trace_that_hangs_ends_at_the_deadline_and_changes_no_verdict(project, tmp_path):
    (tmp_path / "bin/rocprofv3").write_text("#!/bin/sh\nexec sleep 600")
    project.commit(files(), config({"deadline": "10s"}, a=suite(), b=suite()))
    project.commit(files(40))
    report = project.run().report
    assert [row["verdict"] for row in report["rows"]] == 2 * ["regressed", "unchanged"]
    assert (report["failures"], report["profiles"]) == ([], [])
    assert report["warnings"] == 2 * ["There is no trace of b: the deadline came first."]


def test_bisect_says_why_and_traces_only_the_guilty_commit(project, tmp_path):
    commits = [project.commit(files(), config(s=suite(), spills=check()))]
    commits += [project.commit(files(40 * (number > 2))) for number in range(1, 7)]
    ends = "--good", commits[0], "--bad", commits[-1]
    done = project.benchbot("bisect", *ends, "--row", "tile", "--output", tmp_path / "steps")
    said, _, guilty = done.stdout.splitlines()
    assert (said, guilty[:40]) == (f"Why: {WHY}", commits[3])
    assert len(list(tmp_path.glob("steps/**/process-1.json.gz"))) == 2


def test_postsubmit_and_a_bisection_say_why(hub):
    good = hub.commit_to_main(files(), config(gemm=suite()))
    WorkflowRun(hub, hub.pushed()).plan().finish()
    hub.commit_to_main({"README": "words"})
    pull = hub.open_pull(files(40))
    hub.merge(pull)
    hub.commit_to_main({"library.txt": files(99)["library.txt"]})
    WorkflowRun(hub, hub.pushed()).plan().finish()
    assert f"**Why.** {WHY}" in hub.said(pull)[0]
    asked = hub.dispatch({"good": good, "bad": "main", "row": "tile"})
    bisection = WorkflowRun(hub, asked).plan().finish()
    assert f"**Why.** {WHY}" in bisection.summary


def test_kernels_traces_and_artifacts_leave_a_container(project, tmp_path, monkeypatch):
    FakeEngine(tmp_path / "engine", monkeypatch)
    env = {"PATH": f"{tmp_path}/bin:$PATH"}
    runners = {"lab": {"image": "rocm/dev:7", "gpus": 0, "env": env}}
    project.commit(files(), config({"runners": runners}, s=suite(benchmark={"artifacts": "times"})))
    project.commit(files(40))
    outcome = project.run()
    assert f"**Why.** {WHY}" in outcome.comment
    assert (outcome.folder / "artifacts/head/s.b/times").read_text() == files(40)["times"]
