"""The one comment that every run edits.

It has three parts: a notice, such as "queued"; lines for the statuses that the other two parts
do not show; and the report that was measured last.
"""

import hashlib
import re
from dataclasses import dataclass
from urllib.parse import quote, unquote

from bot.github.commands import COMMAND
from bot.github.ledger import Ledger
from bot.github.payloads import PullRequest
from bot.github.posts import Thread
from bot.github.records import Accepted, Subject
from bot.github.standing import Standing, Status
from bot.report.markdown import code, web_address

#: GitHub's limit, less room for the markers, the longest notice and the lines about statuses.
REPORT_LIMIT = 65_536 - 9_500
#: The name of the comment that shows the statuses. Each `results` step has its own comment.
MAIN_COMMENT = "report"
MOST_LINES = 4
#: Used as `Part.run` for a notice that stays until the next report.
UNTIL_A_REPORT = 0
_MOST_SHOWN = 100

_PART = (
    r"<!-- {0} run=(\d+) sha=(\w+) base=(\S*) measured=(\d+) shows=(\S*) -->\n(.*?)\n<!-- /{0} -->"
)
# A notice comes first and a report last, so text inside either cannot pass for the other.
_BODY = re.compile(
    rf"[^\n]*\n(?:{_PART.format('notice')})?.*?(?:{_PART.format('report')})?\s*", re.DOTALL
)


@dataclass(frozen=True)
class Part:
    """A notice or a report, and the workflow run, commit and base branch that it is from."""

    run: int
    sha: str
    base: str
    text: str
    #: When a report was measured, as in a record. 0 if it has no result.
    measured: int = 0
    #: The fingerprints of the statuses that the report's text already shows.
    shows: tuple[str, ...] = ()

    def is_about(self, pull: PullRequest) -> bool:
        return self.sha == pull.head.sha and self.base in ("", pull.base.ref)

    def markdown(self, kind: str) -> str:
        shows = ",".join(self.shows[:_MOST_SHOWN])
        facts = f"base={quote(self.base)} measured={self.measured} shows={shows}"
        return (
            f"<!-- {kind} run={self.run} sha={self.sha} {facts} -->\n{self.text}\n<!-- /{kind} -->"
        )


def fingerprint(suite: str, status: Status) -> str:
    facts = suite, status.state, status.description, status.url
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:8]


@dataclass(frozen=True)
class CommentParts:
    notice: Part | None = None
    report: Part | None = None

    @classmethod
    def read(cls, body: str) -> "CommentParts":
        def part(run: str, sha: str, base: str, measured: str, shows: str, text: str) -> Part:
            return Part(int(run), sha, unquote(base), text, int(measured), tuple(shows.split(",")))

        match = _BODY.fullmatch(body)
        halves = (match.groups()[:6], match.groups()[6:]) if match else ()
        return cls(*(part(*half) if half[0] else None for half in halves))

    def markdown(self, pull: PullRequest, standing: Standing) -> str:
        blocks = [self.notice.markdown("notice")] if self.notice else []
        blocks += self._untold(pull, standing)
        if self.report and (blocks or not self.report.is_about(pull)):
            sha, stale = self.report.sha, ""
            if sha != pull.head.sha:
                stale = ", which is no longer the head"
            elif not self.report.is_about(pull):
                stale = f" against {code(self.report.base)}, which is no longer the base branch"
            blocks.append(f"The report below is an earlier one, for `{sha[:7]}`{stale}.")
        return "\n\n".join([*blocks, self.report.markdown("report")] if self.report else blocks)

    def _untold(self, pull: PullRequest, standing: Standing) -> list[str]:
        """A line for each error and status that neither part shows, the worst first."""
        announced = self.notice.run if self.notice else None
        lines = [
            f"⚠️ **Red until it is mended:** {code(error.text)}{_link(error.run_url)}. "
            f"After a mend on the base branch, comment {code(f'{COMMAND} --changed')}."
            for error in filter(None, [standing.error])
        ]
        told = self.report.shows if self.report and self.report.is_about(pull) else ()
        untold = {
            suite: status
            for suite, status in standing.suites.items()
            if not (status.state == "pending" and status.run == announced)
            if fingerprint(suite, status) not in told
        }
        worst = sorted(untold, key=lambda suite: untold[suite].severity, reverse=True)
        lines += [status_sentence(suite, untold[suite]) for suite in worst[:MOST_LINES]]
        return lines + [f"And {len(worst) - MOST_LINES} more suites."] * (len(worst) > MOST_LINES)


