"""Every step on main is placed and told, and its issue ends when the rows recover."""

import json
from pathlib import Path

import pytest

from bot.blame.steps import StepSearch
from tests.support.cuts import Cut
from tests.support.github import Fault
from tests.support.kernels import TWO_RUNNERS, config, cost, suite
from tests.support.slowdown import run_with

pytestmark = pytest.mark.slow


@pytest.fixture
def push(hub, plan):
    """Main has a stored run. Runs the workflow for its tip, and returns the report step."""
    plan(hub.pushed()).finish()
    return lambda: plan(hub.pushed()).finish()


@pytest.fixture
def land(hub, plan):
    def land(value, *, accepted=False, **fields):
        pull = hub.open_pull(cost("gemm", value) | {"count": str(len(hub.pulls))}, **fields)
        if accepted:
            plan(hub.changed(pull)).finish()
            plan(hub.comment(pull, "/benchmark accept it is more exact"))
        hub.merge(pull)
        return pull

    return land


def told(hub, *pulls):
    return [sum("made these rows worse" in each for each in hub.said(pull)) for pull in pulls]


@pytest.mark.parametrize("accepted", [(False, False), (True, False), (False, True), (True, True)])
def test_two_steps_of_one_row_in_one_push(hub, push, land, accepted):
    pulls = [land(value, accepted=each) for value, each in zip((150, 195), accepted, strict=True)]
    step = push()
    assert (told(hub, *pulls), hub.issues) == ([int(not each) for each in accepted], [])
    assert step.outputs["passed"] == str(all(accepted)).lower()
    assert accepted[1] or "30.0% larger" in hub.said(pulls[1])[-1]


def test_the_linked_page_names_each_step(hub, plan, push, land):
    pulls = [land(150), land(195)]
    page = Path(plan(hub.pushed()).measure().page().outputs["report-page"]).read_text()
    assert all(f"got worse with {pull.landed[0]}" in page for pull in pulls)


def test_an_accepted_pull_request_does_not_answer_for_its_range(hub, push, land, monkeypatch):
    monkeypatch.setattr("bot.blame.recheck.BISECT_SECONDS", 0)
    land(150, accepted=True)
    land(195)
    assert (push().outputs["passed"], len(hub.issues)) == ("false", 1)


def test_nor_for_a_search_that_was_cancelled_after_its_step(hub, plan, push, land, monkeypatch):
    pulls, real = [land(150, accepted=True), land(195)], StepSearch.place

    def place(search, step, **options):
        if search.losses:
            raise KeyboardInterrupt
        return real(search, step, **options)

    run = plan(hub.pushed())
    with monkeypatch.context() as patch:
        patch.setattr(StepSearch, "place", place)
        run.run_job(run.matrix[0])
    step = run.report()
    assert ("Accepted in #1" in step.summary, step.outputs["passed"]) == (True, "false")
    innocent = land(195)
    push()
    assert told(hub, *pulls, innocent) == [0, 1, 0]


def test_a_gain_does_not_hide_a_loss(hub, push, land):
    pulls = [land(50), land(50), land(75)]
    assert push().outputs["passed"] == "false"
    status = hub.statuses(hub.git("rev-parse", "main"))["benchbot"]
    assert (status["state"], status["description"][:16]) == ("failure", "gemm: Regression")
    assert told(hub, *pulls) == [0, 0, 1]


def test_an_accepted_step_behind_a_gain_passes(hub, push, land):
    pulls = [land(50), land(75, accepted=True)]
    assert (push().outputs["passed"], told(hub, *pulls)) == ("true", [0, 0])


def test_a_step_in_a_renamed_suite_fails_the_gate(hub, plan, push):
    pull = hub.open_pull(cost("gemm", 150), config(suites={"mm": suite("gemm")}))
    plan(hub.changed(pull)).finish()
    plan(hub.comment(pull, "/benchmark accept it is only renamed"))
    sha = hub.merge(pull)
    push()
    assert (told(hub, pull), hub.states(sha)["benchbot/mm"]) == ([1], "failure")


