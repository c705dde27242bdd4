"""Pushes to main: what is stored, and who is told."""

import json
from pathlib import Path

import pytest

from bot.errors import OutageError
from bot.git import Repo
from bot.history import open_history, store
from tests.support import kernels, slowdown
from tests.support.cuts import Cut
from tests.support.github import Fault
from tests.support.history import BRANCH, make_run, stored
from tests.support.kernels import SLOW_GEMM, cost
from tests.support.project import Project
from tests.support.stages import WorkflowRun
from tests.support.sysfs import FakeMachine

pytestmark = pytest.mark.slow


@pytest.fixture
def push(hub, plan):
    """Run the workflow for main's tip, and return the report step."""
    return lambda: plan(hub.pushed()).finish()


def runs(hub):
    found, warnings = stored(Project(hub.bare))
    assert not warnings
    return found


def values(run):
    return {key.name: value for key, (_, value) in run.values().items()}


def land(hub, files, **fields):
    pull = hub.open_pull(files, **fields)
    hub.merge(pull)
    return pull


def test_a_regression_is_stored_confirmed_and_told_once(hub, plan, push, tmp_path):
    builds = tmp_path / "builds"
    suites = {"gemm": kernels.suite("gemm", build=f"echo >> {builds}")}
    first = hub.commit_to_main(config=kernels.config(suites=suites))
    assert push().outputs["passed"] == "true"
    pull = land(hub, SLOW_GEMM, body="skip-ci: trailers count only before the merge")
    (sha,) = pull.landed
    run = plan(hub.pushed())
    step = run.finish()

    assert [(each.name, each.commit, values(each)) for each in runs(hub)] == [
        ("main", first, {"gemm_cost": 100}),
        ("main", sha, {"gemm_cost": 150}),
    ]
    (comment,) = hub.said(pull)
    assert all(word in comment for word in ("gemm_cost", sha, first[:7], run.url))
    assert hub.states(sha) == {"benchbot/gemm": "failure", "benchbot": "failure"}
    assert (step.status, step.outputs["regressed"]) == (1, "1")
    assert "Reported in #1." in step.summary
    assert list(run.results[0].parent.glob(f"logs/{first[:10]}.*"))
    assert builds.read_text().count("\n") == 1 + 2

    assert "Reported earlier in #1." in run.report().summary
    assert len(runs(hub)) == 2
    assert "Reported earlier in #1." in plan(hub.scheduled()).finish().summary
    later = land(hub, {"README": "words"})
    builds.write_text("")
    assert push().outputs["passed"] == "true"
    assert builds.read_text().count("\n") == 1
    assert (hub.said(pull), hub.said(later), hub.issues) == ([comment], [], [])
    assert "run" not in {request.stage for request in hub.requests}
    assert {r.method for r in hub.requests if r.stage == "plan"} == {"GET"}


def test_the_first_push_in_one_job_and_a_schedule(hub):
    assert hub.pushed().payload["before"] == "0" * 40
    for event in hub.pushed(), hub.scheduled():
        step = WorkflowRun(hub, event).step("all")
        assert (step.status, step.outputs["passed"]) == (0, "true"), step.log
    assert [run.commit for run in runs(hub)] == [event.sha] * 2


@pytest.mark.parametrize(
    "fields", [{"ref": "refs/heads/topic"}, {"ref": "refs/tags/main"}, {"deleted": True}]
)
def test_other_pushes_start_nothing(hub, plan, fields):
    run = plan(hub.pushed(**fields))
    assert not run.started
    assert "Nothing to do" in run.planned.summary


def test_a_pull_requests_run_never_stores(hub, plan):
    pull = hub.open_pull(SLOW_GEMM)
    plan(hub.changed(pull)).finish()
    run = plan(hub.pushed()).measure()
    other = WorkflowRun(hub, hub.comment(pull, "/benchmark"))
    other.temp, other.planned = run.temp, run.planned
    assert "only a push to the default branch" in other.report().log
    assert not hub.git("branch", "--list", BRANCH)