def _marker(name: str) -> str:
    return f"<!-- benchbot:{name} -->"


def commits_in_comment(thread: Thread) -> set[str]:
    """The commits that the comment's notice and report are about."""
    bodies = (each.body.replace("\r\n", "\n") for each in thread.find(_marker(MAIN_COMMENT)))
    found = map(CommentParts.read, bodies)
    return {part.sha for each in found for part in (each.notice, each.report) if part}


def status_sentence(suite: str, status: Status) -> str:
    facts = f"{code(status.description)}{_link(status.url)}"
    if status.red:
        cure = f"A full run of the suite that passes clears it: {code(f'{COMMAND} {suite}')}."
        return f"🔴 **{code(suite)} is still red:** {facts}. {cure}"
    mark = (
        "⏳" if status.state == "pending" else "✅" if isinstance(status.cause, Accepted) else "🟢"
    )
    return f"{mark} **{code(suite)}:** {facts}"


def _link(url: str) -> str:
    return f" · [workflow run]({address})" if (address := web_address(url)) else ""


@dataclass(frozen=True)
class StickyComment:
    """The comment, and the notice or report that this stage wants to put in it."""

    thread: Thread
    #: The pull request's current state.
    pull: PullRequest
    notice: Part | None = None
    report: Part | None = None
    #: The run that this stage ends.
    ending: int | None = None
    #: Whether to post the comment if there is none.
    create: bool = True
    name: str = MAIN_COMMENT

    def write(self, ledger: Ledger, *, again: bool = False) -> bool:
        """Update the comment to match head's records. False if it already did.

        With `again` the notice is not rewritten, or two stages would keep overwriting each other.
        """
        subject = Subject(self.pull.number, self.pull.base.ref)
        standing = ledger.of(subject) if self.name == MAIN_COMMENT else Standing()
        marker = _marker(self.name)
        found = self.thread.find(marker)
        before = found[0].body.replace("\r\n", "\n") if found else ""
        text = self._merged(CommentParts.read(before), standing, again).markdown(
            self.pull, standing
        )
        body = f"{marker}\n{text or 'Nothing has been measured.'}"
        if (body == before and not found[1:]) or not (found or (self.create and text)):
            return False
        self.thread.replace(found, marker, body)
        return True

    def _merged(self, old: CommentParts, standing: Standing, again: bool) -> CommentParts:
        """Prefer a report on the current head, and then the later measurement."""
        notice = old.notice
        if notice and (
            not notice.is_about(self.pull)
            or notice.run == self.ending
            or standing.has_ended(notice.run)
            or (notice.run == UNTIL_A_REPORT and self.report)
        ):
            notice = None
        both = (old.report, self.report) if again else (self.report, old.report)
        reports = [each for each in both if each and not self._is_moot(each, standing)]
        report = max(
            reports, key=lambda each: (each.is_about(self.pull), each.measured), default=None
        )
        return CommentParts(notice if again else self.notice or notice, report)

    def _is_moot(self, report: Part, standing: Standing) -> bool:
        """The bot cancels obsolete runs itself, so their lack of a result is no failure to show."""
        if report.measured or self.name != MAIN_COMMENT:
            return False
        return not report.is_about(self.pull) or standing.is_needless(report.run)
