"""Setting a green pull request back to pending when it now owes more. Nothing is measured.

A fork's own events cannot write, and a change to a base branch's config sends no pull request an
event. This job's event only chooses which pull requests to look at; their state comes from the API.
It also cancels the runs that a fork's event has made obsolete.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from itertools import islice

from bot.action.context import ActionContext
from bot.action.events.obsolete import end_needless, end_needless_unrecorded, leave_unannounced
from bot.action.events.owed import is_recorded, reassess, record
from bot.errors import BotError, InputError, OutageError
from bot.github.payloads import PullRequest
from bot.github.standing import Standing
from bot.github.workflow import log, warn
from bot.text import counted

#: How far back a scheduled run looks for forks whose own events started no workflow.
LOOKBACK = timedelta(days=1)
#: A fork's branch may have had many pull requests. Only the last to be closed can still have a run.
MOST_CLOSED = 3


def refresh(action: ActionContext, config_path: str) -> None:
    failed, changed = [], 0
    for pull, base_changed in _concerned(action, config_path):
        try:
            if action.event.workflow_run:
                leave_unannounced(action, pull)
            if pull.state == "open":
                changed += _refresh(action, pull, config_path, base_changed=base_changed)
        except BotError as error:
            warn(f"#{pull.number}: {error}")
            failed.append(f"#{pull.number}")
    log(f"What is owed has changed for {counted(changed, 'pull request')}.")
    if failed:
        raise OutageError(f"could not refresh {', '.join(failed[:20])}; run this job again")


def _concerned(action: ActionContext, path: str) -> Iterator[tuple[PullRequest, bool]]:
    """The pull requests to look at, each with whether its base branch may have changed."""
    event, pulls = action.event, action.github.pulls
    match action.workflow.event_name:
        case "workflow_run" if event.workflow_run:
            if head := event.workflow_run.head_label:
                closed = islice(pulls("closed", head=head), MOST_CLOSED)
                yield from ((pull, True) for pull in (*closed, *pulls(head=head)))
        case "schedule":
            since = datetime.now(timezone.utc) - LOOKBACK
            for pull in pulls():
                if pull.as_of < since.timestamp():
                    return
                yield pull, False
        case "push":
            branch = (event.ref or "").removeprefix("refs/heads/")
            if not event.deleted and _changes_config(action, path):
                # Every pull request has the default branch's runners.
                base = {} if branch == action.default_branch else {"base": branch}
                yield from ((pull, True) for pull in pulls(**base))
        case "workflow_dispatch":
            yield from ((pull, True) for pull in pulls())
        case other:
            raise InputError(f"`stage: refresh` does not run on {other}")


def _changes_config(action: ActionContext, path: str) -> bool:
    before, after = action.event.before, action.workflow.sha
    with suppress(BotError):  # such as a config that was bad, or a commit that is gone
        if before and after:
            return action.config(before, path) != action.config(after, path)
    return True


def _refresh(action: ActionContext, pull: PullRequest, path: str, *, base_changed: bool) -> bool:
    """False if no new debt was recorded."""
    statuses = action.statuses(pull.head.sha)
    if not statuses.ledger().records or (is_recorded(action, pull) and not base_changed):
        return False
    records = reassess(action, pull, path)
    before, after = (statuses.ledger(each).of_pull(pull.number) for each in ((), records))
    # A fork can choose its own base branch, so only an approval may turn it green.
    if pull.is_fork_of(action.workflow.repository) and _is_green(after) and not _is_green(before):
        end_needless_unrecorded(action, pull, records)
        return False
    if news := any(map(statuses.ledger().needs, records)):
        record(action, pull, path, records, create=False)
    end_needless(action, pull, path)
    return news


def _is_green(standing: Standing) -> bool:
    return standing.overall is not None and standing.overall.state == "success"
