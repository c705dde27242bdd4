"""Reporting a regression on the default branch to its authors, once."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

from bot.action import messages
from bot.action.context import ActionContext, optional
from bot.action.events.owed import subject_of
from bot.action.report.lost_rows import is_named, was_seen
from bot.action.report.recovery import levels_line
from bot.blame.steps import Step
from bot.compare.result import Column, ComparedRow, Comparison
from bot.github.api import ApiError
from bot.github.markers import ACCEPTED, REGRESSION, About
from bot.github.payloads import PullRequest
from bot.github.posts import Issues, Thread
from bot.github.records import Result
from bot.report.comment import render_comment
from bot.report.context import Context
from bot.report.ratios import size_of_change
from bot.results import RowKey

#: Of a longer range only the ends are named, and no pull request is looked up.
MOST_COMMITS = 20
#: GitHub's limit, less room for the hidden lines.
LIMIT = 65_536 - 20_000


@dataclass(frozen=True)
class Acceptance:
    """What a maintainer saw of one suite when they accepted it."""

    #: The names of the rows that were worse, or may have been.
    seen: frozenset[str]
    #: The names of the rows that were missing or could not be compared.
    lost: frozenset[str]

    @classmethod
    def of(cls, results: Sequence[Result]) -> "Acceptance":
        return cls(
            frozenset(name for each in results for name in each.seen),
            frozenset(name for each in results for name in each.lost),
        )

    def covers_step(self, key: RowKey) -> bool:
        return was_seen(key, self.seen) and not is_named(key, self.lost)


@dataclass(frozen=True)
class Notification:
    #: Markdown for the step summary.
    text: str
    #: The rows that a maintainer had accepted.
    accepted: list[ComparedRow]


def merged(steps: Sequence[Step]) -> list[Step]:
    """One for each commit or range, whichever jobs found it. Single commits come first."""
    whole: dict[tuple[str, ...], Step] = {}
    for each in sorted(steps, key=lambda step: len(step.commits)):
        known = whole.setdefault(tuple(each.commits), Step(each.good, each.commits, []))
        keys = {row.key for row in known.rows}
        known.rows += (row for row in each.rows if row.key not in keys)
        known.explain_with(each)
    return [each for each in whole.values() if each.rows]


def net_losses(
    action: ActionContext, losses: list[Step], gains: list[Step], additions: Mapping[RowKey, str]
) -> list[Step]:
    """Drop the losses that the same pull request won back, or that are in rows which it added."""

    def pull_of(step: Step) -> int | None:
        pull = action.merged_by(step.commits[0]) if len(step.commits) == 1 else None
        return pull.number if pull else None

    def size(steps: list[Step], loss: Step, row: ComparedRow) -> float:
        alike = ((step, each) for step in steps for each in step.rows if each.key == row.key)
        own = (each for step, each in alike if pull_of(step) and pull_of(step) == pull_of(loss))
        return sum(size_of_change(each) for each in own)

    def is_no_loss(loss: Step, row: ComparedRow) -> bool:
        adding = action.merged_by(additions[row.key]) if row.key in additions else None
        if adding and adding.number == pull_of(loss):
            return True
        won = size(gains, loss, row)
        return won > 0 and size(losses, loss, row) - won <= math.log1p(row.threshold)

    left = (replace(s, rows=[r for r in s.rows if not is_no_loss(s, r)]) for s in losses)
    return [step for step in left if step.rows]


def suspects_of(step: Step) -> str:
    first, last = step.commits[0], step.commits[-1]
    return first if first == last else f"one of {len(step.commits)} commits, {first} to {last}"


def accepted_in(
    action: ActionContext, pull: PullRequest | None, suites: set[str]
) -> dict[str, Acceptance]:
    """Those of the suites that were accepted for the head that was merged, and are green there."""
    if pull is None:
        return {}
    posts = (About.read(each.body) for each in Thread(action.github, pull.number).find(ACCEPTED))
    head = About.of((), [pull.head.sha]).commits
    covered = {s for about in posts if head <= about.commits for s in filter(about.covers, suites)}
    if not covered:
        return {}
    standing = action.statuses(pull.head.sha).ledger().of(subject_of(pull))
    return {
        suite: Acceptance.of(standing.accepted(suite))
        for suite, status in standing.suites.items()
        if suite in covered and status.state == "success"
    }


class AuthorNotifier:
    """`comparison` and `context` are those of the whole run's report."""

    def __init__(
        self, action: ActionContext, step: Step, comparison: Comparison, context: Context
    ) -> None:
        self._action, self._step = action, step
        self._comparison, self._context = comparison, context
        listed = step.commits if len(step.commits) <= MOST_COMMITS else []
        found = [action.merged_by(sha) for sha in listed]
        #: Where the commits came from. None stands for a direct push.
        self._sources = list({pull and pull.number: pull for pull in found}.values())
        #: The pull request that all of the commits came from.
        self._pull = self._sources[0] if len(self._sources) == 1 else None
        self._issues = Issues(action.github)

    def tell(self) -> Notification:
        rows, said = self._step.rows, []
        # One pull request's acceptance says nothing of the others in a range.
        accepted = rows if self._sources else []
        for pull in self._sources:
            suites = {row.key.suite for row in accepted}
            found = accepted_in(self._action, pull, suites) if suites else {}
            accepted = [
                r for r in accepted if (a := found.get(r.key.suite)) and a.covers_step(r.key)
            ]
        if keys := {row.key for row in accepted}:
            rows = [row for row in rows if row.key not in keys]
            said.append(f"Accepted in {', '.join(f'#{p.number}' for p in self._sources if p)}.")
        for number, about in self._earlier_posts() if rows else ():
            if any(about.covers_row(row.key) for row in rows):
                rows = [row for row in rows if not about.covers_row(row.key)]
                said.append(f"Reported earlier in #{number}.")
        if rows:
            said.append(f"Reported in #{self._post(rows)}.")
        return Notification(" ".join(said), accepted)

    def _earlier_posts(self) -> list[tuple[int, About]]:
        """Issues that name all of these commits, and comments on the pull request that name any."""
        commits, found = About.of((), self._step.commits).commits, []
        if self._pull:
            comments = Thread(self._action.github, self._pull.number).find(REGRESSION)
            abouts = (About.read(each.body) for each in comments)
            found += [(self._pull.number, about) for about in abouts if about.commits & commits]
        # A project can have issues turned off, which must not keep a comment from a pull request.
        with optional("read the issues") if self._pull else nullcontext():
            issues = ((i.number, About.read(i.body)) for i in self._issues.find(REGRESSION))
            found += [(number, about) for number, about in issues if about.commits >= commits]
        return found

    def _post(self, rows: list[ComparedRow]) -> int:
        about = About.of_rows([row.key for row in rows], self._step.commits)
        marker = f"{REGRESSION}{hashlib.sha256(about.line.encode()).hexdigest()[:12]} -->"
        if self._pull:
            thread, lead = Thread(self._action.github, self._pull.number), "This pull request"
            try:
                thread.add(marker, f"{marker}\n{about.line}\n{self._text(rows, self._lead(lead))}")
            except ApiError as error:
                if error.status not in (403, 404, 410):  # it is locked, or gone
                    raise
            else:
                thread.keep_first(marker)  # a later push's run may have got here at the same time
                return self._pull.number
        short = [commit[:7] for commit in self._step.commits]
        where = f"at {short[0]}" if len(short) == 1 else f"from {short[0]} to {short[-1]}"
        title = f"{', '.join(sorted(about.suites))[:150]} regressed {where}"
        lead = self._lead(f"#{self._pull.number}" if self._pull else "") + self._authors()
        body = f"{marker}\n{about.line}\n{levels_line(rows, self._step)}\n{self._text(rows, lead)}"
        return self._keep_first_issue(self._issues.open(marker, title, body).number, marker)

    def _keep_first_issue(self, ours: int, marker: str) -> int:
        """Another report may have opened one at the same time. Each keeps the lowest number."""
        first, *twins = sorted({ours, *(issue.number for issue in self._issues.find(marker))})
        for number in twins:
            self._issues.close(number, "duplicate")
        return first

    def _authors(self) -> str:
        users = []
        with optional("look up the authors"):
            for sha in self._step.commits if self._sources else ():
                pull = self._action.merged_by(sha)
                users.append(pull.user if pull else self._action.github.author_of(sha))
        logins = dict.fromkeys(user.login for user in users if user and not user.is_bot)
        named = ", ".join(f"@{login}" for login in list(logins)[: messages.MOST_NAMES])
        return f" By {named}." if named else ""

    def _text(self, rows: list[ComparedRow], lead: str) -> str:
        step, whole = self._step, self._comparison
        places = {(row.key.runner, row.target) for row in rows}
        suites = {(row.key.runner, row.key.suite) for row in rows}
        comparison = Comparison(
            [
                Column("before", "reference", step.good),
                Column("after", "candidate", step.commits[-1]),
            ],
            whole.threshold,
            rows,
            gates={row.key.suite: ["regression"] for row in rows},
            runners=[each for each in whole.runners if each.name in {name for name, _ in places}],
            details=[d for d in whole.details if (d.runner, d.head.target) in places],
            kernels=[k for k in step.kernels if (k.runner, k.suite) in suites],
            profiles=step.profiles,
            environment=step.environment,
        )
        context = replace(self._context, reference_note="last good", notes=[lead])
        return render_comment(comparison, context, LIMIT)

    def _lead(self, pull: str) -> str:
        suspects = suspects_of(self._step)
        if pull:
            return f"**{pull} made these rows worse.** The cause is {suspects}."
        if len(self._step.commits) == 1:
            return f"**{suspects} made these rows worse.** It came from no pull request."
        return (
            f"**These rows got worse with {suspects}.** No single one could be shown to be the "
            "cause. To search for longer, dispatch this workflow with the two commits above."
        )