@pytest.mark.parametrize(
    ("values", "expected"), [((50, 100), [0, 1]), ((150, 100, 100, 130), [1, 0, 0, 1])]
)
def test_steps_that_cancel_each_other(hub, push, land, values, expected):
    pulls = [land(value) for value in values]
    push()
    assert (told(hub, *pulls), hub.issues) == (expected, [])


def test_no_commit_is_measured_for_that_unless_two_touch_a_suite(hub, plan, push, land):
    land(100), land(101), land(101)
    run = plan(hub.pushed())
    assert run.run_job(run.matrix[0]).log.count("measuring ") == 1


@pytest.mark.parametrize("value", [60, 100])
def test_a_pull_request_is_not_told_of_what_it_won_back_itself(hub, push, value):
    pull = hub.open_pull(cost("gemm", 150))
    hub.push_to(pull, cost("gemm", value))
    hub.merge(pull, "rebase")
    assert (push().outputs["passed"], hub.said(pull), hub.issues) == ("true", [], [])


def test_a_commit_that_does_not_run_is_passed_over(hub, push, land):
    guilty = land(150)
    hub.commit_to_main({"src/gemm/cost.json": "broken"})
    land(150)
    land(150)
    push()
    assert (told(hub, guilty), hub.issues) == ([1], [])


def test_a_slow_climb_is_told_as_a_range(hub, push, land):
    pulls = [land(101.5), land(103)]
    push()
    (issue,) = hub.issues
    assert (told(hub, *pulls), "one of 2 commits" in issue.body) == ([0, 0], True)


def test_also_if_each_commit_of_it_is_pushed_alone(hub, push, land):
    passed = []
    for value in 101.5, 103, 104.5, 106:
        land(value)
        passed.append(push().outputs["passed"])
    (issue,) = hub.issues
    assert (passed.count("false"), "one of 2 commits" in issue.body) == (1, True)


def test_a_revert_whose_run_ends_before_the_gains_is_told_by_the_next(hub, plan, push, land):
    land(50)
    gain, revert = plan(hub.pushed()), land(100)
    push()
    gain.finish()
    innocent = land(100)
    assert push().outputs["passed"] == "false"
    assert told(hub, revert, innocent) == [1, 0]
    land(100)
    run = plan(hub.pushed())
    assert "again" not in run.run_job(run.matrix[0]).log, "the range is settled"


def test_a_step_that_could_not_be_told_is_told_by_the_next_push(hub, push, land, pauses):
    guilty = land(150)
    hub.faults.append(Fault("POST .*/comments", times=3))
    assert (push().status, told(hub, guilty)) == (2, [0])
    innocent = land(150)
    push()
    assert told(hub, guilty, innocent) == [1, 0]


def test_a_locked_pull_request_gets_an_issue_until_the_rows_recover(hub, plan, push, land):
    earlier = plan(hub.pushed()).measure()
    pull = land(150, locked=True)
    run = plan(hub.pushed())
    assert run.finish().status == 1
    run.report()
    (issue,) = hub.issues
    assert f"**#{pull.number} made these rows worse.**" in issue.body
    assert "By @author." in issue.body

    earlier.report()
    land(120)
    push()
    assert issue.state == "open"
    land(101)
    assert f"#{issue.number} have recovered" in push().summary
    assert (hub.issues, issue.state) == ([issue], "closed")


def test_the_issue_of_a_direct_push_names_its_author(hub, push):
    hub.commit_to_main(cost("gemm", 150))
    push()
    assert "By @pusher." in hub.issues[0].body