def test_a_data_branch_in_the_jobs_checkout_is_not_published(hub):
    hub.project.git("remote", "add", "origin", hub.bare)
    store(Repo(hub.project.path), BRANCH, [("main", make_run({"planted": 1.0}))])
    assert WorkflowRun(hub, hub.pushed(), hub.project.path).step("all").status == 0
    assert [values(run) for run in runs(hub)] == [{"gemm_cost": 100, "scan_cost": 100}]


def test_only_the_suites_that_were_accepted_are_let_off(hub, plan, push):
    push()
    pull = hub.open_pull(SLOW_GEMM | cost("scan", 150))
    plan(hub.comment(pull, "/benchmark gemm")).finish()
    plan(hub.comment(pull, "/benchmark accept it is more exact"))
    sha = hub.merge(pull)
    assert "Accepted in #1." in push().summary
    _, _, comment = hub.said(pull)
    assert ("scan_cost" in comment, "gemm_cost" in comment) == (True, False)
    assert [hub.states(sha)[f"benchbot/{s}"] for s in ("gemm", "scan")] == ["success", "failure"]


@pytest.mark.parametrize("pushed_again", [True, False])
def test_an_acceptance_holds_only_for_the_head_that_was_merged(hub, plan, push, pushed_again):
    push()
    pull = hub.open_pull(SLOW_GEMM)
    plan(hub.changed(pull)).finish()
    plan(hub.comment(pull, "/benchmark accept it is more exact"))
    if pushed_again:
        hub.push_to(pull, cost("gemm", 900))
    hub.merge(pull)
    run = plan(hub.pushed())
    step = run.finish()
    assert (step.outputs["passed"], run.report_json["passed"]) == (
        ("false", False) if pushed_again else ("true", True)
    )
    assert ("were accepted" in step.summary.partition("###")[0]) != pushed_again
    assert ("made these rows worse" in hub.said(pull)[-1]) == pushed_again


@pytest.mark.parametrize("failures", [1, 2, 4])
def test_an_unreadable_history_lets_no_regression_through(hub, plan, push, monkeypatch, failures):
    def timing(seconds):
        return {"src/gemm/cost.json": json.dumps([{"name": "t", "unit": "s", "value": seconds}])}

    hub.commit_to_main(timing(1))
    push()
    sha, errors = hub.commit_to_main(timing(2)), [OutageError("502")] * failures

    def flaky(*args):
        if errors:
            raise errors.pop()
        return open_history(*args)

    monkeypatch.setattr("bot.blame.recheck.READ_PAUSES", [0])
    monkeypatch.setattr("bot.blame.recheck.open_history", flaky)
    run = plan(hub.pushed())
    step = run.finish()
    assert hub.states(sha)["benchbot"] == "failure"
    assert ("not settled" in step.summary, step.outputs["passed"]) == (failures > 1, "false")
    run.attempt = 2
    run.plan().finish()
    assert len(hub.issues) == 1


def test_a_direct_push_gets_one_issue_though_a_reply_is_lost(hub, plan, push, pauses):
    push()
    sha = hub.commit_to_main(SLOW_GEMM)
    hub.faults.append(Fault("POST .*/issues$", lands="now"))
    run = plan(hub.pushed())
    run.finish()
    (issue,) = hub.issues
    assert issue.title == f"gemm regressed at {sha[:7]}"
    assert "gemm_cost" in issue.body
    issue.state = "closed"
    run.report()
    assert hub.issues == [issue]
    issue.user = "stranger"
    run.report()
    assert len(hub.issues) == 2


def test_each_row_of_a_longer_push_is_traced_to_its_own_pull_request(hub, push):
    push()
    pulls = [land(hub, files) for files in (SLOW_GEMM, {"a": ""}, cost("scan", 200), {"b": ""})]
    push()
    said = [[("gemm_cost" in c, "scan_cost" in c) for c in hub.said(pull)] for pull in pulls]
    assert said == [[(True, False)], [], [(False, True)], []]
    assert ", threshold" not in hub.said(pulls[0])[0]
    assert not hub.issues


