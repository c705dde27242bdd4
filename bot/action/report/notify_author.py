"""Telling a regression on the default branch, once, to those who can mend it."""

import hashlib
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

from bot.action.context import ActionContext, optional
from bot.blame.recheck import Regression
from bot.compare.result import Column, ComparedRow, Comparison
from bot.github.markers import ACCEPTED, REGRESSION, About
from bot.github.posts import Issues, Thread
from bot.report.comment import render_comment
from bot.report.context import Context

#: Of a longer range only the ends are named, and no pull request is looked up.
MOST_COMMITS = 20
#: GitHub's limit, less room for the two hidden lines.
LIMIT = 65_536 - 20_000


@dataclass(frozen=True)
class Notification:
    #: Markdown for the step summary.
    text: str
    #: The rows that a maintainer had accepted.
    accepted: list[ComparedRow]


def merged(regressions: Sequence[Regression]) -> list[Regression]:
    """One for each commit or range, whichever jobs found it. Single commits come first."""
    whole: dict[tuple[str, ...], Regression] = {}
    for each in sorted(regressions, key=lambda regression: len(regression.commits)):
        known = whole.setdefault(tuple(each.commits), Regression(each.good, each.commits, []))
        known.rows += each.rows
        known.explain_with(each.kernels, each.profiles)
    return [each for each in whole.values() if each.rows]


def suspects_of(regression: Regression) -> str:
    first, last = regression.commits[0], regression.commits[-1]
    return (
        first if first == last else f"one of {len(regression.commits)} commits, {first} to {last}"
    )


def accepted_with(action: ActionContext, sha: str, suites: set[str]) -> set[str]:
    """Those of the suites that were accepted in the pull request which brought the commit."""
    number = action.github.merged_by(sha, action.default_ref)
    if number is None:
        return set()
    found = Thread(action.github, number).find(ACCEPTED)
    return {suite for each in found for suite in _explained(action, number, each.body, suites)}


def _explained(action: ActionContext, number: int, body: str, suites: set[str]) -> set[str]:
    """The suites that a post is about.

    An acceptance holds only for the head that was merged, and not for a suite that is red there.
    """
    about = About.read(body)
    covered = set(filter(about.covers, suites))
    if covered and body.startswith(ACCEPTED):
        head = action.github.pull(number).head.sha
        if not About.of((), [head]).commits <= about.commits:
            return set()
        standing = action.statuses(head).standing()
        covered -= {suite for suite, status in standing.suites.items() if status.red}
    return covered


class AuthorNotifier:
    """`comparison` and `context` are those of the whole run's report."""

    def __init__(
        self,
        action: ActionContext,
        regression: Regression,
        comparison: Comparison,
        context: Context,
    ) -> None:
        self._action, self._regression = action, regression
        self._comparison, self._context = comparison, context
        listed = regression.commits if len(regression.commits) <= MOST_COMMITS else []
        self._pulls = {sha: action.github.merged_by(sha, action.default_ref) for sha in listed}
        pulls = set(self._pulls.values())
        #: The pull request that all of the commits came from.
        self._pull = pulls.pop() if len(pulls) == 1 else None
        self._issues = Issues(action.github)

    def tell(self) -> Notification:
        """Of several pull requests in the range, any that has a post about a suite explains it."""
        rows, accepted, said = self._regression.rows, list[ComparedRow](), []
        for number, body in self._earlier_posts():
            suites = _explained(self._action, number, body, {row.key.suite for row in rows})
            if covered := [row for row in rows if row.key.suite in suites]:
                rows = [row for row in rows if row.key.suite not in suites]
                accepted += covered if body.startswith(ACCEPTED) else []
                verb = "Accepted" if body.startswith(ACCEPTED) else "Reported earlier"
                said.append(f"{verb} in #{number}.")
        if rows:
            said.append(f"Reported in #{self._post(rows)}.")
        return Notification(" ".join(said), accepted)

    def _earlier_posts(self) -> list[tuple[int, str]]:
        github, commits = self._action.github, About.of((), self._regression.commits).commits
        found = [
            (number, comment.body)
            for number in dict.fromkeys(filter(None, self._pulls.values()))
            for comment in Thread(github, number).find(ACCEPTED, REGRESSION)
        ]
        # A project can have issues turned off, which must not keep a comment from a pull request.
        with optional("read the issues") if self._pull else nullcontext():
            issues = self._issues.find(REGRESSION)
            found += [(i.number, i.body) for i in issues if About.read(i.body).commits & commits]
        return sorted(found, key=lambda each: not each[1].startswith(ACCEPTED))

    def _post(self, rows: list[ComparedRow]) -> int:
        about = About.of((row.key.suite for row in rows), self._regression.commits)
        marker = f"{REGRESSION}{hashlib.sha256(about.line.encode()).hexdigest()[:12]} -->"
        body = f"{marker}\n{about.line}\n{self._text(rows)}"
        if self._pull is None:
            short = [commit[:7] for commit in self._regression.commits]
            where = f"at {short[0]}" if len(short) == 1 else f"from {short[0]} to {short[-1]}"
            title = f"{', '.join(sorted(about.suites))[:150]} regressed {where}"
            return self._keep_first_issue(self._issues.open(marker, title, body).number, about)
        thread = Thread(self._action.github, self._pull)
        thread.add(marker, body)
        thread.keep_first(marker)  # the run of a later push may have got here at the same time
        return self._pull

    def _keep_first_issue(self, ours: int, about: About) -> int:
        """Another report may have opened one at the same time. Each keeps the lowest number."""
        twins = {ours}
        for issue in self._issues.find(REGRESSION):
            other = About.read(issue.body)
            if other.commits & about.commits and other.suites == about.suites:
                twins.add(issue.number)
        for number in sorted(twins)[1:]:
            self._issues.close_as_duplicate(number)
        return min(twins)

    def _text(self, rows: list[ComparedRow]) -> str:
        regression, whole = self._regression, self._comparison
        places = {(row.key.runner, row.target) for row in rows}
        suites = {(row.key.runner, row.key.suite) for row in rows}
        comparison = Comparison(
            [
                Column("before", "reference", regression.good),
                Column("after", "candidate", regression.commits[-1]),
            ],
            whole.threshold,
            rows,
            gates={row.key.suite: ["regression"] for row in rows},
            runners=[each for each in whole.runners if each.name in {name for name, _ in places}],
            details=[d for d in whole.details if (d.runner, d.head.target) in places],
            kernels=[k for k in regression.kernels if (k.runner, k.suite) in suites],
            profiles=regression.profiles,
        )
        context = replace(self._context, reference_note="last good", notes=[self._lead()])
        return render_comment(comparison, context, LIMIT)

    def _lead(self) -> str:
        suspects = suspects_of(self._regression)
        if self._pull:
            return f"**This pull request made these rows worse.** The cause is {suspects}."
        if len(self._regression.commits) == 1:
            return f"**{suspects} made these rows worse.** It came from no pull request."
        return (
            f"**These rows got worse with {suspects}.** No single one could be shown to be the "
            "cause. To search for longer, dispatch this workflow with the two commits above."
        )
