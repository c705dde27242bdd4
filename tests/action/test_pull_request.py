"""`pull_request` events, and what a pull request may change about its own measurement."""

import pytest

from tests.support import kernels
from tests.support.kernels import SLOW_GEMM
from tests.support.project import CONFIG


def writes(hub):
    return [request for request in hub.requests if request.method != "GET"]


@pytest.mark.parametrize("action", ["opened", "synchronize", "reopened"])
def test_touched_paths_select_their_suites(hub, plan, action):
    pull = hub.open_pull(SLOW_GEMM)
    run = plan(hub.changed(pull, action))
    assert (run.started, run.selected) == (True, ["gemm"])
    assert "src/gemm/cost.json" in run.planned.summary


def test_a_file_on_a_later_page_or_under_its_old_name_counts(hub, plan):
    many = {f"docs/{number}.md": str(number) for number in range(120)}
    moved = {"src/scan/cost.json": None, "z.json": kernels.FILES["src/scan/cost.json"]}
    assert plan(hub.changed(hub.open_pull(many | moved))).selected == ["scan"]


def test_with_nothing_selected_there_is_no_comment_and_a_green_status(hub, plan):
    pull = hub.open_pull({"README.md": "Words"})
    assert not plan(hub.changed(pull, "opened")).started
    assert (hub.said(pull), hub.states(pull.head)) == ([], {"benchbot": "success"})


def test_other_jobs_in_ci_exactly_come_out_in_selected(hub, plan):
    pull = hub.open_pull(
        SLOW_GEMM, body="ci-exactly: build_packages,regression_test\n\nMore words."
    )
    run = plan(hub.changed(pull, "opened"))
    assert (run.started, run.selected) == (False, ["build_packages", "regression_test"])
    assert (hub.said(pull), hub.states(pull.head)) == ([], {"benchbot": "success"})
    run = plan(hub.label(pull, "ci-exactly:scan"))
    assert (run.started, run.selected) == (True, ["scan", "build_packages", "regression_test"])


def test_a_label_or_edit_that_changes_nothing_starts_and_writes_nothing(hub, plan):
    pull = hub.open_pull(SLOW_GEMM)
    plan(hub.changed(pull))
    hub.requests.clear()
    for event in [
        hub.label(pull, "needs-review"),
        hub.label(pull, "benchmarks:gemm"),
        hub.unlabel(pull, "benchmarks:gemm"),
        hub.edit(pull, "Better words."),
        hub.edit(pull, "ci-exactly: gemm, lint"),
        hub.changed(pull, "edited", changes={"title": {"from": "Old"}}),
        hub.changed(pull, "assigned"),
    ]:
        assert not plan(event).started
    assert writes(hub) == []


def test_a_label_or_edit_that_adds_work_starts_that(hub, plan):
    pull = hub.open_pull(SLOW_GEMM, body="ci-skip: gemm")
    assert plan(hub.label(pull, "benchmarks:scan")).work == ["scan"]
    run = plan(hub.edit(pull, None))
    assert (run.work, run.selected, len(hub.said(pull))) == (["gemm"], ["gemm", "scan"], 1)


def test_an_event_for_an_old_head_starts_nothing_unless_the_api_lags(hub, plan):
    pull = hub.open_pull(SLOW_GEMM)
    first, old_event = pull.head, hub.changed(pull)
    hub.push_to(pull, {"more": ""})
    assert not plan(old_event).started
    assert writes(hub) == []

    event, second = hub.changed(pull, before=first), pull.head
    pull.head = first
    assert plan(event).planned.outputs["head-sha"] == second


def test_a_conflict_is_explained_until_it_is_mended(hub, plan):
    pull = hub.open_pull(SLOW_GEMM, body="ci-exactly: gemm\nci-skip: scan")
    assert not plan(hub.changed(pull, "opened")).started
    assert "ci-exactly cannot be combined with ci-skip" in hub.said(pull)[0]
    assert hub.states(pull.head) == {"benchbot": "error"}

    plan(hub.edit(pull, "skip-ci: only comments"))
    (comment,) = hub.said(pull)
    assert "cannot be combined" not in comment
    assert hub.states(pull.head) == {"benchbot": "success"}


