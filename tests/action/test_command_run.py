"""`/benchmark`, from the comment to the report."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.support import kernels
from tests.support.github import TOKEN, serve
from tests.support.kernels import SLOW_GEMM
from tests.support.project import ROOT
from tests.support.stages import WorkflowRun


def test_the_queued_comment_becomes_the_report(hub, plan):
    base = hub.git("rev-parse", "main")
    pull = hub.open_pull(SLOW_GEMM | kernels.cost("scan", 50))
    hub.commit_to_main(kernels.cost("gemm", 150) | {"later": "main moves on"})
    event = hub.comment(pull, "Let's see.\r\n/benchmark\r\nThanks")

    run = plan(event)
    (queued,) = hub.said(pull)
    assert "queued" in queued
    assert run.url in queued
    assert hub.reactions == [(event.payload["comment"]["id"], "rocket")]
    assert set(hub.states(pull.head).values()) == {"pending"}
    assert (run.planned.outputs["head-sha"], run.planned.outputs["base-sha"]) == (pull.head, base)
    assert [(e["name"], e["runs-on"]) for e in run.matrix] == [("mi300", ["self-hosted", "gfx942"])]

    step = run.finish()
    (report,) = hub.said(pull)
    assert "queued" not in report
    assert "gemm_cost" in report
    assert step.summary.strip() in report
    assert hub.states(pull.head) == {
        "benchbot/gemm": "failure",
        "benchbot/scan": "success",
        "benchbot": "failure",
    }
    assert {each["target_url"].partition("#")[0] for each in hub.status_log} == {run.url}
    folder = Path(step.outputs.pop("report-dir"))
    assert {each.name for each in folder.iterdir()} == {"report.md", "report.html", "report.json"}
    assert step.outputs == {"passed": "false", "regressed": "1", "improved": "1", "failed": "0"}
    assert "run" not in {request.stage for request in hub.requests}
    assert (step.status, run.report("--exit-zero").status) == (1, 0)


@pytest.mark.slow
def test_a_later_run_edits_the_comment_and_keeps_a_line_for_other_suites(hub, plan):
    pull = hub.open_pull(SLOW_GEMM)
    first = plan(hub.comment(pull, "/benchmark gemm"))
    first.finish()
    second = plan(hub.comment(pull, "/benchmark scan"))
    (waiting,) = hub.said(pull)
    assert waiting.index("queued") < waiting.index("gemm_cost")

    assert second.finish().outputs["passed"] == "true"
    (report,) = hub.said(pull)
    assert "scan_cost" in report
    assert "gemm_cost" not in report
    (line,) = [line for line in report.splitlines() if first.url in line]
    assert "gemm" in line
    assert hub.states(pull.head)["benchbot"] == "failure"


@pytest.mark.slow
def test_runners_and_shards_merge_into_one_comment(hub, plan):
    benchmarks = {name: {"run": f"cat src/{name}/cost.json"} for name in ("gemm", "scan")}
    suites = {"both": {"shards": 2, "benchmarks": benchmarks}}
    hub.commit_to_main(config=kernels.config(runners=kernels.TWO_RUNNERS, suites=suites))
    pull = hub.open_pull(SLOW_GEMM)
    run = plan(hub.comment(pull, "/benchmark"))
    assert len({entry["job"] for entry in run.matrix}) == 4

    run.finish()
    assert {(row["runner"], row["name"], row["verdict"]) for row in run.report_json["rows"]} == {
        (runner, *row)
        for runner in kernels.TWO_RUNNERS
        for row in [("gemm_cost", "regressed"), ("scan_cost", "unchanged")]
    }
    assert len(hub.said(pull)) == 1


def test_only_the_same_work_shares_a_concurrency_group(hub, plan):
    pull, other = hub.open_pull(SLOW_GEMM), hub.open_pull(SLOW_GEMM)

    def group(pull, command):
        return plan(hub.comment(pull, command)).matrix[0]["job"]

    first = group(pull, "/benchmark gemm")
    hub.push_to(pull, {"more": ""})
    assert group(pull, "/benchmark gemm") == first
    assert group(pull, "/benchmark scan") != first
    assert group(pull, "/benchmark gemm --filter x") != first
    assert group(other, "/benchmark gemm") != first


def test_arguments_never_reach_a_shell(hub, plan, tmp_path):
    pull = hub.open_pull(SLOW_GEMM)
    pattern = f"gemm|$(touch {tmp_path}/ran);`touch {tmp_path}/ran`"
    run = plan(hub.comment(pull, f"/benchmark --filter '{pattern}'"))
    run.finish()
    assert [row["name"] for row in run.report_json["rows"]] == ["gemm_cost"]
    assert json.loads(run.results[0].read_text())["filter"] == pattern
    assert not (tmp_path / "ran").exists()


def test_github_enterprise_has_a_prefix(project, tmp_path):
    with serve(project, tmp_path / "enterprise", prefix="/api/v3") as hub:
        hub.commit_to_main(kernels.FILES, kernels.config())
        pull = hub.open_pull(SLOW_GEMM)
        for _ in range(101):
            hub.add_comment(pull.number, "author", "A second page has the prefix too.")
        WorkflowRun(hub, hub.comment(pull, "/benchmark gemm")).plan().finish()
        (report,) = hub.said(pull)
    assert "gemm_cost" in report


def test_all_works_in_a_shallow_checkout_that_kept_its_token(hub, tmp_path):
    pull = hub.open_pull(SLOW_GEMM)
    tip = hub.commit_to_main(kernels.cost("gemm", 150))
    workspace = tmp_path / "checkout"

    def git(*args):
        return subprocess.check_output(["git", "-C", workspace, *args], text=True).strip()

    hub.project.git("clone", "--quiet", "--depth=1", hub.bare.as_uri(), workspace)
    git("remote", "set-url", "origin", f"{hub.server_url}/acme/demo")
    git("config", f"http.{hub.server_url}/.extraheader", f"AUTHORIZATION: basic {TOKEN}")

    step = WorkflowRun(hub, hub.comment(pull, "/benchmark gemm"), workspace).step("all")
    assert (step.status, step.outputs["regressed"]) == (1, "1"), step.log
    assert "gemm_cost" in hub.said(pull)[0]
    assert (git("rev-parse", "HEAD"), git("status", "--porcelain")) == (tip, "")


def test_a_private_submodule_is_fetched_with_the_token(hub, plan, project):
    library = hub.git("rev-parse", "main")
    suites = {"lib": {"benchmarks": {"cost": {"run": "cat lib/src/gemm/cost.json"}}}}
    (project.path / "lib").mkdir()
    project.git("update-index", "--add", "--cacheinfo", f"160000,{library},lib")
    modules = {".gitmodules": '[submodule "lib"]\npath = lib\nurl = ../demo.git\n'}
    hub.commit_to_main(modules, kernels.config(suites=suites, checkout={"submodules": True}))
    run = plan(hub.comment(hub.open_pull(SLOW_GEMM), "/benchmark"))
    run.finish()
    assert run.report_json["rows"][0]["values"] == [100, 100]


def test_prebuilt_files_reach_their_sides(hub, plan):
    suites = {"wheel": {"benchmarks": {"cost": {"run": 'cat "$BENCHBOT_INPUT"/cost.json'}}}}
    hub.commit_to_main(config=kernels.config(suites=suites))
    run = plan(hub.comment(hub.open_pull({"change": ""}), "/benchmark"))
    for side, value in ("old", 100), ("new", 70):
        (run.workspace / side).mkdir()
        (run.workspace / side / "cost.json").write_text(*kernels.cost("wheel", value).values())
    run.measure(base_input="old", head_input="new").report()
    assert run.report_json["rows"][0]["values"] == [100, 70]


@pytest.mark.slow
def test_a_stored_run_becomes_a_column(hub, plan, project):
    project.git("remote", "add", "origin", hub.bare)
    project.commit(kernels.cost("gemm", 80))
    assert project.run("--save", "baseline-v2", "--push").status == 0
    project.git("reset", "--quiet", "--hard", "HEAD~1")
    pull = hub.open_pull(SLOW_GEMM)

    assert not plan(hub.comment(pull, "/benchmark --compare baseline-v3")).started
    assert "baseline-v2" in hub.said(pull)[0]

    run = plan(hub.comment(pull, "/benchmark gemm --compare baseline-v2"))
    run.finish()
    assert run.report_json["rows"][0]["values"] == [100, 150, 80]
    assert "gemm --compare baseline-v2" in hub.said(pull)[1]


def test_a_dispatch_takes_a_number_and_arguments(hub, plan):
    pull = hub.open_pull(SLOW_GEMM)
    run = plan(hub.dispatch({"pull-request": "#1", "arguments": "scan"}))
    assert run.selected == ["scan"]
    assert run.url in hub.said(pull)[0]


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({}, "needs a pull request's number"),
        ({"pull-request": 7}, "there is no pull request 7"),
        ({"pull-request": "1", "arguments": "gem"}, "did you mean 'gemm'?"),
    ],
)
def test_a_bad_dispatch_fails_its_run(hub, inputs, cause):
    hub.open_pull(SLOW_GEMM)
    step = WorkflowRun(hub, hub.dispatch(inputs)).step("plan")
    assert step.status == 2
    assert cause in step.log


@pytest.mark.slow
@pytest.mark.parametrize("event", ["pull request", "push"])
def test_the_comment_links_to_the_page_itself(hub, plan, event):
    plan(hub.pushed()).finish()
    pull = hub.open_pull(SLOW_GEMM)
    if event == "push":
        hub.merge(pull)
    run = plan(hub.pushed() if event == "push" else hub.changed(pull)).measure()
    hub.requests.clear()
    page = Path(run.page().outputs["report-page"])
    assert (page.name, "gemm_cost" in page.read_text()) == ("report.html", True)
    assert {request.method for request in hub.requests} <= {"GET"}
    run.report(report_url=f"{run.url}/artifacts/5")
    assert f"[full report]({run.url}/artifacts/5)" in hub.said(pull)[0]
    run.attempt = 2
    assert Path(run.page().outputs["report-page"]).name != page.name


def test_a_red_comment_links_to_the_manual_of_the_action_that_wrote_it(hub, plan):
    pull = hub.open_pull(SLOW_GEMM)
    plan(hub.comment(pull, "/benchmark gemm")).finish()
    (page,) = re.findall(rf"\({hub.server_url}/acme/bot/blob/1a2b3c/(\S+)\)", hub.said(pull)[0])
    assert (ROOT / page).is_file()
