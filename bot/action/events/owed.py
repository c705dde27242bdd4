"""What a pull request owes, and the records that say so."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from bot.action.context import ActionContext, optional
from bot.action.events.pin_commits import PinnedPull, pin
from bot.action.settle import MOST_PASSES, settle
from bot.errors import InputError
from bot.github.clone import changed_files
from bot.github.directives import Directives, only_trailers, read_directives
from bot.github.payloads import PullRequest
from bot.github.posts import Thread
from bot.github.records import NOT_MEASURED, Left, Owed, Record, Result, Subject, Work
from bot.github.selection import Selection, select_owed
from bot.github.sticky import Part, StickyComment

_MAX_TEXT = 500


@dataclass(frozen=True)
class Debt:
    pinned: PinnedPull
    asked: Directives
    selection: Selection
    owed: Owed
    #: For the suites that it owes but cannot run.
    missing: Sequence[Result] = ()

    @property
    def records(self) -> list[Record]:
        return [self.owed, *self.missing]


def subject_of(pull: PullRequest) -> Subject:
    return Subject(pull.number, pull.base.ref)


def assess(action: ActionContext, pinned: PinnedPull) -> Debt:
    """For an event or a command. To record it approves a fork's trailers as they are now."""
    pull = pinned.pull
    debt = _debt(action, pinned, read_directives(pull.body, pull.label_names))
    if not pull.is_fork_of(action.workflow.repository):
        return debt
    return replace(debt, owed=replace(debt.owed, approved=only_trailers(pull.body)))


def _debt(action: ActionContext, pinned: PinnedPull, asked: Directives) -> Debt:
    pull, configs = pinned.pull, pinned.configs
    suites = (suite for each in (configs.own, configs.target) for suite in each.suites.values())
    watched = any(suite.all_paths for suite in suites)
    files = changed_files(action.workflow, pinned.base, pinned.head) if watched else []
    selection = select_owed(configs, pinned.config_path, asked, files)
    selection.merge_base = pinned.merge_base
    if asked.conflict:
        return Debt(pinned, asked, selection, set_up_error(action, pull, asked.conflict))
    subject, url, work = subject_of(pull), action.workflow.run_url, tuple(selection.work())
    text = "" if work else "; ".join(["No benchmark is selected", *selection.doubts])
    missing = {
        s: why for s, why in selection.missing.items() if "missing" in configs.target.gate_of(s)
    }
    owed = replace(_owed(action, pull, work, "known", text), missing=tuple(missing))
    results = [
        Result(subject, url, Work(s), NOT_MEASURED, f"Missing: {why}", ("missing",), planned=True)
        for s, why in missing.items()
    ]
    return Debt(pinned, asked, selection, owed, results)


def set_up_error(action: ActionContext, pull: PullRequest, error: object) -> Owed:
    return _owed(action, pull, (), "error", str(error))


def _owed(
    action: ActionContext,
    pull: PullRequest,
    work: tuple[Work, ...],
    state: Literal["known", "error"],
    text: str,
) -> Owed:
    url, ahead = action.workflow.run_url, pull is action.event.pull_request
    return Owed(
        subject_of(pull), url, pull.as_of, _asked(pull), work, state, text[:_MAX_TEXT], ahead
    )


def is_recorded(action: ActionContext, pull: PullRequest) -> bool:
    """Whether the records are up to date with the pull request's base, labels and trailers."""
    owed = action.statuses(pull.head.sha).ledger().of_pull(pull.number).owed
    if owed is None or owed.state == "unknown":
        return False
    now = subject_of(pull), _asked(pull)
    return owed.as_of > pull.as_of or (owed.subject, owed.asked) == now


def catch_up(action: ActionContext, pull: PullRequest, config_path: str) -> list[Record]:
    """Work out again what is owed, if the records may be stale. Call before turning green.

    A fork's events cannot record a new label or base, and a fix to the default branch's
    config sends the pull request no event.
    """
    error = action.statuses(pull.head.sha).ledger().of_pull(pull.number).error
    if is_recorded(action, pull) and not error:
        return []
    return reassess(action, pull, config_path)


