"""A `pull_request` event: run what the changed files, labels and trailers select."""

from dataclasses import replace

from bot.errors import InputError
from bot.flows.action import wording
from bot.flows.action.plan import Decision
from bot.flows.action.queue import announce, make_plan, notify
from bot.flows.action.stage import Stage, optional
from bot.flows.action.subject import Subject, pin
from bot.github.api import ApiError
from bot.github.commands import COMMAND, Measure
from bot.github.directives import Directives, read_directives
from bot.github.payloads import Event, PullRequest
from bot.github.selection import Selection, select_for_change
from bot.github.statuses import Status, Statuses

_NEW_CODE = ("opened", "synchronize", "reopened", "ready_for_review")
_NEW_WORDS = ("labeled", "unlabeled", "edited")


def on_pull_request(stage: Stage, config_path: str) -> Decision:
    # The event's own copy is used throughout: each later change has an event of its own.
    event, pull = stage.event, stage.event.pull_request
    if not pull or pull.state != "open" or event.action not in (*_NEW_CODE, *_NEW_WORDS):
        return _ignore(stage, "this is no change to an open pull request")
    # Re-running an old event must not cancel the head's run. The API can lag behind a push.
    now = stage.remote.pull(pull.number)
    if now.state != "open" or now.head.sha not in (pull.head.sha, event.before):
        return _ignore(stage, "the pull request has since been pushed to or closed")
    try:
        return _decide(stage, pull, config_path)
    except ApiError:
        raise
    except InputError as error:
        stage.workflow.summarize(wording.not_started(error))
        if not pull.is_fork_of(stage.workflow.repository):
            _block(stage, pull, error)
        return Decision(reason=str(error), passed=False)


def on_merge_group(stage: Stage, _config_path: str) -> Decision:
    """A required `benchbot` must end on the queue's commit too. Each pull request had its gate."""
    workflow, reason = stage.workflow, "not measured in the merge queue"
    if not workflow.sha:
        raise InputError("GITHUB_SHA is not set, so no commit can get the status")
    passed = Statuses(stage.remote, workflow.sha).pass_unmeasured(reason, workflow.run_url)
    workflow.summarize(f"`{workflow.sha[:7]}` is {reason}.")
    return Decision(reason=reason, passed=passed)


def _ignore(stage: Stage, reason: str) -> Decision:
    stage.workflow.summarize(f"Nothing to do: {reason}.")
    return Decision(reason=reason)


def _decide(stage: Stage, pull: PullRequest, config_path: str) -> Decision:
    subject = pin(stage, pull, config_path)
    config, fork = subject.config, pull.is_fork_of(stage.workflow.repository)
    configs = filter(None, (config, subject.trusted))
    watched = any(suite.paths for each in configs for suite in each.suites.values())
    files = stage.remote.changed_files(pull) if watched else []
    asked = read_directives(pull.body, pull.label_names)
    selection = select_for_change(config, asked, files)
    _doubt_paths(selection, subject, asked, files)
    before = _directives_before(stage.event, pull)
    unmeasured = Decision(
        selected=selection.names, passed=not (selection.conflict or (fork and selection.places))
    )
    if before and selection.same_work_as(select_for_change(config, before, files)):
        _summarize(stage, "The selection is as it was, so nothing is started.", selection)
        reason = "; ".join(["the selection is as it was", *selection.doubts])
        return replace(unmeasured, reason=reason)
    if selection.conflict:
        raise InputError(selection.conflict)
    if fork:
        return replace(unmeasured, reason=_hold_fork(stage, pull, selection))
    if not selection.places:
        passed = _pass(stage, pull, selection)
        return replace(unmeasured, reason="; ".join(selection.reasons), passed=passed)
    return announce(stage, pull, make_plan(stage, subject, selection, Measure()), selection)


def _doubt_paths(
    selection: Selection, subject: Subject, asked: Directives, files: list[str] | None
) -> None:
    """Name the suites that the pull request's own change to the config keeps from running."""
    if subject.trusted and (files is None or subject.config_path in files):
        for name in select_for_change(subject.trusted, asked, files).runners_by_suite:
            own = subject.config.suites.get(name)
            if not own:
                selection.doubt(f"this pull request's config leaves out {name}")
            elif name not in selection.names and own.paths != subject.trusted.suites[name].paths:
                selection.doubt(f"this pull request changes the paths of {name}")


def _hold_fork(stage: Stage, pull: PullRequest, selection: Selection) -> str:
    """Returns why nothing is started."""
    if stage.name != "plan":
        _summarize(stage, f"{wording.NO_FORKS}.", selection)
        return wording.NO_FORKS
    headline = "A fork's labels and trailers choose suites, but start nothing themselves."
    _summarize(stage, headline, selection)
    stage.workflow.summarize(wording.approval(pull.head.sha))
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


def _summarize(stage: Stage, headline: str, selection: Selection) -> None:
    stage.workflow.summarize(wording.explained(headline, selection))


def _pass(stage: Stage, pull: PullRequest, selection: Selection) -> bool:
    """Nothing is selected. False if an earlier run left a status of this commit red."""
    headline = f"No benchmark is selected for `{pull.head.sha[:7]}`."
    _summarize(stage, headline, selection)
    notify(stage, pull, headline, create=False)
    line = "; ".join(["No benchmark is selected", *selection.doubts])
    with optional("set the status"):
        return Statuses(stage.remote, pull.head.sha).pass_unmeasured(line, stage.workflow.run_url)
    return True


def _block(stage: Stage, pull: PullRequest, error: InputError) -> None:
    notify(stage, pull, wording.not_started(error))
    with optional("set the status"):
        status = Status(state="error", description=str(error), target_url=stage.workflow.run_url)
        Statuses(stage.remote, pull.head.sha).set_overall(status)
