"""The one comment that every run edits.

From the top it holds a notice, such as "queued"; what the commit's records say beyond the rest of
the comment; and the report that was measured last.
"""

import hashlib
import re
from dataclasses import dataclass

from bot.github.commands import COMMAND
from bot.github.posts import Thread
from bot.github.released_statuses import LONG_AGO
from bot.github.standing import Standing, Status
from bot.report.markdown import code, web_address

#: GitHub's limit, less room for the markers, the longest notice and the lines about statuses.
REPORT_LIMIT = 65_536 - 9_500
#: Of the bot's comments, the one that tells of the statuses. Each `results` step has another.
MAIN_COMMENT = "report"
MOST_LINES = 4
_MOST_SHOWN = 100

_PART = r"<!-- {0} run=(\d+) sha=(\w+)(?: measured=(\d+) shows=(\S*))? -->\n(.*?)\n<!-- /{0} -->"
# A notice comes first and a report last, so text inside either cannot pass for the other.
_BODY = re.compile(
    rf"[^\n]*\n(?:{_PART.format('notice')})?.*?(?:{_PART.format('report')})?\s*", re.DOTALL
)


@dataclass(frozen=True)
class Part:
    """A notice or a report, and the workflow run and commit that it is from."""

    run: int
    sha: str
    text: str
    #: When a report was measured, as in a record. 0 if it has no result.
    measured: int = 0
    #: The fingerprints of the statuses that a report's own text tells of.
    shows: tuple[str, ...] = ()

    def markdown(self, kind: str) -> str:
        facts = f"measured={self.measured} shows={','.join(self.shows[:_MOST_SHOWN])}"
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
        def part(
            run: str, sha: str, measured: str | None, shows: str | None, text: str
        ) -> Part | None:
            seen = tuple(shows.split(",")) if shows else ()
            return Part(int(run), sha, text, int(measured or LONG_AGO), seen) if run else None

        match = _BODY.fullmatch(body)
        return cls(part(*match.groups()[:5]), part(*match.groups()[5:])) if match else cls()

    def markdown(self, head: str, standing: Standing) -> str:
        blocks = [self.notice.markdown("notice")] if self.notice else []
        blocks += self._untold(head, standing)
        if blocks and self.report:
            sha = self.report.sha
            stale = ", which is no longer the head" if sha != head else ""
            blocks.append(f"The report below is an earlier one, for `{sha[:7]}`{stale}.")
        return "\n\n".join([*blocks, self.report.markdown("report")] if self.report else blocks)

    def _untold(self, head: str, standing: Standing) -> list[str]:
        """A line for each error and status that neither part tells of, the worst first."""
        announced = self.notice.run if self.notice else None
        lines = [
            f"⚠️ **Red until it is mended:** {code(error.text)}{_link(error.run_url)}"
            for error in standing.errors.values()
            if error.run != announced
        ]
        untold = {
            suite: status
            for suite, status in standing.suites.items()
            if not (status.state == "pending" and status.run == announced)
            if not (self.report and self.report.sha == head and _tells(self.report, suite, status))
        }
        worst = sorted(untold, key=lambda suite: untold[suite].severity, reverse=True)
        lines += [status_sentence(suite, untold[suite]) for suite in worst[:MOST_LINES]]
        return lines + [f"And {len(worst) - MOST_LINES} more suites."] * (len(worst) > MOST_LINES)


def _tells(report: Part, suite: str, status: Status) -> bool:
    if report.measured == LONG_AGO:  # benchbot 1.0 wrote no fingerprints
        return status.run == report.run and not _is_accepted(status)
    return fingerprint(suite, status) in report.shows


def _is_accepted(status: Status) -> bool:
    return status.cause is not None and status.cause.kind == "accepted"


def status_sentence(suite: str, status: Status) -> str:
    facts = f"{code(status.description)}{_link(status.url)}"
    if status.red:
        cure = f"A full run of the suite that passes clears it: {code(f'{COMMAND} {suite}')}."
        return f"🔴 **{code(suite)} is still red:** {facts}. {cure}"
    mark = "⏳" if status.state == "pending" else "✅" if _is_accepted(status) else "🟢"
    return f"{mark} **{code(suite)}:** {facts}"


def _link(url: str) -> str:
    return f" · [workflow run]({address})" if (address := web_address(url)) else ""


@dataclass(frozen=True)
class StickyComment:
    """The comment, and what one stage has for it."""

    thread: Thread
    #: The pull request's head as it is now.
    head: str
    notice: Part | None = None
    report: Part | None = None
    #: The run that this stage ends.
    ending: int | None = None
    #: Whether to post the comment if there is none.
    create: bool = True
    name: str = MAIN_COMMENT

    def write(self, standing: Standing, *, again: bool = False) -> bool:
        """Make the comment true of where head stands. False if it was already.

        A notice is put up once: written `again`, it would fight another stage's.
        """
        if self.name != MAIN_COMMENT:
            standing = Standing(())
        marker = f"<!-- benchbot:{self.name} -->"
        found = self.thread.find(marker)
        before = found[0].body.replace("\r\n", "\n") if found else ""
        text = self._merged(CommentParts.read(before), standing, again).markdown(
            self.head, standing
        )
        body = f"{marker}\n{text or 'Nothing has been measured.'}"
        if (body == before and not found[1:]) or not (found or (self.create and text)):
            return False
        self.thread.replace(found, marker, body)
        return True

    def _merged(self, old: CommentParts, standing: Standing, again: bool) -> CommentParts:
        """What is about the head beats what is not. After that, the later measurement wins."""
        notice = old.notice
        if notice and (
            notice.sha != self.head or notice.run == self.ending or standing.has_ended(notice.run)
        ):
            notice = None
        reports = filter(None, (old.report, self.report) if again else (self.report, old.report))
        report = max(reports, key=lambda each: (each.sha == self.head, each.measured), default=None)
        return CommentParts(notice if again else self.notice or notice, report)
