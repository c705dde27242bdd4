"""`/benchmark accept`: it covers the results that were reported on the head before it was typed."""

import re
from collections.abc import Mapping, Sequence

from bot.action import messages
from bot.action.events.request import CommandRequest, RefusedError
from bot.action.events.start_run import tell
from bot.action.settle import settle
from bot.errors import InputError
from bot.github.markers import ACCEPTED, About
from bot.github.payloads import PullRequest
from bot.github.posts import Thread
from bot.github.records import Record
from bot.report.markdown import code

_REFUSED = "<!-- benchbot:not-accepted "
#: The third line of the reply.
_COVERED = re.compile(r"(?:.*\n){2}<!-- sha=(\w+) results=(\S+) -->")

#: By suite, the results that are accepted.
Covered = Mapping[str, Sequence[int]]


def accept(request: CommandRequest, pull: PullRequest, reason: str) -> None:
    """The reply comes first, so that no status is green without one. A re-run abides by it."""
    action, thread = request.action, Thread(request.action.github, pull.number)
    if replies := thread.find(*(f"{kind}{request.key} -->" for kind in (ACCEPTED, _REFUSED))):
        sha, covered = _read_reply(replies[0].body.replace("\r\n", "\n"))
    elif request.typed is None and action.workflow.attempt > 1:
        raise InputError("a re-run cannot tell what was reported at the time; dispatch it again")
    else:
        sha, covered = pull.head.sha, _decide(request, pull.head.sha, reason)
    text = f"Accepted by {request.sender}: {reason}"
    records = [
        action.record("accepted", text, s, covers=tuple(each)) for s, each in covered.items()
    ]
    if sha == pull.head.sha:
        tell(action, pull, records, create=False)
    elif records:
        settle(action.statuses(sha), records)


def _decide(request: CommandRequest, sha: str, reason: str) -> Covered:
    def was_reported(result: Record) -> bool:
        return not (result.posted and request.typed) or result.posted <= request.typed

    statuses = request.action.statuses(sha)
    standing = statuses.standing()
    covered = {
        suite: results
        for suite in standing.suites
        if (results := [each.measured for each in standing.acceptable(suite) if was_reported(each)])
    }
    trial = [request.action.record("accepted", "", s, covers=tuple(c)) for s, c in covered.items()]
    still_red = {s: status for s, status in statuses.standing(trial).suites.items() if status.red}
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
