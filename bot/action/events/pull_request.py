"""A `pull_request` event: run what the changed files, labels and trailers select."""

from dataclasses import replace

from bot.action import messages
from bot.action.context import ActionContext, optional
from bot.action.events.pin_commits import PinnedPull, pin
from bot.action.events.start_run import announce, make_plan, notify
from bot.action.plan import Decision
from bot.errors import InputError
from bot.github.commands import COMMAND, Measure
from bot.github.directives import Directives, read_directives
from bot.github.payloads import Event, PullRequest
from bot.github.selection import Selection, select_for_change
from bot.github.statuses import Status, Statuses

_NEW_CODE = ("opened", "synchronize", "reopened", "ready_for_review")
_NEW_WORDS = ("labeled", "unlabeled", "edited")


def on_pull_request(action: ActionContext, config_path: str) -> Decision:
    # The event's own copy is used throughout: each later change has an event of its own.
    event, pull = action.event, action.event.pull_request
    if not pull or pull.state != "open" or event.action not in (*_NEW_CODE, *_NEW_WORDS):
        return _ignore(action, "this is no change to an open pull request")
    # Re-running an old event must not cancel the head's run. The API can lag behind a push.
    now = action.github.pull(pull.number)
    if now.state != "open" or now.head.sha not in (pull.head.sha, event.before):
        return _ignore(action, "the pull request has since been pushed to or closed")
    try:
        return _decide(action, pull, config_path)
    except InputError as error:
        action.workflow.summarize(messages.not_started(error))
        if not pull.is_fork_of(action.workflow.repository):
            _block(action, pull, error)
        return Decision(reason=str(error), passed=False)


def on_merge_group(action: ActionContext, _config_path: str) -> Decision:
    """A required `benchbot` must end on the queue's commit too. Each pull request had its gate."""
    workflow, reason = action.workflow, "not measured in the merge queue"
    if not workflow.sha:
        raise InputError("GITHUB_SHA is not set, so no commit can get the status")
    passed = Statuses(action.github, workflow.sha).pass_unmeasured(reason, workflow.run_url)
    workflow.summarize(f"`{workflow.sha[:7]}` is {reason}.")
    return Decision(reason=reason, passed=passed)


def _ignore(action: ActionContext, reason: str) -> Decision:
    action.workflow.summarize(f"Nothing to do: {reason}.")
    return Decision(reason=reason)


def _decide(action: ActionContext, pull: PullRequest, config_path: str) -> Decision:
    pinned = pin(action, pull, config_path)
    config, fork = pinned.config, pull.is_fork_of(action.workflow.repository)
    configs = filter(None, (config, pinned.trusted))
    watched = any(suite.paths for each in configs for suite in each.suites.values())
    files = action.github.changed_files(pull) if watched else []
    asked = read_directives(pull.body, pull.label_names)
    selection = select_for_change(config, asked, files)
    _doubt_paths(selection, pinned, asked, files)
    before = _directives_before(action.event, pull)
    unmeasured = Decision(
        selected=selection.names, passed=not (selection.conflict or (fork and selection.pairs))
    )
    if before and selection.same_work_as(select_for_change(config, before, files)):
        _summarize(action, "The selection is as it was, so nothing is started.", selection)
        reason = "; ".join(["the selection is as it was", *selection.doubts])
        return replace(unmeasured, reason=reason)
    if selection.conflict:
        raise InputError(selection.conflict)
    if fork:
        return replace(unmeasured, reason=_hold_fork(action, pull, selection))
    if not selection.pairs:
        passed = _pass(action, pull, selection)
        return replace(unmeasured, reason="; ".join(selection.reasons), passed=passed)
    return announce(action, pull, make_plan(action, pinned, selection, Measure()), selection)


def _doubt_paths(
    selection: Selection, pinned: PinnedPull, asked: Directives, files: list[str] | None
) -> None:
    """Name the suites that the pull request's own change to the config keeps from running."""
    if pinned.trusted and (files is None or pinned.config_path in files):
        for name in select_for_change(pinned.trusted, asked, files).runners_by_suite:
            own = pinned.config.suites.get(name)
            if not own:
                selection.doubt(f"this pull request's config leaves out {name}")
            elif name not in selection.names and own.paths != pinned.trusted.suites[name].paths:
                selection.doubt(f"this pull request changes the paths of {name}")


def _hold_fork(action: ActionContext, pull: PullRequest, selection: Selection) -> str:
    """Returns why nothing is started."""
    if action.stage != "plan":
        _summarize(action, f"{messages.NO_FORKS}.", selection)
        return messages.NO_FORKS
    headline = "A fork's labels and trailers choose suites, but start nothing themselves."
    _summarize(action, headline, selection)
    action.workflow.summarize(messages.approval(pull.head.sha))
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


def _pass(action: ActionContext, pull: PullRequest, selection: Selection) -> bool:
    """Nothing is selected. False if an earlier run left a status of this commit red."""
    headline = f"No benchmark is selected for `{pull.head.sha[:7]}`."
    _summarize(action, headline, selection)
    notify(action, pull, headline, create=False)
    line = "; ".join(["No benchmark is selected", *selection.doubts])
    with optional("set the status"):
        return Statuses(action.github, pull.head.sha).pass_unmeasured(line, action.workflow.run_url)
    return True


def _block(action: ActionContext, pull: PullRequest, error: InputError) -> None:
    notify(action, pull, messages.not_started(error))
    with optional("set the status"):
        status = Status(state="error", description=str(error), target_url=action.workflow.run_url)
        Statuses(action.github, pull.head.sha).set_overall(status)