@pytest.mark.parametrize("method", ["merge", "rebase"])
def test_the_other_ways_to_merge(hub, push, method):
    push()
    pull = hub.open_pull(SLOW_GEMM | cost("scan", 200))
    hub.push_to(pull, {"more": ""})
    hub.merge(pull, method)
    push()
    (comment,) = hub.said(pull)
    assert "2 regressed" in comment


def test_a_range_that_cannot_be_narrowed_blames_no_pull_request(hub, push, monkeypatch):
    monkeypatch.setattr("bot.blame.recheck.BISECT_SECONDS", 0)
    push()
    pulls = [land(hub, SLOW_GEMM), land(hub, {"a": ""})]
    push()
    (issue,) = hub.issues
    assert f"one of 2 commits, {pulls[0].landed[0]} to {pulls[1].landed[0]}" in issue.body
    assert [hub.said(pull) for pull in pulls] == [[], []]


def test_runs_that_overlap_tell_once(hub, plan, push):
    push()
    guilty = land(hub, SLOW_GEMM)
    first = plan(hub.pushed()).measure()
    innocent = land(hub, {"a": ""})
    push()
    first.report()
    assert (len(hub.said(guilty)), hub.said(innocent), len(runs(hub))) == (1, [], 3)


def test_a_force_push_is_held_against_its_own_ancestors(hub, push):
    push()
    hub.commit_to_main(cost("gemm", 50))
    push()
    hub.project.git("reset", "--hard", "HEAD~")
    hub.commit_to_main({"a": ""})
    assert (push().outputs["regressed"], hub.issues) == ("0", [])


def test_a_slow_night_is_stored_as_it_was_and_blames_nobody(hub, plan, push, tmp_path):
    slow = tmp_path / "slow"
    row = json.dumps([{"name": "t", "unit": "s", "value": 1}])
    command = f"echo '{row}' | sed \"s/1/$(cat {slow} || echo 1)/\"; rm -f {slow}"
    hub.commit_to_main(config=kernels.config(suites={"s": {"benchmarks": {"b": {"run": command}}}}))
    push()
    slow.write_text("9")
    hub.commit_to_main()
    run = plan(hub.pushed())
    run.finish()
    assert [(r["verdict"], r["confirmed"]) for r in run.report_json["rows"]] == [
        ("unchanged", True)
    ]
    assert values(runs(hub)[-1])["t"] > 1
    assert not hub.issues


@pytest.fixture
def upgrade(hub, push, tmp_path):
    """Main has a stored run. Returns what changes the machine, and so multiplies its one row."""
    machine, factor = FakeMachine("MI300X"), tmp_path / "factor"
    machine.write(machine.sysfs / "module/amdgpu/version", "6.10")
    factor.write_text("4")
    value = f"$(($(cat src/cost) * $(cat {factor})))"
    run = f"""printf '[{{"name": "size", "unit": "B", "exact": true, "value": %d}}]' {value}"""
    suite = {
        "build": f"test -e src/ported || test $(cat {factor}) != 9",
        "benchmarks": {"b": {"run": run}},
    }
    hub.commit_to_main(
        {"src/cost": "100"}, kernels.config(runners={"mi300": {}}, suites={"s": suite})
    )
    push()

    def change(what, new_factor):
        factor.write_text(str(new_factor))
        if what == "driver":
            machine.write(machine.sysfs / "module/amdgpu/version", "6.12")
        else:
            FakeMachine("MI325X")

    return change


@pytest.mark.parametrize(("what", "said"), [("driver", "6.10 → 6.12"), ("gpu", "MI300X → MI325X")])
def test_a_step_that_the_machine_made_blames_nobody(hub, push, upgrade, what, said):
    upgrade(what, 8)
    pull = land(hub, {"README": "words"})
    step = push()
    assert said in step.summary
    assert "The earlier commit itself is now worse than when it was stored, in size" in step.summary
    assert (step.outputs["passed"], hub.said(pull), hub.issues) == ("true", [], [])


