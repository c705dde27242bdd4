"""Statuses follow from a commit's records, in whichever order those arrive."""

import hashlib

import pytest

from bot.github.api import Api
from bot.github.records import Owed, Subject, Work, pack, unpack
from tests.support import kernels
from tests.support.github import Fault
from tests.support.kernels import SLOW_GEMM
from tests.support.stages import WorkflowRun

pytestmark = pytest.mark.slow

HARMLESS = kernels.cost("gemm", 101)
CONFLICT = "ci-exactly: gemm\nci-skip: scan"
STRICT = ["regression", "budget", "failure", "missing"]


def overall(hub, pull):
    return hub.states(pull.head).get("benchbot")


@pytest.fixture
def before_request(monkeypatch):
    """Do something, once, just before the bot's next request of a verb to a URL with this part."""

    def arm(verb, part, action, skip=0):
        real, countdown = Api._request, [skip]

        def request(api, *request):
            if request[0] == verb and part in request[1]:
                countdown[0] -= 1
                if countdown[0] == -1:
                    action()
            return real(api, *request)

        monkeypatch.setattr(Api, "_request", request)

    return arm


def test_accepting_a_narrowed_run_hides_no_crash_of_the_full_one(hub, plan, tmp_path):
    benchmarks = {"cost": {"run": f"[ ! -e {tmp_path}/crash ]; cat src/gemm/cost.json"}}
    hub.commit_to_main(
        config=kernels.config(suites={"gemm": kernels.suite("gemm", benchmarks=benchmarks)})
    )
    pull = hub.open_pull(SLOW_GEMM)
    full = plan(hub.changed(pull))
    plan(hub.comment(pull, "/benchmark --filter gemm")).finish()
    assert overall(hub, pull) == "failure"
    plan(hub.comment(pull, "/benchmark accept it is more exact"))
    assert overall(hub, pull) == "pending"
    (tmp_path / "crash").touch()
    full.finish()
    assert overall(hub, pull) == "failure"


def test_an_accepted_part_is_no_pass_of_the_whole(hub, plan):
    pull = hub.open_pull(SLOW_GEMM)
    plan(hub.comment(pull, "/benchmark gemm --filter gemm")).finish()
    plan(hub.comment(pull, "/benchmark accept it is more exact"))
    assert overall(hub, pull) == "pending"


def test_an_acceptance_covers_only_what_was_reported_when_it_was_typed(hub, plan):
    pull = hub.open_pull(SLOW_GEMM)
    first, early = plan(hub.changed(pull)), hub.comment(pull, "/benchmark accept unseen")
    first.finish()
    plan(early)
    assert (overall(hub, pull), "only after this was typed" in hub.said(pull)[-1]) == (
        "failure",
        True,
    )

    accepted = plan(hub.comment(pull, "/benchmark accept seen"))
    first.attempt = 2
    first.report()
    assert overall(hub, pull) == "success", "the same result, reported again"
    assert "Accepted by maintainer" in hub.said(pull)[0]
    for change in lambda: None, lambda: hub.push_to(pull, {"more": ""}):
        change()
        plan(hub.comment(pull, "/benchmark gemm")).finish()
        accepted.attempt += 1
        accepted.plan()
        assert overall(hub, pull) == "failure"


@pytest.mark.parametrize("error", ["conflict", "config"])
def test_a_set_up_error_stays_whatever_passes(hub, plan, error):
    pull = hub.open_pull(HARMLESS)
    under_way = plan(hub.changed(pull))
    if error == "config":
        hub.commit_to_main(config={"suits": {}})
    plan(hub.edit(pull, CONFLICT if error == "conflict" else "Words"))
    under_way.finish()
    results = WorkflowRun(hub, hub.changed(pull))
    (results.workspace / "a.json").write_text(*HARMLESS.values())
    results.step("all", results="a.json\na.json")
    assert hub.states(pull.head) == {
        "benchbot/gemm": "success",
        "benchbot/results": "success",
        "benchbot": "error",
    }
    assert ("cannot be combined" if error == "conflict" else "unknown key") in hub.said(pull)[0]

    hub.commit_to_main(config=kernels.config())
    plan(hub.edit(pull, "skip-ci: mended"))
    assert overall(hub, pull) == "success"


def test_re_running_an_old_event_neither_brings_back_nor_clears_a_conflict(hub, plan):
    pull = hub.open_pull({"words": ""})
    good, bad = plan(hub.changed(pull)), plan(hub.edit(pull, CONFLICT))
    good.plan()
    assert overall(hub, pull) == "error"
    plan(hub.edit(pull, None))
    bad.plan()
    assert overall(hub, pull) == "success"


@pytest.mark.parametrize("cancelled_first", [True, False])
def test_the_older_run_counts_if_the_newer_one_is_cancelled(hub, plan, cancelled_first):
    pull = hub.open_pull(HARMLESS)
    older, newer = plan(hub.changed(pull)), plan(hub.comment(pull, "/benchmark gemm"))
    for step in (newer.report, older.finish)[:: 1 if cancelled_first else -1]:
        step()
    assert overall(hub, pull) == "success"
    assert ("gemm_cost" in hub.said(pull)[0], "queued" in hub.said(pull)[0]) == (True, False)