def test_when_chooses_the_suites_and_a_nightly_one_keeps_its_past(hub, plan, land, monkeypatch):
    monkeypatch.setattr("bot.blame.recheck.LOOKBACK", 1)
    suites = {
        "gemm": suite("gemm", when="schedule"),
        "scan": suite("scan", when=["push", "schedule"]),
        "asked": suite("scan", when=[]),
    }
    hub.commit_to_main(config=config(suites=suites))
    nightly = plan(hub.scheduled())
    nightly.finish()
    pulls = []
    for value in 100, 150, 150:
        pulls.append(land(value))
        (run := plan(hub.pushed())).finish()
    assert (nightly.work, run.work) == (["gemm", "scan"], ["scan"])
    plan(hub.scheduled()).finish()
    assert told(hub, *pulls) == [0, 1, 0]


def rows(**values):
    """gemm's own row, and these."""
    named = {"gemm_cost": 100, **values}.items()
    listed = [{"name": name, "unit": "B", "value": value, "exact": True} for name, value in named]
    return {"src/gemm/cost.json": json.dumps(listed)}


@pytest.mark.parametrize("as_suite", [False, True])
def test_a_row_that_is_added_and_then_slowed_within_one_push(hub, push, as_suite):
    suites = {name: suite(name) for name in ("gemm", "scan", "fft")}
    pulls = []
    for number, value in enumerate((None, 10, 10, 15, 15)):
        files = {} if not value else cost("fft", value) if as_suite else rows(added=value)
        new = config(suites=suites) if value and as_suite else None
        pulls.append(hub.open_pull(files | {"count": str(number)}, new))
        hub.merge(pulls[-1])
    push()
    assert (told(hub, *pulls), hub.issues) == ([0, 0, 0, 1, 0], [])


def test_a_pull_request_is_not_told_of_the_row_that_it_added(hub, push):
    pull = hub.open_pull(rows(added=10))
    hub.push_to(pull, rows(added=15))
    hub.merge(pull, "rebase")
    push()
    assert (told(hub, pull), hub.issues) == ([0], [])


@pytest.mark.parametrize("how", ["cancel", "deadline"])
def test_a_step_whose_confirmation_was_cut_is_told_though_it_is_undone(hub, push, land, how):
    pull = land(150)
    cut = Cut(how, 2, "cost.json")  # after the launches of gemm and scan alone
    run_with(cut, hub, hub.pushed())
    assert (cut.struck, told(hub, pull)) == (True, [0])
    undoing = land(100)
    assert push().outputs["passed"] == "true"
    push()
    assert (told(hub, pull, undoing), hub.issues) == ([1, 0], [])


@pytest.mark.parametrize("part", ["benchmark", "runner"])
def test_an_acceptance_does_not_cover_what_the_pull_request_did_not_run(hub, plan, part):
    benchmarks = {
        name: {"run": "cat src/gemm/cost.json", "paths": paths}
        for name, paths in (("seen", "src/gemm/**"), ("unseen", "src/scan/**"))
    }
    settings, body = config(suites={"gemm": {"benchmarks": benchmarks}}), ""
    if part == "runner":
        settings, body = config(runners=TWO_RUNNERS), "ci-exactly: gemm,mi300"
    hub.commit_to_main(config=settings)
    plan(hub.pushed()).finish()
    pull = hub.open_pull(cost("gemm", 150), body=body)
    plan(hub.changed(pull)).finish()
    plan(hub.comment(pull, "/benchmark accept it is more exact"))
    assert hub.states(pull.head)["benchbot"] == "success"
    hub.merge(pull)
    step = plan(hub.pushed()).finish()
    assert (step.outputs["passed"], told(hub, pull)) == ("false", [1])
    assert f"Accepted in #{pull.number}." in step.summary  # the row that it did run


