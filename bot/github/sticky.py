"""The one comment that every run edits: a notice, such as "queued", above the latest report."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import accumulate

from bot.github.payloads import Comment
from bot.github.posts import Thread

#: The room for what late runs add to a report.
_LATE_ROOM = 3_000
#: GitHub's limit, less that and room for the markers and the longest notice.
REPORT_LIMIT = 65_536 - _LATE_ROOM - 5_500

_PART = r"<!-- {0} run=(\d+) sha=(\w+) -->\n(.*?)\n<!-- /{0} -->"
# A notice comes first and a report last, so text inside either cannot pass for the other.
_BODY = re.compile(
    rf"[^\n]*\n(?:{_PART.format('notice')})?.*?(?:{_PART.format('report')})?\s*", re.DOTALL
)
_LATE = re.compile(r"<!-- late run=(\d+) -->\n.*\n\n")
_JOBS = re.compile(r"\n<!-- jobs=(\S*) -->\Z")
#: How much of a job's key a notice keeps.
_KEY_END = 8


def with_jobs(notice: str, keys: Iterable[str]) -> str:
    """A notice by which the runs that these jobs cancel can tell that they were replaced."""
    return f"{notice}\n<!-- jobs={','.join(key[-_KEY_END:] for key in keys)} -->"


@dataclass(frozen=True)
class Part:
    """A text, and the workflow run and commit that it is from."""

    run: int
    sha: str
    text: str

    def outranks(self, other: "Part", head: str) -> bool:
        """What is about the head beats what is not; after that, the later run wins."""
        return (self.sha == head, self.run) > (other.sha == head, other.run)

    def announces(self, keys: Iterable[str]) -> bool:
        match = _JOBS.search(self.text)
        return match is not None and {key[-_KEY_END:] for key in keys} <= set(match[1].split(","))

    def with_late(self, run: int, line: str) -> "Part":
        """With a late run's line at the top, above those of as many others as have room."""
        lines, start = [f"<!-- late run={run} -->\n{line}\n\n"], 0
        while match := _LATE.match(self.text, start):
            lines += [match[0]] if int(match[1]) != run else []
            start = match.end()
        count = sum(size <= _LATE_ROOM for size in accumulate(map(len, lines)))
        return replace(self, text="".join(lines[:count]) + self.text[start:])


@dataclass(frozen=True)
class _Content:
    notice: Part | None = None
    report: Part | None = None

    @classmethod
    def of(cls, comments: list[Comment]) -> "_Content":
        match = _BODY.fullmatch(comments[0].body.replace("\r\n", "\n")) if comments else None
        if not match:
            return cls()
        groups = match.groups()[:3], match.groups()[3:]
        return cls(*(Part(int(run), sha, text) if run else None for run, sha, text in groups))

    def markdown(self, head: str) -> str:
        blocks = [_marked("notice", self.notice)] if self.notice else []
        if self.notice and self.report:
            stale = ", which is no longer the head" if self.report.sha != head else ""
            blocks.append(
                f"The report below is an earlier one, for `{self.report.sha[:7]}`{stale}."
            )
        if self.report:
            blocks.append(_marked("report", self.report))
        return "\n\n".join(blocks)


def _marked(kind: str, part: Part) -> str:
    return f"<!-- {kind} run={part.run} sha={part.sha} -->\n{part.text}\n<!-- /{kind} -->"


class StickyComment:
    def __init__(self, thread: Thread, head: str, name: str = "report") -> None:
        """`head` is the pull request's head as it is now."""
        self._thread = thread
        self._head = head
        self._marker = f"<!-- benchbot:{name} -->"

    def notify(self, notice: Part, *, create: bool = True) -> None:
        found = self._thread.find(self._marker)
        now = _Content.of(found)
        newer = any(part and part.outranks(notice, self._head) for part in (now.notice, now.report))
        if (found or create) and not newer:
            self._write(found, replace(now, notice=notice))

    def publish(self, report: Part, late: str | None = None, cut: Collection[str] = ()) -> bool:
        """Show the report, unless a newer one is there. A newer run's notice stays.

        `late` is what to say above a newer report for the same commit. `cut` has the keys of jobs
        that did not finish: the report also yields to a newer run that announced all of those.
        """
        found = self._thread.find(self._marker)
        now = _Content.of(found)
        if now.report and now.report.outranks(report, self._head):
            if late and now.report.sha == report.sha:
                self._write(found, replace(now, report=now.report.with_late(report.run, late)))
            return False
        waiting = now.notice if now.notice and now.notice.outranks(report, self._head) else None
        if waiting and cut and waiting.announces(cut):
            return False
        self._write(found, _Content(waiting, report))
        return True

    def _write(self, found: list[Comment], content: _Content) -> None:
        body = f"{self._marker}\n{content.markdown(self._head)}"
        self._thread.replace(found, self._marker, body)
