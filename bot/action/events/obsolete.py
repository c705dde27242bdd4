"""Cancelling the runs that a pull request no longer needs, to free their GPUs."""

from collections.abc import Iterable, Sequence

from bot.action.context import ActionContext, optional
from bot.action.events.owed import record, subject_of
from bot.action.settle import settle
from bot.github.api import ApiError
from bot.github.payloads import PullRequest
from bot.github.posts import Thread
from bot.github.records import Ended, Left, Queued, Record
from bot.github.sticky import commits_in_comment


def leave(action: ActionContext, pull: PullRequest, sha: str) -> None:
    """Cancel the pull request's runs on this commit, after a push or a close."""
    left = Left(subject_of(pull), action.workflow.run_url, pull.as_of)
    with optional("end the runs that are no longer needed"):
        statuses = action.statuses(sha)
        ended = _cancel_runs(action, statuses.ledger().under_way(pull.number))
        if ended or len(statuses.ledger().open_pulls) > 1:
            settle(statuses, [*ended, left])


def leave_unannounced(action: ActionContext, pull: PullRequest) -> None:
    """The same for a fork, whose events cannot cancel. The bot's comment names its earlier head."""
    with optional("look for runs that are no longer needed"):
        commits = {pull.head.sha, *commits_in_comment(Thread(action.github, pull.number))}
        for sha in sorted(commits - {pull.head.sha} if pull.state == "open" else commits):
            owed = action.statuses(sha).ledger().of_pull(pull.number).owed
            if owed and owed.as_of <= pull.as_of:  # otherwise the API lags behind that run
                leave(action, pull, sha)


def end_needless(action: ActionContext, pull: PullRequest, config_path: str) -> None:
    """Cancel the head's runs that are for another base, or that nothing asks for any more."""
    with optional("end the runs that are no longer needed"):
        needless = action.statuses(pull.head.sha).ledger().needless(pull.number)
        if ended := _cancel_runs(action, needless):
            record(action, pull, config_path, ended, create=False)


def end_needless_unrecorded(
    action: ActionContext, pull: PullRequest, debt: Sequence[Record]
) -> None:
    """The same by a debt that may not be recorded, which `record` would catch up with."""
    with optional("end the runs that are no longer needed"):
        statuses = action.statuses(pull.head.sha)
        if ended := _cancel_runs(action, statuses.ledger(debt).needless(pull.number)):
            settle(statuses, ended)


def _cancel_runs(action: ActionContext, runs: Iterable[Queued]) -> list[Ended]:
    """Returns the records that end them."""
    ended = []
    for queued in runs:
        if queued.run != action.workflow.run_id:
            with optional("cancel a run that is no longer needed; that takes `actions: write`"):
                try:
                    action.github.cancel(queued.run)
                except ApiError as error:
                    if error.status != 409:  # it is over already
                        raise
            ended.append(Ended(queued.subject, queued.run_url, "Cancelled: no longer needed"))
    return ended
