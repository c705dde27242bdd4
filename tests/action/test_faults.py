"""A GitHub that fails, and a thread that is not as the bot left it."""

import time
from pathlib import Path

import pytest

from bot.github.sticky import REPORT_LIMIT
from tests.support import kernels
from tests.support.github import BOT, Fault
from tests.support.kernels import SLOW_GEMM
from tests.support.project import CONFIG
from tests.support.stages import WorkflowRun

NEW_COMMENT = r"POST .*/issues/\d+/comments"


@pytest.fixture
def pull(hub, pauses):
    return hub.open_pull(SLOW_GEMM)


@pytest.mark.parametrize(
    "fault",
    [
        {"lands": None},
        {"lands": "now"},
        {"lands": "late"},
        {"lands": None, "times": 2},
        {"lands": "now", "times": 99},
        {"lands": "now", "status": None},
    ],
    ids=str,
)
def test_a_failed_post_never_yields_two_comments(hub, plan, pull, fault, monkeypatch):
    if "status" in fault:
        monkeypatch.setattr("bot.github.api.TIMEOUT", 1)
    hub.faults.append(Fault(NEW_COMMENT, **fault))
    assert plan(hub.comment(pull, "/benchmark")).started
    assert len(hub.said(pull)) == 1


def test_reads_edits_and_statuses_are_tried_again(hub, plan, pull):
    hub.faults += [Fault(each, times=2) for each in ("GET .*/pulls/", "PATCH", "POST .*/statuses/")]
    plan(hub.comment(pull, "/benchmark gemm")).finish()
    assert "gemm_cost" in hub.said(pull)[0]
    assert hub.states(pull.head) == {"benchbot/gemm": "failure", "benchbot": "failure"}


@pytest.mark.parametrize(
    ("status", "message", "headers", "least"),
    [
        (403, "You have exceeded a secondary rate limit.", {"Retry-After": 7}, 7),
        (403, "You have exceeded a secondary rate limit.", {}, 60),
        (429, "Too Many Requests", {}, 60),
    ],
)
def test_a_rate_limit_is_waited_out(hub, plan, pull, pauses, status, message, headers, least):
    hub.faults.append(Fault(NEW_COMMENT, status, message=message, headers=headers))
    plan(hub.comment(pull, "/benchmark"))
    assert (len(hub.said(pull)), pauses) == (1, [least])


@pytest.mark.parametrize(("seconds", "status"), [(100, 0), (3000, 2)])
def test_the_hourly_limit_is_waited_out_only_if_it_ends_soon(hub, pull, pauses, seconds, status):
    headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + seconds}
    hub.faults.append(Fault("/permission", 403, message="API rate limit exceeded", headers=headers))
    step = WorkflowRun(hub, hub.comment(pull, "/benchmark")).step("plan")
    assert step.status == status
    assert (0 < sum(pauses) <= seconds + 1) if status == 0 else ("rate limit" in step.log)


def test_an_endless_rate_limit_is_given_up_on(hub, pull, pauses):
    hub.faults.append(Fault("", 429, times=999, headers={"Retry-After": 40}))
    assert WorkflowRun(hub, hub.comment(pull, "/benchmark")).step("plan").status == 2
    assert 0 < sum(pauses) <= 300


def test_the_comment_is_found_behind_300_others_and_copies_of_it(hub, plan, pull):
    run = plan(hub.comment(pull, "/benchmark gemm"))
    mine = hub.comments.pop()
    copies = [hub.add_comment(pull.number, user, mine.body) for user in ("author", "other[bot]")]
    quoted = hub.add_comment(pull.number, BOT, f"Another workflow quotes: {mine.body}")
    for number in range(300):
        hub.add_comment(pull.number, "author", f"Comment {number}")
    hub.comments.append(mine)
    run.finish()
    assert "gemm_cost" in mine.body
    assert len(hub.comments) == 305
    assert all("queued" in each.body for each in (*copies, quoted))


@pytest.mark.parametrize("identity", ["perf-account", "perf-app[bot]"])
def test_a_personal_or_app_token_finds_its_own_comment(hub, plan, pull, identity):
    hub.identity = identity
    plan(hub.comment(pull, "/benchmark gemm")).report()
    (comment,) = hub.said(pull)
    assert "queued" not in comment


def test_a_deleted_comment_is_made_anew_even_on_a_pull_request_closed_since(hub, plan, pull):
    run = plan(hub.comment(pull, "/benchmark gemm"))
    hub.comments.pop()
    pull.state = "closed"
    run.finish()
    (comment,) = hub.said(pull)
    assert "gemm_cost" in comment


@pytest.mark.slow
def test_the_longest_notice_fits_above_the_longest_report(hub, plan, pull):
    template = {".github/benchbot/comment.md.j2": f"{{{{ 'x' * {REPORT_LIMIT - 1} }}}}"}
    runners = {f"{number:r>64}": {} for number in range(20)}
    suites = {f"{number:s>64}": kernels.suite("gemm") for number in range(20)}
    hub.commit_to_main(template)
    plan(hub.comment(pull, "/benchmark")).finish()
    hub.commit_to_main(config=kernels.config(runners=runners, suites=suites))
    hub.push_to(pull, {CONFIG: None})
    plan(hub.comment(pull, "/benchmark"))
    (comment,) = hub.said(pull)
    assert "queued" in comment
    assert REPORT_LIMIT + 1500 < len(comment) <= 65_536


def test_twins_from_two_plans_at_once_become_one(hub, plan, pull):
    run = plan(hub.comment(pull, "/benchmark gemm"))
    hub.add_comment(pull.number, BOT, hub.said(pull)[0])
    run.report()
    assert len(hub.said(pull)) == 1


@pytest.mark.parametrize(
    ("fault", "state"), [(Fault("", times=999), "pending"), (Fault("PATCH", 403), "failure")]
)
def test_if_posting_fails_the_report_is_in_the_summary_and_the_folder(
    hub, plan, pull, fault, state
):
    run = plan(hub.comment(pull, "/benchmark gemm")).measure()
    hub.faults.append(fault)
    step = run.report("--exit-zero")
    assert step.status == 2
    assert "step summary" in step.log
    assert "gemm_cost" in step.summary
    assert "gemm_cost" in Path(step.outputs["report-dir"], "report.md").read_text()
    assert hub.states(pull.head)["benchbot"] == state


def test_a_plan_that_cannot_post_still_starts_the_measurement(hub, plan, pull):
    hub.faults.append(Fault("POST", 403, times=999))
    run = plan(hub.comment(pull, "/benchmark gemm"))
    assert run.started
    assert "::warning::Could not comment" in run.planned.log