@pytest.mark.parametrize(("what", "factor"), [("driver", 8), ("gpu", 4), ("driver", 1)])
def test_a_regression_that_lands_with_another_machine_is_told(hub, push, upgrade, what, factor):
    upgrade(what, factor)
    pull = land(hub, {"src/cost": "150"})
    step = push()
    (comment,) = hub.said(pull)
    assert ("50.0% larger" in comment, step.outputs["passed"]) == (True, "false")
    assert ("itself is now worse" in step.summary) == (factor == 8)


def test_on_a_new_gpu_both_commits_are_measured_once_though_no_row_moved(hub, plan, upgrade):
    upgrade("gpu", 4)
    for measured_again in True, False:
        land(hub, {"README": str(measured_again)})
        run = plan(hub.pushed())
        assert ("again, beside" in run.run_job(run.matrix[0]).log) == measured_again
        assert run.report().outputs["passed"] == "true"


def test_a_nightly_suite_is_told_of_a_step_across_a_new_gpu(hub, plan, push):
    FakeMachine("MI300X")
    suites = {"gemm": kernels.suite("gemm", when="schedule"), "scan": kernels.suite("scan")}
    hub.commit_to_main(config=kernels.config(runners={"mi300": {}}, suites=suites))
    plan(hub.scheduled()).finish()
    guilty = land(hub, SLOW_GEMM)
    push()
    FakeMachine("MI325X")
    land(hub, {"README": "words"})
    assert push().outputs["passed"] == "true"
    assert plan(hub.scheduled()).finish().outputs["passed"] == "false"
    assert "50.0% larger" in hub.said(guilty)[0]


def test_so_is_a_benchmark_that_failed_in_the_first_run_on_it(hub, push, tmp_path):
    FakeMachine("MI300X")
    benchmarks = {
        "gemm": {"run": f"test ! -e {tmp_path}/broken && cat src/gemm/cost.json"},
        "scan": {"run": "cat src/scan/cost.json"},
    }
    suites = {"s": {"benchmarks": benchmarks}}
    hub.commit_to_main(config=kernels.config(runners={"mi300": {}}, suites=suites))
    push()
    FakeMachine("MI325X")
    (tmp_path / "broken").touch()
    guilty = land(hub, SLOW_GEMM)
    push()
    (tmp_path / "broken").unlink()
    land(hub, {"README": "words"})
    assert push().outputs["passed"] == "false"
    assert "50.0% larger" in hub.said(guilty)[0]


def test_a_commit_that_ports_the_code_to_a_new_driver_is_not_blamed(hub, push, upgrade):
    upgrade("driver", 9)
    pull = land(hub, {"src/ported": ""})
    step = push()
    assert "The earlier commit gives no results on it" in step.summary
    assert (hub.said(pull), hub.issues) == ([], [])
    assert hub.statuses(pull.landed[0])["benchbot/s"]["description"].startswith("Incomparable")
    assert not runs(hub)[-1].benchmarks[0].unsettled


def test_a_lost_shard_is_stored_as_lost_and_made_up_for(hub, plan, push):
    benchmarks = {name: {"run": f"cat src/{name}/cost.json"} for name in ("scan", "gemm")}
    hub.commit_to_main(config=kernels.config(suites={"s": {"shards": 2, "benchmarks": benchmarks}}))
    push()
    guilty = land(hub, SLOW_GEMM)
    run = plan(hub.pushed())
    assert "was not saved" in run.report().summary
    assert len(runs(hub)) == 1
    run.run_job(run.matrix[0])
    step = run.report()
    assert ("incomplete" in step.summary, step.outputs["passed"]) == (True, "false")
    partial = runs(hub)[-1]
    assert values(partial) == {"scan_cost": 100}
    assert "gave no result" in partial.benchmarks[1].failures[0].reason
    innocent = land(hub, {"a": ""})
    push()
    assert (len(hub.said(guilty)), hub.said(innocent)) == (1, [])


