"""The report stage on the default branch: store the run, report it, and notify the authors."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from bot.action import artifacts, messages
from bot.action.context import ActionContext, optional
from bot.action.events.default_branch import commit_on_main
from bot.action.plan import Plan
from bot.action.report.hidden_steps import show_hidden_steps
from bot.action.report.lost_rows import covers_lost
from bot.action.report.notify_author import (
    AuthorNotifier,
    accepted_in,
    merged,
    net_losses,
    suspects_of,
)
from bot.action.report.publish import read_templates, write_lone_page, write_report_files
from bot.action.report.recovery import close_recovered
from bot.action.report.results import records_of
from bot.action.settle import settle
from bot.blame.recheck import (
    RecheckResult,
    read_pasts,
    unsettled_targets,
)
from bot.blame.steps import Step, moved
from bot.compare import gate
from bot.compare.gate import UNACCEPTABLE
from bot.compare.result import ComparedRow, Comparison, ReportedFailure
from bot.compare.with_history import UNCOMPARED, Evidence, compare_with_history
from bot.errors import BotError, InputError, OutageError
from bot.git import Repo
from bot.github.clone import open_clone
from bot.github.workflow import warn
from bot.history import MAIN
from bot.history.baselines import add_trends, save_runs
from bot.report.context import Context
from bot.report.markdown import prose
from bot.results import BenchmarkRun, Failure, Measurement, RowKey, Run
from bot.shards import Shard
from bot.text import counted

#: How many commits are searched for an acceptance. Each takes a few requests.
_MOST_LOOKED_UP = 100


def report_on_default_branch(action: ActionContext, plan: Plan) -> bool:
    """Returns whether the gate passed."""
    if commit_on_main(action) != plan.sha:
        raise InputError("only a push to the default branch, or a schedule, stores a run")
    return _Report(action, plan).make()


def page_of_default_branch(action: ActionContext, plan: Plan) -> None:
    _Report(action, plan).write_page()


class _Report:
    """Storing, notifying and setting the statuses are each tried, even if another fails."""

    def __init__(self, action: ActionContext, plan: Plan) -> None:
        self._action, self._plan, self._config = action, plan, plan.config
        self._collected = artifacts.collect(action.workflow, plan)
        self._warnings: list[str] = []
        self._problems: list[str] = []
        #: Why the history could not be read.
        self._unread = ""
        #: Markdown on where each regression was reported.
        self._notifications: list[str] = []
        self._rechecks = [self._recheck(job) for job in self._collected.finished]

    def write_page(self) -> None:
        with open_clone(self._action.workflow) as repo:
            comparison, notes = self._compare(repo, self._losses())
        write_lone_page(self._action.workflow, comparison, self._context(notes))

    def make(self) -> bool:
        action, plan = self._action, self._plan
        losses = self._losses()
        with open_clone(action.workflow) as repo:
            comparison, notes = self._compare(repo, losses)
            context = self._context(notes)
            # Notify before storing: once the run is stored as settled, no later run retries.
            comparison.accepted = self._accepted(
                comparison, *self._tell(losses, comparison, context)
            )
            notes.append(self._store(repo))
        with optional("close the issues of rows that have recovered"):
            heads = [each.head for each in self._collected.measurements]
            self._notifications += close_recovered(action, heads, plan.sha)
        if comparison.accepted:
            names = messages.names(sorted(comparison.accepted))
            notes.insert(0, f"✅ **The regressions in {names} were accepted** in the pull request.")
        context = replace(context, notes=[*notes, *self._notifications])
        write_report_files(action.workflow, comparison, context)
        with self._trying("set the statuses", action.workflow.summarize):
            settle(
                action.statuses(plan.sha),
                records_of(action.workflow, plan, self._collected, comparison),
            )
        if self._problems:
            raise OutageError(f"{'; '.join(self._problems)}. The report is in the step summary")
        return gate.passes(comparison)

    def _losses(self) -> list[Step]:
        losses = merged([step for each in self._rechecks for step in each.regressions])
        with optional("look up the pull requests"):
            gains = merged([step for each in self._rechecks for step in each.gains])
            additions = dict(pair for each in self._rechecks for pair in each.additions)
            return net_losses(self._action, losses, gains, additions)
        return losses

    def _compare(self, repo: Repo, losses: Sequence[Step]) -> tuple[Comparison, list[str]]:
        """The comparison and its notes. Also sets `searched` and `unsettled` on the runs."""
        jobs = zip(self._collected.measurements, self._pasts(repo), self._rechecks, strict=True)
        evidence = []
        for fresh, past, recheck in jobs:
            evidence.append(Evidence(fresh, past, recheck.checks))
            for each in fresh.head.benchmarks:
                each.searched = [text for t, text in recheck.searched if t == each.target]
        comparison = compare_with_history(evidence, self._collected.lost, self._config)
        comparison.warnings += dict.fromkeys(self._warnings)
        notes = self._fail_unsettled(comparison, evidence)
        add_trends(comparison, repo, self._config, warn)
        if hidden := show_hidden_steps(comparison, losses):
            names = messages.names(sorted({row.key.name for row in hidden}))
            notes.append(f"The values of {names} are those just before and after the step.")
        notes += [f"{_count(each)} got worse with {suspects_of(each)}." for each in losses]
        return comparison, notes

    def _recheck(self, job: Shard) -> RecheckResult:
        try:
            recheck = artifacts.read(self._action.workflow, self._plan, job, RecheckResult)
            _check(recheck, job, self._plan.head)
        except BotError as error:
            recheck = RecheckResult(
                warnings=[f"No suspect was confirmed: the job {job.name} {error}."]
            )
        self._warnings += recheck.warnings
        return recheck

    def _pasts(self, repo: Repo) -> list[list[Run]]:
        measurements = self._collected.measurements
        try:
            heads = [each.head for each in measurements]
            return read_pasts(repo, self._config, heads, self._warnings.append)
        except BotError as error:
            self._unread = str(error)
            self._warnings.append(f"Nothing is compared, because {error}")
            return [[] for _ in measurements]

    def _store(self, repo: Repo) -> str:
        shards = [*self._collected.measurements, *self._lost_shards()]
        try:
            lines = save_runs(repo, self._config, shards, MAIN, push=True)
        except BotError as error:
            cause = error.__context__ or error
            self._problems.append(f"the run could not be stored: {cause}")
            cure = "The job needs `contents: write`. " if "error: 403" in str(cause) else ""
            return (
                f"⚠️ **The run was not stored:** {messages.cause(cause)}. "
                f"{cure}Running this job again stores the run."
            )
        if any(each.failures for shard in shards for each in shard.head.benchmarks):
            lines.append("The run is incomplete: what failed or was lost is recorded as such.")
        return " ".join(map(prose, lines))

    def _lost_shards(self) -> Iterator[Measurement]:
        """Failed results for the lost jobs, so that the stored run shows what is missing."""
        jobs = [job for job in self._plan.shards if job not in self._collected.finished]
        for job, lost in zip(jobs, self._collected.lost, strict=True):
            failures = [Failure(None, lost.reason)]
            benchmarks = [
                BenchmarkRun(*target, failures=failures, rounds=0, stopped="failure")
                for target in job.targets
            ]
            yield Measurement(Run(job.runner, benchmarks, self._plan.sha))

    def _context(self, notes: list[str]) -> Context:
        url = self._action.workflow.run_url
        return Context(
            title=self._config.title,
            parameters=self._plan.default_ref,
            reference_note="the earlier",
            run_url=url,
            help_url=self._action.workflow.help_url,
            report_url=self._action.report_url,
            source_url=self._action.workflow.source_url,
            notes=notes,
            templates=read_templates(self._action, self._plan.sha, self._config.templates),
        )

    def _tell(
        self, losses: Sequence[Step], comparison: Comparison, context: Context
    ) -> tuple[set[RowKey], set[RowKey]]:
        """Returns the rows with a step that was accepted, and those with one that was not."""
        accepted, others = set[RowKey](), set[RowKey]()
        for step in losses:
            told = None
            what = f"report the regression of {step.commits[-1][:7]}"
            with self._trying(what, self._notifications.append):
                told = AuthorNotifier(self._action, step, comparison, context).tell()
                self._notifications.append(f"{suspects_of(step)}: {told.text}")
            own = {row.key for row in told.accepted} if told else set()
            accepted |= own
            others |= {row.key for row in step.rows} - own
            if not told:
                self._leave_unsettled(step.rows)
        return accepted, others

    def _leave_unsettled(self, rows: Sequence[ComparedRow]) -> None:
        places = {(row.key.runner, row.target) for row in rows}
        for run in (each.head for each in self._collected.measurements):
            for each in run.benchmarks:
                each.unsettled |= (run.runner, each.target) in places

    def _fail_unsettled(self, comparison: Comparison, evidence: Sequence[Evidence]) -> list[str]:
        """Fail each suspect that has no verdict, and mark it for the next push. Returns a note."""
        suites = set()
        for job in evidence:
            run = job.fresh.head
            if self._unread:
                why = {
                    each.target: self._unread
                    for each in run.benchmarks
                    if self._is_gated(each.suite)
                }
            else:
                why = unsettled_targets(run, job.past, job.checks, self._config)
            for each in (each for each in run.benchmarks if each.target in why):
                each.unsettled = True
                failure = Failure(
                    each.variant or None,
                    f"it may have got worse, which could not be confirmed: {why[each.target]}",
                )
                column = comparison.columns[comparison.candidate]
                comparison.failures.append(
                    ReportedFailure(*each.target.on(run.runner), column, failure)
                )
                # The suite is gated on regressions, so one that was not ruled out fails it.
                comparison.gates[each.suite] = [*comparison.gates[each.suite], "failure"]
                suites.add(each.suite)
        note = (
            f"⚠️ **Suspects in {messages.names(sorted(suites))} are not settled.** The next push "
            "takes them up again, and so does **Re-run all jobs**."
        )
        return [note] if suites else []

    def _is_gated(self, suite: str) -> bool:
        compared = self._config.suites[suite].baseline != "none"
        return compared and "regression" in self._config.gate_of(suite)

    def _accepted(
        self, comparison: Comparison, accepted: set[RowKey], others: set[RowKey]
    ) -> set[str]:
        """The suites whose findings, apart from failures and budgets, were all accepted."""
        worse = {row.key for row in moved(comparison) if row.verdict == "regressed"}
        open_ = {key.suite for key in (worse - accepted) | others}
        # A search that was cut short may have found only the accepted one of two steps.
        fresh = (b for each in self._collected.measurements for b in each.head.benchmarks)
        cut = {(each.suite, each.benchmark) for each in fresh if not each.searched}
        open_ |= {key.suite for key in worse if (key.suite, key.benchmark) in cut}
        suites = {key.suite for key in accepted & worse}
        # Only a regression is traced to its commit. Any commit may have brought the rest.
        for suite, kinds in gate.blockers(comparison).items():
            if suite in open_ or not kinds - UNACCEPTABLE:
                continue
            if kinds & UNCOMPARED or suite not in suites:
                suites.discard(suite)
                with self._trying("look for an acceptance", self._notifications.append):
                    if self._was_accepted(suite, comparison):
                        suites.add(suite)
        return suites - open_

    def _was_accepted(self, suite: str, comparison: Comparison) -> bool:
        """Whether the pull requests merged since the baseline accepted all of its lost rows."""
        spans = (each.spans.get(suite, []) for each in self._rechecks)
        commits = max(spans, key=len, default=[]) or [self._plan.sha]
        pulls = map(self._action.merged_by, reversed(commits[-_MOST_LOOKED_UP:]))
        names = set[str]()
        for pull in pulls:
            if accepted := accepted_in(self._action, pull, {suite}):
                names |= accepted[suite].lost
                if covers_lost(names, comparison, suite):
                    return True
        return False

    @contextmanager
    def _trying(self, what: str, say: Callable[[str], None]) -> Iterator[None]:
        try:
            yield
        except BotError as error:
            self._problems.append(f"could not {what}: {error}")
            say(f"⚠️ Could not {what}: {messages.cause(error)}")


def _count(regression: Step) -> str:
    return counted(len(regression.rows), "row")


def _check(recheck: RecheckResult, job: Shard, head: str) -> None:
    """Validate the job's result, since its commits and suites go into requests unescaped."""
    for check in recheck.checks:
        if (check.head.runner, check.head.commit) != (job.runner, head):
            raise InputError("gave a result for another runner or commit")
        artifacts.check_explanations(check.kernels, check.profiles, job)
    recheck.checks = [
        replace(check, share=job.share, filter=None, chosen=[]) for check in recheck.checks
    ]
    if not all(re.fullmatch(r"[0-9a-f]{12}\.\.[0-9a-f]{12}", t) for _, t in recheck.searched):
        raise InputError("named something other than commits")
    steps = *recheck.regressions, *recheck.gains
    ranges = [s.commits and [s.good, *s.commits] for s in steps]
    for commits in *recheck.spans.values(), *ranges, *([c] for _, c in recheck.additions):
        if not commits or not all(re.fullmatch("[0-9a-f]{40,64}", c) for c in commits):
            raise InputError("named something other than commits")
    for regression in steps:
        own = (r.key.runner == job.runner and job.covers(r.target) for r in regression.rows)
        if not (all(own) and all(row.confirmed for row in regression.rows)):
            raise InputError("named rows that it did not confirm")
        artifacts.check_explanations(regression.kernels, regression.profiles, job)