def test_skip_ci_clears_no_red_status_and_marks_an_old_report(hub, plan):
    pull = hub.open_pull(SLOW_GEMM)
    plan(hub.changed(pull, "opened")).finish()
    plan(hub.edit(pull, "skip-ci: please"))
    assert hub.states(pull.head)["benchbot"] == "failure"

    measured = pull.head
    hub.push_to(pull, {"more": ""})
    plan(hub.changed(pull))
    assert f"`{measured[:7]}`, which is no longer the head" in hub.said(pull)[0]


def test_a_bare_command_follows_labels_and_trailers(hub, plan):
    pull = hub.open_pull({"words": ""}, labels=["benchmarks:scan"])
    assert plan(hub.comment(pull, "/benchmark")).selected == ["scan"]


def test_a_broken_config_is_explained_with_its_line(hub, plan):
    pull = hub.open_pull({CONFIG: "title: x\nsuits: {}\n"})
    assert not plan(hub.changed(pull)).started
    assert f"in this pull request, {CONFIG}:2: unknown key 'suits'" in hub.said(pull)[0]
    assert hub.states(pull.head) == {"benchbot": "error"}


def test_heads_thresholds_apply_and_the_report_says_so(hub, plan):
    pull = hub.open_pull(SLOW_GEMM, kernels.config(threshold="60%"))
    assert plan(hub.changed(pull)).finish().outputs["passed"] == "true"
    assert "This pull request changes `threshold`" in hub.said(pull)[0]


def test_a_change_on_main_is_not_put_down_to_the_pull_request(hub, plan):
    pull = hub.open_pull(SLOW_GEMM)
    hub.commit_to_main(config=kernels.config(threshold="60%"))
    assert "This pull request changes" not in plan(hub.changed(pull)).report().summary


def test_a_head_without_a_config_uses_mains(hub, plan):
    assert plan(hub.changed(hub.open_pull(SLOW_GEMM | {CONFIG: None}))).selected == ["gemm"]


def test_the_pull_request_that_brings_the_config_is_measured_unless_from_a_fork(hub, plan):
    hub.commit_to_main({CONFIG: None})
    assert plan(hub.changed(hub.open_pull(SLOW_GEMM, kernels.config()))).started
    fork = hub.open_pull(SLOW_GEMM, kernels.config(), fork=True)
    assert not plan(hub.comment(fork, f"/benchmark {fork.head}")).started
    assert "on the default branch" in hub.said(fork)[0]


@pytest.fixture
def merging(hub):
    """A pull request that slows gemm, behind a main that has since sped up scan."""
    hub.commit_to_main(config=kernels.config(checkout={"merge": True}))
    pull = hub.open_pull(SLOW_GEMM)
    hub.commit_to_main(kernels.cost("scan", 50))
    hub.remake_merge(pull)
    return pull


def test_merge_measures_the_merge_commit_against_its_first_parent(hub, plan, merging):
    parent = hub.git("rev-parse", "main")
    hub.commit_to_main(kernels.cost("scan", 25))
    run = plan(hub.comment(merging, "/benchmark"))
    outputs = run.planned.outputs
    assert (outputs["head-sha"], outputs["base-sha"]) == (merging.merge, parent)
    run.finish()
    assert [row["values"] for row in run.report_json["rows"]] == [[100, 150], [50, 50]]
    assert {each["sha"] for each in hub.status_log} == {merging.head}


def test_a_merge_commit_of_another_head_is_refused(hub, plan, merging, pauses):
    stale = merging.merge
    hub.push_to(merging, {"more": ""})
    merging.merge = stale
    assert not plan(hub.comment(merging, "/benchmark")).started
    assert "no merge commit" in hub.said(merging)[0]
    assert 0 < sum(pauses) < 60


def test_merge_with_conflicts_says_so(hub, plan, merging):
    hub.push_to(merging, kernels.cost("scan", 75))
    assert not plan(hub.comment(merging, "/benchmark")).started
    assert "resolve the conflicts" in hub.said(merging)[0]
