"""A `pull_request` event: start what the pull request owes, and has no result for."""

from bot.action import messages
from bot.action.context import ActionContext, optional
from bot.action.events.obsolete import end_needless, leave
from bot.action.events.owed import Debt, assess, is_recorded, record, set_up_error
from bot.action.events.pin_commits import pin
from bot.action.events.start_run import standing_of, start
from bot.action.plan import Decision
from bot.action.settle import CommentError, settle
from bot.errors import InputError, OutageError
from bot.github.commands import COMMAND
from bot.github.payloads import PullRequest
from bot.github.records import Owed, Subject
from bot.github.selection import Selection, select_for_change
from bot.github.workflow import warn

_ACTIONS = (
    *("opened", "synchronize", "reopened", "ready_for_review", "closed"),
    *("labeled", "unlabeled", "edited"),
)


def on_pull_request(action: ActionContext, config_path: str) -> Decision:
    event = action.event
    if not event.pull_request or event.action not in _ACTIONS:
        return _ignore(action, "this is no change to a pull request")
    pull = _as_it_is_now(action, event.pull_request)
    can_write = not pull.is_fork_of(action.workflow.repository)
    if can_write and event.before and event.before != pull.head.sha:
        leave(action, pull, event.before)
    if pull.head.sha != event.pull_request.head.sha:
        return _ignore(action, "the pull request has since been pushed to")
    if pull.state != "open":
        if can_write:
            leave(action, pull, pull.head.sha)
        return _ignore(action, "the pull request is closed")
    try:
        debt = assess(action, pin(action, pull, config_path))
        return _start_owed(action, debt) if can_write else _hold_fork(action, debt)
    except InputError as error:
        action.workflow.summarize(messages.not_started(error))
        if can_write:
            with optional("comment", CommentError):
                record(action, pull, config_path, [set_up_error(action, pull, error)])
        return Decision(reason=str(error), passed=False)
    except OutageError as error:
        # The head may be green for less than it owes now.
        with optional("set the status"):
            if can_write and not is_recorded(action, pull):
                settle(action.statuses(pull.head.sha), [set_up_error(action, pull, error)])
        raise


def on_merge_group(action: ActionContext, _config_path: str) -> Decision:
    """Pass the queue's commit, which needs the status too. Its pull requests were checked."""
    workflow, reason = action.workflow, "not measured in the merge queue"
    if not workflow.sha:
        raise InputError("GITHUB_SHA is not set, so no commit can get the status")
    statuses = action.statuses(workflow.sha)
    settle(statuses, [Owed(Subject(), workflow.run_url, 0, text=reason)])
    workflow.summarize(f"`{workflow.sha[:7]}` is {reason}.")
    overall = statuses.ledger().overall
    return Decision(reason=reason, passed=not (overall and overall.red))


def _as_it_is_now(action: ActionContext, told: PullRequest) -> PullRequest:
    """The later of the event's copy and the API's. A re-run's event is old, and the API can lag."""
    now = action.github.pull(told.number)
    if now.as_of != told.as_of:
        return max(told, now, key=lambda each: each.as_of)
    lags = now.head.sha != told.head.sha and (
        now.head.sha == action.event.before
        or action.github.is_ancestor(now.head.sha, told.head.sha)
    )
    return told if lags else now


def _ignore(action: ActionContext, reason: str) -> Decision:
    action.workflow.summarize(f"Nothing to do: {reason}.")
    return Decision(reason=reason)


def _start_owed(action: ActionContext, debt: Debt) -> Decision:
    pull = debt.pinned.pull
    lacking = _lacking(action, debt)
    wanted = lacking
    if pull.draft:
        wanted = lacking.only(select_for_change(debt.pinned.config, debt.asked, []).pairs)
    plan = start(action, debt, wanted)
    # Cancel after `start`, which reads the labels again in case one was put back.
    end_needless(action, pull, debt.pinned.config_path)
    overall = None if plan else standing_of(action, debt).overall
    passed = wanted.pairs == lacking.pairs and not (overall and overall.red)
    reasons = debt.selection.reasons
    if debt.selection.pairs:
        reasons = [messages.nothing_to_start(draft=pull.draft), *debt.selection.doubts]
    return Decision(plan, debt.selection.names, debt.asked.conflict or "; ".join(reasons), passed)


def _lacking(action: ActionContext, debt: Debt) -> Selection:
    """What is owed, and neither measured nor queued. A re-run does its own work again."""
    standing, run = standing_of(action, debt), action.workflow.run_id
    owed = debt.selection.work()
    done = [*standing.measured(but=run), *standing.coming(owed, but=run)]
    left = {(w.suite, r) for w in owed for r in w.runners_left_by(w.same_basis(done))}
    return debt.selection.only(left)


def _hold_fork(action: ActionContext, debt: Debt) -> Decision:
    pull, selection, summarize = debt.pinned.pull, debt.selection, action.workflow.summarize
    reason = f"a fork's code runs only on {COMMAND} {pull.head.sha}"
    if debt.asked.conflict:
        reason = debt.asked.conflict
        summarize(messages.not_started(reason))
    elif action.stage != "plan":
        reason = messages.NO_FORKS
        summarize(messages.explained(f"{reason}.", selection))
    else:
        headline = "A fork's labels and trailers choose suites, but start nothing themselves."
        summarize(messages.explained(headline, selection))
        summarize(messages.approval(pull.head.sha, "--changed"))
        if not selection.pairs:
            summarize("Nothing is selected, so that passes the check with no GPU.")
    with optional("read the statuses"):
        shown = action.statuses(pull.head.sha).shown().get("")
        if shown and shown.state == "success" and _lacking(action, debt).pairs:
            warn(f"benchbot is green for less than is owed now, and {reason}")
    passed = not (selection.pairs or debt.asked.conflict)
    return Decision(selected=selection.names, reason=reason, passed=passed)