def test_a_budget_decides_on_main_too(hub, push):
    hub.commit_to_main(config=kernels.config(budgets=[{"row": "gemm_cost", "max": "120 B"}]))
    push()
    sha = hub.commit_to_main(SLOW_GEMM)
    assert "1 budget broken" in push().summary
    assert hub.statuses(sha)["benchbot/gemm"]["description"].startswith("Budget")


def test_a_failure_to_post_or_to_store_loses_nothing_else(hub, plan, push, pauses, monkeypatch):
    push()
    pull = land(hub, SLOW_GEMM)
    run = plan(hub.pushed()).measure()
    hub.faults.append(Fault("POST .*/comments", 422))
    step = run.report("--exit-zero")
    assert (step.status, len(runs(hub)), hub.said(pull)) == (2, 2, [])
    assert "gemm_cost" in (Path(step.outputs["report-dir"]) / "report.md").read_text()
    assert hub.states(pull.landed[0])["benchbot"] == "failure"
    hub.faults.append(Fault("GET .*/issues$", 410, message="Issues are disabled"))
    run.report()
    assert len(hub.said(pull)) == 1

    monkeypatch.setattr("bot.history.writing.MAX_REFUSALS", 1)
    hub.git("config", "http.receivepack", "false")
    pull = land(hub, cost("scan", 200))
    step = push()
    assert (step.status, "was not stored" in step.summary, len(hub.said(pull))) == (2, True, 1)
    assert "needs `contents: write`" in step.summary


def test_a_finding_that_names_no_commit_is_not_told(hub, plan, push):
    push()
    sha = hub.commit_to_main(SLOW_GEMM)
    run = plan(hub.pushed()).measure()
    path = run.results[0].with_name("recheckresult.json")
    path.write_text(path.read_text().replace(f'["{sha}"]', '["@everyone"]'))
    assert "named something other than commits" in run.report().summary
    assert (hub.issues, len(runs(hub))) == ([], 2)


def test_an_interrupt_while_confirming_keeps_the_run(hub, plan, push, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    push()
    hub.commit_to_main(SLOW_GEMM)
    run = plan(hub.pushed())
    monkeypatch.setattr("bot.blame.recheck.Recheck._measure", interrupt)
    assert run.run_job(run.matrix[0]).status != 0
    assert "could not look into all of its suspects" in run.report().summary
    assert (values(runs(hub)[-1])["gemm_cost"], hub.issues) == (150, [])


def test_the_dashboard_stage(hub, push):
    push()
    step = WorkflowRun(hub, hub.scheduled()).step("dashboard")
    files = list(Path(step.outputs["report-dir"]).rglob("*.*"))
    assert "index.html" in {path.name for path in files}
    assert any(b"gemm_cost" in path.read_bytes() for path in files)


@pytest.mark.parametrize(
    "cut",
    [Cut("deadline", 8), Cut("failure", 1, ": build")],
    ids=["the deadline while confirming", "the good commit's build"],
)
def test_an_unsettled_suspect_fails_and_the_next_push_takes_it_up(hub, push, cut):
    slowdown.set_up(hub, "postsubmit")
    event, sha = slowdown.slow_down(hub, "postsubmit")
    summary = slowdown.run_with(cut, hub, event).summary
    assert (hub.states(sha)["benchbot"], "not settled" in summary, hub.issues) == (
        "failure",
        True,
        [],
    )

    hub.commit_to_main({"words": ""})
    push()
    assert [issue.title for issue in hub.issues] == [f"s regressed at {sha[:7]}"]
    hub.commit_to_main({"more words": ""})
    assert push().outputs["passed"] == "true"


def test_a_push_is_measured_on_the_cards_of_the_run_before(hub, push):
    machine = FakeMachine("MI300X", "MI300X")
    hub.commit_to_main(config=kernels.config(runners={"lab": {"gpus": 1}}))
    machine.set(0, "gpu_busy_percent", 95)
    push()
    machine.set(0, "gpu_busy_percent", 0)
    land(hub, {"notes.txt": "More"})
    push()
    assert [{n for each in run.benchmarks for n in each.gpus} for run in runs(hub)] == [{1}, {1}]