def test_a_cancelled_command_says_that_the_earlier_result_stands(hub, plan):
    pull = hub.open_pull(HARMLESS)
    plan(hub.changed(pull)).finish()
    again = plan(hub.comment(pull, "/benchmark gemm"))
    again.report()
    (comment,) = hub.said(pull)
    assert f"**Not measured again:** the [workflow run]({again.url})" in comment
    assert (overall(hub, pull), "gemm_cost" in comment) == ("success", True)
    again.attempt = 2
    again.finish()
    assert "Not measured again" not in hub.said(pull)[0]


def test_the_result_that_was_measured_later_stands(hub, plan, tmp_path):
    flaky = tmp_path / "fails"
    benchmarks = {"cost": {"run": f"[ ! -e {flaky} ]; cat src/gemm/cost.json"}}
    hub.commit_to_main(
        config=kernels.config(suites={"gemm": kernels.suite("gemm", benchmarks=benchmarks)})
    )
    pull = hub.open_pull(HARMLESS)
    older, newer = (plan(hub.comment(pull, "/benchmark")) for _ in range(2))
    newer.measure()
    flaky.touch()
    older.finish()
    newer.report()
    assert (overall(hub, pull), "exit status 1" in hub.said(pull)[0]) == ("failure", True)


def test_two_reports_that_end_together_agree(hub, plan, before_request):
    pull = hub.open_pull(SLOW_GEMM)
    red, green = (plan(hub.comment(pull, f"/benchmark {s}")).measure() for s in ("gemm", "scan"))
    before_request("POST", "/statuses/", red.report, skip=1)
    green.report()
    assert hub.states(pull.head) == {
        "benchbot/gemm": "failure",
        "benchbot/scan": "success",
        "benchbot": "failure",
    }
    assert "🔴 **`gemm`" in hub.said(pull)[0]


def test_a_stage_that_dies_between_two_posts_leaves_nothing_green(hub, plan, pauses):
    pull = hub.open_pull(SLOW_GEMM, body="skip-ci: later")
    plan(hub.changed(pull))
    run = plan(hub.comment(pull, "/benchmark gemm --filter gemm")).measure()
    hub.faults += [Fault("POST .*/statuses/", lands="now", status=403), Fault("POST", times=99)]
    assert (run.report().status, overall(hub, pull)) == (2, "failure")
    hub.faults.clear()
    run.report()
    assert hub.states(pull.head) == {"benchbot/gemm": "failure", "benchbot": "failure"}


def test_two_reports_of_main_leave_one_issue_open(hub, plan, before_request):
    plan(hub.pushed()).finish()
    hub.commit_to_main(SLOW_GEMM)
    one, other = (plan(event).measure() for event in (hub.pushed(), hub.scheduled()))
    before_request("POST", "/issues", other.report)
    summary = one.report().summary
    assert [issue.state for issue in hub.issues] == ["open", "closed"]
    assert f"Reported in #{hub.issues[0].number}" in summary


@pytest.mark.parametrize("removed", ["benchmark", "suite"])
def test_what_leaves_the_config_is_missing_until_it_is_accepted(hub, plan, removed):
    suites = {name: kernels.suite(name) for name in ("gemm", "scan")}
    hub.commit_to_main(config=kernels.config(suites=suites, fail_on=STRICT))
    if removed == "suite":
        del suites["gemm"]
    else:
        suites["gemm"]["benchmarks"] = {"renamed": suites["gemm"]["benchmarks"]["cost"]}
    pull = hub.open_pull(HARMLESS, kernels.config(suites=suites, fail_on=STRICT))
    if (run := plan(hub.changed(pull))).started:
        run.finish()
    assert hub.statuses(pull.head)["benchbot"]["description"].startswith("gemm: Missing")
    plan(hub.comment(pull, "/benchmark accept it measured nothing new"))
    assert overall(hub, pull) == "success"


def test_a_row_that_was_accepted_as_missing_does_not_fail_main(hub, plan):
    hub.commit_to_main(config=kernels.config(fail_on=STRICT))
    plan(hub.pushed()).finish()
    pull = hub.open_pull({"src/gemm/cost.json": kernels.FILES["src/scan/cost.json"]})
    plan(hub.changed(pull)).finish()
    plan(hub.comment(pull, "/benchmark accept it has a new name"))
    sha = hub.merge(pull)
    plan(hub.pushed()).finish()
    assert hub.statuses(sha)["benchbot/gemm"]["description"] == "Accepted in the pull request"


def test_a_forks_change_to_the_docs_gets_its_status_with_no_gpu(hub, plan):
    pull = hub.open_pull({"README.md": "Words"}, fork=True)
    line = f"/benchmark {pull.head} --changed"
    assert line in plan(hub.changed(pull)).planned.summary
    assert (plan(hub.comment(pull, line)).started, overall(hub, pull)) == (False, "success")
    hub.push_to(pull, SLOW_GEMM)
    assert plan(hub.comment(pull, f"/benchmark {pull.head} --changed")).selected == ["gemm"]


def test_a_batch_of_records_counts_whole_and_once():
    names = (hashlib.sha256(bytes([number])).hexdigest() for number in range(60))
    records = [Owed(Subject(1, "a/b c"), "url", 5, work=tuple(map(Work, names)))]
    links = [(f"url{fragment}", None) for fragment in pack(records)]
    assert len(links) > 2
    assert list(unpack(links[:-1] * 2)) == []
    assert list(unpack(links[::-1] + links)) == records