@pytest.mark.parametrize("unseen", ["benchmark", "row"])
def test_nor_what_was_not_worse_until_it_was_merged(hub, plan, unseen):
    script = "#!/bin/sh\nsed s/sort/scan/ src/{}/cost.json"
    both = config()
    both["suites"]["gemm"]["benchmarks"]["more"] = {"run": "./more.sh"}
    files = cost("sort", 100) | {"more.sh": script.format("scan")}
    hub.commit_to_main(files, None if unseen == "benchmark" else both)
    pull = hub.open_pull(cost("gemm", 105) | cost("sort", 300))
    plan(hub.changed(pull)).finish()
    plan(hub.comment(pull, "/benchmark accept it is more exact"))
    hub.commit_to_main({"more.sh": script.format("sort")}, both)
    plan(hub.pushed()).finish()
    hub.merge(pull)
    assert (plan(hub.pushed()).finish().outputs["passed"], told(hub, pull)) == ("false", [1])
    assert ("scan_cost" in hub.said(pull)[-1], "gemm_cost" in hub.said(pull)[-1]) == (True, False)


def test_a_long_range_with_a_short_cut_through_a_merged_branch(hub, push, land):
    late = hub.open_pull({"README.md": "More."})
    guilty = land(150)
    for number in range(17):
        hub.project.commit({"count": f"commit {number}"})
    hub.merge(late, "merge")
    push()
    assert (told(hub, guilty, late), [each.title for each in hub.issues]) == ([1, 0], [])


@pytest.mark.parametrize(("value", "measured"), [(50, True), (150, False)])
def test_a_push_after_git_pull_is_not_blamed_for_what_it_pulled(hub, push, land, value, measured):
    git, old = hub.project.git, hub.git("rev-parse", "main")
    if not measured:
        hub.commit_to_main({"README.md": "More."})
        push()
    pull = land(value)
    if measured:
        push()
    git("reset", "--quiet", "--hard", old)
    hub.project.commit({"src/gemm/notes.txt": "Harmless."})
    git("pull", "--quiet", "--no-rebase", "--no-edit", hub.bare, "main")
    hub.push()
    push()
    assert (told(hub, pull), [each.title for each in hub.issues]) == ([int(value > 100)], [])


@pytest.mark.parametrize("at_once", [False, True])
def test_a_renamed_benchmark_does_not_hide_a_step(hub, push, land, at_once):
    renamed = suite("gemm", benchmarks={"renamed": {"run": "cat src/gemm/cost.json"}})
    pulls = [] if at_once else [land(150)]
    pulls.append(land(150, config=config(suites={"gemm": renamed, "scan": suite("scan")})))
    push()
    assert (told(hub, *pulls), hub.issues) == ([1] if at_once else [1, 0], [])


@pytest.mark.parametrize("at_once", [False, True])
def test_a_new_matrix_variable_does_not_hide_a_step(hub, push, land, at_once):
    grown = {"cost": {"run": "cat src/gemm/cost.json", "matrix": {"N": [1, 2]}}}
    suites = {"gemm": suite("gemm", benchmarks=grown), "scan": suite("scan")}
    pulls = [] if at_once else [land(150)]
    pulls.append(land(150, config=config(suites=suites)))
    assert push().outputs["passed"] == "false"
    assert (told(hub, *pulls), hub.issues) == ([1] if at_once else [1, 0], [])


def test_a_benchmark_that_failed_when_its_suite_was_told_is_told_later(hub, plan, tmp_path):
    runs = {"a": "cat src/gemm/cost.json", "b": f"test ! -e {tmp_path}/down && cat src/scan/*"}
    benchmarks = {name: {"run": run} for name, run in runs.items()}
    hub.commit_to_main(config=config(suites={"gemm": suite("gemm", benchmarks=benchmarks)}))
    plan(hub.pushed()).finish()
    hub.merge(pull := hub.open_pull(cost("gemm", 105) | cost("scan", 300)))
    (tmp_path / "down").touch()
    plan(hub.pushed()).finish()
    (tmp_path / "down").unlink()
    hub.commit_to_main({"README.md": "More."})
    run = plan(hub.pushed())
    run.finish()
    run.report()
    said = [("gemm_cost" in each, "scan_cost" in each) for each in hub.said(pull)]
    assert said == [(True, False), (False, True)]
