"""Green is taken away when a pull request comes to owe more, and no event of its own can say so."""

from copy import deepcopy
from datetime import timedelta

import pytest

from tests.support.kernels import config, cost, suite
from tests.support.stages import WorkflowRun

DOCS = {"docs/a.md": "text"}


@pytest.fixture
def refresh(hub):
    def refresh(event):
        step = WorkflowRun(hub, event).step("refresh")
        assert step.status == 0, step.log

    return refresh


@pytest.fixture
def fork(hub, plan):
    """It is green, for owing nothing."""
    pull = hub.open_pull(DOCS, fork=True)
    plan(hub.comment(pull, f"/benchmark {pull.head} --changed"))
    assert hub.states(pull.head) == {"benchbot": "success"}
    return pull


def with_docs_suite():
    return config(suites={"gemm": suite("gemm"), "scan": suite("scan", paths=["docs/**"])})


def test_a_forks_new_label_until_it_is_approved_again(hub, plan, fork, refresh):
    hub.label(fork, "benchmarks:gemm")
    refresh(hub.run_ended(fork))
    assert hub.states(fork.head) == {"benchbot": "pending", "benchbot/gemm": "pending"}
    plan(hub.comment(fork, f"/benchmark {fork.head} --changed")).finish()
    assert hub.states(fork.head)["benchbot"] == "success"


def test_a_forks_new_base_also_where_it_starts_no_run(hub, fork, refresh, monkeypatch):
    monkeypatch.setattr("bot.action.events.refresh.LOOKBACK", timedelta(days=9999))
    hub.branch("release", config=with_docs_suite())
    hub.retarget(fork, "release")
    refresh(hub.scheduled())
    assert hub.states(fork.head)["benchbot"] == "pending"


def test_a_suite_that_main_gains_is_owed_by_those_that_touch_it(hub, plan, fork, refresh):
    own, other = hub.open_pull(DOCS), hub.open_pull({"README": "text"})
    for pull in own, other:
        plan(hub.changed(pull))
    hub.commit_to_main(config=with_docs_suite())
    refresh(hub.pushed())
    states = [hub.states(pull.head)["benchbot"] for pull in (fork, own, other)]
    assert states == ["pending", "pending", "success"]


def test_it_never_turns_a_fork_green(hub, plan, refresh):
    unapproved, slowed = hub.open_pull(DOCS, fork=True), hub.open_pull(cost("gemm", 1), fork=True)
    plan(hub.comment(slowed, f"/benchmark {slowed.head} --changed"))
    hub.edit(slowed, "skip-ci: trust me")
    for event in hub.run_ended(unapproved), hub.run_ended(slowed), hub.dispatch({}):
        refresh(event)
    assert (hub.states(unapproved.head), hub.states(slowed.head)["benchbot"]) == ({}, "pending")


def test_a_push_that_leaves_the_config_alone_looks_at_no_pull_request(hub, fork, refresh):
    hub.commit_to_main({"other.yml": "a: 1"})
    hub.requests.clear()
    refresh(hub.pushed())
    assert not [each for each in hub.requests if "/pulls" in each.path]


@pytest.mark.parametrize("then", ["close", "push", "retarget", "label"])
def test_a_forks_obsolete_run_is_cancelled(hub, plan, refresh, then):
    hub.branch("release")
    pull = hub.open_pull(cost("gemm", 150), fork=True)
    run = plan(hub.comment(pull, f"/benchmark {pull.head}"))
    {
        "close": lambda: hub.close(pull),
        "push": lambda: hub.push_to(pull, DOCS),
        "retarget": lambda: hub.retarget(pull, "release"),
        "label": lambda: hub.label(pull, "bug"),
    }[then]()
    for _ in range(2):
        refresh(hub.run_ended(pull))
    assert hub.cancelled == ([] if then == "label" else [run.id])
    assert hub.states(pull.head).get("benchbot") != "success"


@pytest.mark.parametrize("then", ["unlabel", "retarget", "retarget and approve"])
def test_also_when_the_fork_then_owes_nothing(hub, plan, refresh, then):
    hub.branch("release")
    pull = hub.open_pull(DOCS, fork=True, labels=["benchmarks:gemm"])
    approval = f"/benchmark {pull.head} --changed"
    run = plan(hub.comment(pull, approval))
    hub.unlabel(pull, "benchmarks:gemm")
    if "retarget" in then:
        hub.retarget(pull, "release")
    if "approve" in then:
        plan(hub.comment(pull, approval))
    for _ in range(2):
        refresh(hub.run_ended(pull))
    assert hub.cancelled == [run.id]
    assert (hub.states(pull.head)["benchbot"] == "success") == ("approve" in then)
    run.report()
    assert hub.states(pull.head)["benchbot"] == "success"


def test_but_not_a_newer_one_while_the_api_lags(hub, plan, fork, refresh):
    old = deepcopy(fork)
    hub.push_to(fork, cost("gemm", 150))
    hub.changed(fork)
    plan(hub.comment(fork, f"/benchmark {fork.head}"))
    hub.lagging[fork.number] = old
    refresh(hub.run_ended(fork))
    assert hub.cancelled == []
