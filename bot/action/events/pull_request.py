"""A `pull_request` event: run what the changed files, labels and trailers select."""

from contextlib import nullcontext
from dataclasses import replace

from bot.action import messages
from bot.action.context import ActionContext, optional
from bot.action.events.pin_commits import pin
from bot.action.events.start_run import select_changed, start, tell, track_conflict
from bot.action.plan import Decision
from bot.action.settle import settle
from bot.errors import InputError
from bot.github.commands import COMMAND, Measure
from bot.github.directives import Directives, read_directives
from bot.github.payloads import Event, PullRequest
from bot.github.records import CONFIG
from bot.github.selection import Selection

_NEW_CODE = ("opened", "synchronize", "reopened", "ready_for_review")
_NEW_WORDS = ("labeled", "unlabeled", "edited")


def on_pull_request(action: ActionContext, config_path: str) -> Decision:
    event, pull = action.event, action.event.pull_request
    if not pull or pull.state != "open" or event.action not in (*_NEW_CODE, *_NEW_WORDS):
        return _ignore(action, "this is no change to an open pull request")
    # Re-running an old event must not cancel the head's run. The API can lag behind a push.
    now = action.github.pull(pull.number)
    if now.state != "open" or now.head.sha not in (pull.head.sha, event.before):
        return _ignore(action, "the pull request has since been pushed to or closed")
    now = now.model_copy(update={"head": pull.head})
    can_write = not pull.is_fork_of(action.workflow.repository)
    try:
        decision = _decide(action, pull, now, config_path)
    except InputError as error:
        action.workflow.summarize(messages.not_started(error))
        decision = Decision(reason=str(error), passed=False)
        if can_write:
            record = action.record("error", str(error), scope=CONFIG)
            tell(action, pull, [record], messages.not_started(error))
    if can_write:
        # Only a run is worth going on for if GitHub fails here.
        with optional("set the status") if decision.passed else nullcontext():
            track_conflict(action, now)
            return replace(decision, passed=decision.passed and not _is_red(action, pull.head.sha))
    return decision


def on_merge_group(action: ActionContext, _config_path: str) -> Decision:
    """A required `benchbot` must end on the queue's commit too. Each pull request had its gate."""
    workflow, reason = action.workflow, "not measured in the merge queue"
    if not workflow.sha:
        raise InputError("GITHUB_SHA is not set, so no commit can get the status")
    settle(action.statuses(workflow.sha), [action.record("unmeasured", reason)])
    workflow.summarize(f"`{workflow.sha[:7]}` is {reason}.")
    return Decision(reason=reason, passed=not _is_red(action, workflow.sha))


def _is_red(action: ActionContext, sha: str) -> bool:
    overall = action.statuses(sha).standing().overall
    return overall is not None and overall.red


def _ignore(action: ActionContext, reason: str) -> Decision:
    action.workflow.summarize(f"Nothing to do: {reason}.")
    return Decision(reason=reason)


def _decide(
    action: ActionContext, pull: PullRequest, now: PullRequest, config_path: str
) -> Decision:
    """`pull` is the event's own copy, which selects: each later change has an event of its own."""
    pinned, fork = pin(action, pull, config_path), pull.is_fork_of(action.workflow.repository)
    asked, asked_now = (read_directives(each.body, each.label_names) for each in (pull, now))
    asked_before = _directives_before(action.event, pull)
    selection, current, before = select_changed(
        action, pinned, asked, asked_now, asked_before or asked
    )
    idle = Decision(selected=selection.names, passed=not (fork and selection.pairs))
    if current.conflict:
        action.workflow.summarize(messages.not_started(current.conflict))
        return replace(idle, reason=current.conflict, passed=False)
    if asked_before and selection.same_work_as(before):
        _summarize(action, "The selection is as it was, so nothing is started.", selection)
        return replace(idle, reason="; ".join(["the selection is as it was", *selection.doubts]))
    if fork:
        return replace(idle, reason=_hold_fork(action, pull, selection))
    # Only the labels and trailers as they are now can say that less than a whole suite is owed.
    selection.as_asked = selection.same_work_as(current)
    if not (selection.pairs or selection.as_asked):
        return replace(
            _ignore(action, "the labels or trailers have changed since"), selected=selection.names
        )
    return start(action, pinned, selection, Measure())


def _hold_fork(action: ActionContext, pull: PullRequest, selection: Selection) -> str:
    """Returns why nothing is started."""
    if action.stage != "plan":
        _summarize(action, f"{messages.NO_FORKS}.", selection)
        return messages.NO_FORKS
    headline = "A fork's labels and trailers choose suites, but start nothing themselves."
    _summarize(action, headline, selection)
    action.workflow.summarize(messages.approval(pull.head.sha, "--changed"))
    if not selection.pairs:
        action.workflow.summarize("Nothing is selected, so that passes the check with no GPU.")
    return f"a fork's code runs only on {COMMAND} {pull.head.sha}"


def _directives_before(event: Event, pull: PullRequest) -> Directives | None:
    """What was asked before this label or edit. None if the event changes the commits."""
    if event.action in _NEW_CODE or event.changes.base:
        return None
    labels = pull.label_names
    if event.label:
        labels = [name for name in labels if name != event.label.name]
        labels += [event.label.name] if event.action == "unlabeled" else []
    return read_directives(event.changes.body.value if event.changes.body else pull.body, labels)


def _summarize(action: ActionContext, headline: str, selection: Selection) -> None:
    action.workflow.summarize(messages.explained(headline, selection))
