"""A `pull_request` event: run what the changed files, labels and trailers select."""

from bot.errors import InputError
from bot.flows.action import wording
from bot.flows.action.plan import Decision
from bot.flows.action.queue import announce, make_plan, notify
from bot.flows.action.stage import Stage, optional
from bot.flows.action.subject import pin
from bot.github.api import ApiError
from bot.github.commands import Measure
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
        stage.workflow.summarize("Nothing to do: this is no change to an open pull request.")
        return Decision()
    # Re-running an old event must not cancel the head's run. The API can lag behind a push.
    now = stage.remote.pull(pull.number)
    if now.state != "open" or now.head.sha not in (pull.head.sha, event.before):
        stage.workflow.summarize(
            "Nothing to do: the pull request has since been pushed to or closed."
        )
        return Decision()
    try:
        return _decide(stage, pull, config_path)
    except ApiError:
        raise
    except InputError as error:
        stage.workflow.summarize(wording.not_started(error))
        if not pull.is_fork_of(stage.workflow.repository):
            _block(stage, pull, error)
        return Decision()


def _decide(stage: Stage, pull: PullRequest, config_path: str) -> Decision:
    subject = pin(stage, pull, config_path)
    config = subject.config
    watched = any(suite.paths for suite in config.suites.values())
    files = stage.remote.changed_files(pull) if watched else []
    selection = select_for_change(config, read_directives(pull.body, pull.label_names), files)
    before = _directives_before(stage.event, pull)
    if before and selection.same_work_as(select_for_change(config, before, files)):
        _summarize(stage, "The selection is as it was, so nothing is started.", selection)
    elif selection.conflict:
        raise InputError(selection.conflict)
    elif pull.is_fork_of(stage.workflow.repository):
        headline = "A fork's labels and trailers choose suites, but start nothing themselves."
        _summarize(stage, headline, selection)
        stage.workflow.summarize(wording.approval(pull.head.sha))
    elif not selection.places:
        _pass(stage, pull, selection)
    else:
        return announce(stage, pull, make_plan(stage, subject, selection, Measure()), selection)
    return Decision(selected=selection.names)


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


def _pass(stage: Stage, pull: PullRequest, selection: Selection) -> None:
    """Nothing is selected. What an earlier run found on this commit still stands."""
    headline = f"No benchmark is selected for `{pull.head.sha[:7]}`."
    _summarize(stage, headline, selection)
    notify(stage, pull, headline, create=False)
    with optional("set the status"):
        statuses = Statuses(stage.remote, pull.head.sha)
        if known := statuses.of_suites():
            statuses.sum_up(known)
        else:
            line, url = "No benchmark is selected", stage.workflow.run_url
            statuses.set_overall(Status(state="success", description=line, target_url=url))


def _block(stage: Stage, pull: PullRequest, error: InputError) -> None:
    notify(stage, pull, wording.not_started(error))
    with optional("set the status"):
        status = Status(state="error", description=str(error), target_url=stage.workflow.run_url)
        Statuses(stage.remote, pull.head.sha).set_overall(status)
