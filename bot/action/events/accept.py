"""`/benchmark accept`: it covers the results that were reported on the head before it was typed."""

import re
from collections.abc import Mapping, Sequence

from bot.action import messages
from bot.action.events.owed import reassess, record, subject_of
from bot.action.events.request import CommandRequest, RefusedError
from bot.action.settle import settle
from bot.errors import InputError
from bot.github.markers import ACCEPTED, About
from bot.github.payloads import PullRequest
from bot.github.posts import Thread
from bot.github.records import Accepted, Record, Result, Subject
from bot.github.standing import as_description
from bot.report.markdown import code

_REFUSED = "<!-- benchbot:not-accepted "
#: The third line of the reply.
_COVERED = re.compile(r"(?:.*\n){2}<!-- sha=(\w+) results=(\S+) -->")

#: By suite, the results that are accepted.
Covered = Mapping[str, Sequence[int]]


def accept(request: CommandRequest, pull: PullRequest, reason: str) -> None:
    """Reply first, so that no status turns green without a reply. A re-run reuses that reply."""
    action, thread = request.action, Thread(request.action.github, pull.number)
    if replies := thread.find(*(f"{kind}{request.key} -->" for kind in (ACCEPTED, _REFUSED))):
        sha, covered = _read_reply(replies[0].body.replace("\r\n", "\n"))
    elif request.typed is None and action.workflow.attempt > 1:
        raise InputError("a re-run cannot tell what was reported at the time; dispatch it again")
    else:
        sha, covered = pull.head.sha, _decide(request, pull, reason)
    statuses = action.statuses(sha or pull.head.sha)
    records = _acceptances(request, covered, reason)
    if statuses.sha != pull.head.sha:
        settle(statuses, records)
        return
    # A `results` step needs no config, and then nothing is owed.
    if statuses.ledger().of_pull(pull.number).owed:
        records = [*reassess(action, pull, request.config_path), *records]
    record(action, pull, request.config_path, records, create=False)


def _acceptances(request: CommandRequest, covered: Covered, reason: str) -> list[Record]:
    subject, url = Subject(request.number), request.action.workflow.run_url
    text = as_description(f"Accepted by {request.sender}: {reason}")
    return [Accepted(subject, url, suite, tuple(each), text) for suite, each in covered.items()]


def _was_reported(request: CommandRequest, result: Result) -> bool:
    return not (result.posted and request.typed) or result.posted <= request.typed


def _decide(request: CommandRequest, pull: PullRequest, reason: str) -> Covered:
    sha, subject = pull.head.sha, subject_of(pull)
    statuses = request.action.statuses(sha)
    standing = statuses.ledger().of(subject)
    covered = {
        suite: results
        for suite in standing.suites
        if (
            results := [r.measured for r in standing.acceptable(suite) if _was_reported(request, r)]
        )
    }
    after = statuses.ledger(_acceptances(request, covered, reason)).of(subject)
    still_red = {suite: status for suite, status in after.suites.items() if status.red}
    later = [
        suite for suite, status in still_red.items() if status.cause in standing.acceptable(suite)
    ]
    rest = ""
    if blocked := [suite for suite in still_red if suite not in later]:
        rest += f"\n\nFailures and broken budgets cannot be accepted: {messages.names(blocked)}."
    if later:
        rest += f"\n\nReported only after this was typed: {messages.names(later)}."
    if not covered:
        message = f"No status on `{sha[:7]}` was red for regressions alone, so none was accepted."
        raise RefusedError(message, message + rest, kind=_REFUSED)
    listed = ",".join(f"{suite}:{each}" for suite in covered for each in covered[suite])
    what = f"the regressions in {messages.names(covered)} on `{sha[:7]}`"
    lines = [
        About.of(covered, [sha]).line,
        f"<!-- sha={sha} results={listed} -->",
        f"✅ {code(request.sender)} accepted {what}: {code(reason)}{rest}",
    ]
    request.reply("\n".join(lines), ACCEPTED)
    return covered


def _read_reply(body: str) -> tuple[str, Covered]:
    match = _COVERED.match(body)
    covered: dict[str, list[int]] = {}
    for suite, measured in re.findall(r"([^,:]+):(\d+)", match[2] if match else ""):
        covered.setdefault(suite, []).append(int(measured))
    return match[1] if match else "", covered