def reassess(action: ActionContext, pull: PullRequest, config_path: str) -> list[Record]:
    """Without an approval. A fork can edit its own trailers, so those can only add to its debt."""
    last = action.statuses(pull.head.sha).ledger().of_pull(pull.number).owed
    approved = last.approved if last else ""
    try:
        debt = assess(action, pin(action, pull, config_path))
        if debt.owed.approved != approved and not debt.asked.conflict:
            asked = read_directives(approved, pull.label_names)
            if asked.conflict:
                asked = read_directives("", pull.label_names)
            debt = _with(debt, _debt(action, debt.pinned, asked))
    except InputError as problem:
        return [replace(set_up_error(action, pull, problem), approved=approved)]
    return [replace(debt.owed, approved=approved), *debt.missing]


def _with(debt: Debt, other: Debt) -> Debt:
    """Owing all that either of the two owes."""
    work = {each.suite: each for each in debt.owed.work}
    for more in other.owed.work:
        own = work.get(more.suite)
        if own is None or own.is_within([more]):
            work[more.suite] = more
        elif not more.is_within([own]):
            runners = tuple(dict.fromkeys([*own.runners, *more.runners]))
            benchmarks = own.benchmarks if own.benchmarks == more.benchmarks else ""
            work[more.suite] = replace(own, runners=runners, benchmarks=benchmarks)
    missing = {each.work.suite: each for each in (*debt.missing, *other.missing)}
    text = "" if work else debt.owed.text
    owed = replace(debt.owed, work=tuple(work.values()), missing=tuple(missing), text=text)
    return replace(debt, owed=owed, missing=list(missing.values()))


def record(
    action: ActionContext,
    pull: PullRequest,
    config_path: str,
    records: Sequence[Record],
    notice: str | None = None,
    *,
    create: bool = True,
) -> None:
    """Add records to the pull request's head, and put a notice at the top of its comment.

    It then reads the pull request again, in case that changed while this was writing.
    """
    sha, statuses = pull.head.sha, action.statuses(pull.head.sha)
    part = Part(action.workflow.run_id, sha, pull.base.ref, notice) if notice else None
    records = [*_neighbours(action, pull), *records]
    for _ in range(MOST_PASSES):
        news = any(map(statuses.ledger().needs, records))
        thread = Thread(action.github, pull.number)
        settle(statuses, records, StickyComment(thread, pull, part, create=create))
        if not news:
            return
        pull = action.github.pull(pull.number)
        if pull.head.sha != sha or pull.state != "open" or is_recorded(action, pull):
            return
        records, part = catch_up(action, pull, config_path), None


def _neighbours(action: ActionContext, pull: PullRequest) -> Iterator[Record]:
    """Records for other pull requests with this head, since they share its statuses."""
    sha, url = pull.head.sha, action.workflow.run_url
    ledger = action.statuses(sha).ledger()
    known = set(ledger.open_pulls)
    others = {each.number: each for each in action.github.pulls_with_head(pull)}
    for number in sorted(others.keys() - known - {pull.number}):
        # Dated so that any record from that pull request's own plan overrides it.
        reopened = others[number].as_of if ledger.of_pull(number).owed else 0
        yield Owed(subject_of(others[number]), url, reopened, state="unknown")
    for number in sorted(known - others.keys() - {pull.number}):
        with optional(f"look up #{number}"):
            other, owed = action.github.pull(number), ledger.of_pull(number).owed
            moved = other.head.sha != sha and other.as_of > (owed.as_of if owed else 0)
            if other.state != "open" or moved:
                yield Left(subject_of(other), url, other.as_of)


def _asked(pull: PullRequest) -> str:
    asked = read_directives(pull.body, sorted(pull.label_names))
    return hashlib.sha256(repr(asked).encode()).hexdigest()[:12]
