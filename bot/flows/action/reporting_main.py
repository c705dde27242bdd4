"""The report stage on the default branch: store the run, report it, and tell the regressions."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from bot.errors import InputError
from bot.flows.action import handover, wording
from bot.flows.action.blaming import Blame, merged, suspects_of
from bot.flows.action.on_main import commit_on_main
from bot.flows.action.plan import Plan
from bot.flows.action.publishing import keep, read_templates, set_statuses, status_of
from bot.flows.action.stage import Stage
from bot.flows.baselines import add_trends, save_runs
from bot.flows.postsubmit import Finding, Inquiry, confirmed_regressions, past_of
from bot.flows.postsubmit_verdicts import Evidence, compare_with_history
from bot.git import Repo
from bot.github.clone import empty_clone
from bot.github.statuses import Statuses
from bot.github.workflow import warn
from bot.history import MAIN, open_history
from bot.measure.job import Job
from bot.report.context import Context
from bot.report.markdown import prose
from bot.report.text import counted
from bot.results import BenchmarkRun, Failure, Measurement, Run
from bot.verdict.comparison import ComparedRow, Comparison


def report_on_main(stage: Stage, plan: Plan) -> bool:
    """Returns whether the gate passed."""
    if commit_on_main(stage) != plan.sha:
        raise InputError("only a push to the default branch, or a schedule, stores a run")
    return _Report(stage, plan).make()


class _Report:
    """Storing, telling and the statuses are each tried, whichever of the others failed."""

    def __init__(self, stage: Stage, plan: Plan) -> None:
        self._stage, self._plan, self._config = stage, plan, plan.request.config
        self._collected = handover.collect(stage.workflow, plan)
        self._warnings: list[str] = []
        self._problems: list[str] = []

    def make(self) -> bool:
        inquiries = [self._inquiry(job) for job in self._collected.finished]
        # The job's checkout could hold a data branch of someone's making, which would be pushed.
        with empty_clone(self._stage.workflow) as repo:
            pasts = self._pasts(repo)
            notes = [self._store(repo)]
            jobs = zip(self._collected.measurements, pasts, inquiries, strict=True)
            evidence = [Evidence(fresh, past, inquiry.checks) for fresh, past, inquiry in jobs]
            comparison = compare_with_history(evidence, self._collected.lost, self._config)
            add_trends(comparison, repo, self._config, warn)
        comparison.warnings += dict.fromkeys(self._warnings)
        findings = merged([finding for each in inquiries for finding in each.findings])
        notes += [f"{_count(each)} got worse with {suspects_of(each)}." for each in findings]
        context = self._context(notes)
        keep(self._stage.workflow, comparison, context)
        self._set_statuses(comparison, self._tell(findings, comparison, context))
        if self._problems:
            raise InputError(f"{'; '.join(self._problems)}. The report is in the step summary")
        return comparison.passed

    def _inquiry(self, job: Job) -> Inquiry:
        try:
            inquiry = handover.read(self._stage.workflow, self._plan, job, Inquiry)
            _check(inquiry, job)
        except InputError as error:
            inquiry = Inquiry(warnings=[f"No suspect was confirmed: the job {job.name} {error}."])
        self._warnings += inquiry.warnings
        return inquiry

    def _pasts(self, repo: Repo) -> list[list[Run]]:
        measurements = self._collected.measurements
        try:
            with open_history(repo, self._config.data_branch, self._warnings.append) as history:
                return [past_of(history, each.head) for each in measurements]
        except InputError as error:
            self._warnings.append(f"Nothing is compared, because {error}")
            return [[] for _ in measurements]

    def _store(self, repo: Repo) -> str:
        shards = [*self._collected.measurements, *self._lost_shards()]
        try:
            lines = save_runs(repo, self._config, shards, MAIN, push=True)
        except InputError as error:
            cause = error.__context__ or error
            self._problems.append(f"the run could not be stored: {cause}")
            return (
                f"⚠️ **The run was not stored:** {wording.cause(cause)}. "
                "This job needs `contents: write`; running it again stores the run."
            )
        if any(each.failures for shard in shards for each in shard.head.benchmarks):
            lines.append("The run is incomplete: what failed or was lost is recorded as such.")
        return " ".join(map(prose, lines))

    def _lost_shards(self) -> Iterator[Measurement]:
        """So that the stored run itself says what it lacks."""
        jobs = [job for job in self._plan.jobs if job not in self._collected.finished]
        for job, lost in zip(jobs, self._collected.lost, strict=True):
            failures = [Failure(None, lost.reason)]
            benchmarks = [
                BenchmarkRun(*target, failures=failures, rounds=0, stopped="failure")
                for target in job.targets
            ]
            yield Measurement(Run(job.runner, benchmarks, self._plan.sha))

    def _context(self, notes: list[str]) -> Context:
        url = self._stage.workflow.run_url
        return Context(
            title=self._config.title,
            parameters=self._plan.default_ref,
            reference_note="the earlier",
            run_url=url,
            report_url=f"{url}#artifacts",
            notes=notes,
            templates=read_templates(self._stage, self._plan.sha, self._config.templates),
        )

    def _tell(
        self, findings: Sequence[Finding], comparison: Comparison, context: Context
    ) -> list[ComparedRow]:
        """Returns the rows that were accepted."""
        accepted = []
        for finding in findings:
            with self._trying(f"report the regression of {finding.commits[-1][:7]}"):
                told = Blame(self._stage, finding, comparison, context).tell()
                self._stage.workflow.summarize(f"{suspects_of(finding)}: {told.text}")
                accepted += told.accepted
        return accepted

    def _set_statuses(self, comparison: Comparison, accepted: Sequence[ComparedRow]) -> None:
        url, keys = self._stage.workflow.run_url, {row.key for row in accepted}
        wanted = {suite: status_of(comparison, suite, url) for suite in self._plan.runners_by_suite}
        open_ = {row.key.suite for row in confirmed_regressions(comparison) if row.key not in keys}
        for suite in {key.suite for key in keys} - open_:
            if wanted[suite].acceptable:
                green = {"state": "success", "description": "Accepted in the pull request"}
                wanted[suite] = wanted[suite].model_copy(update=green)
        with self._trying("set the statuses"):
            statuses = Statuses(self._stage.remote, self._plan.sha)
            set_statuses(statuses, wanted, statuses.of_suites())

    @contextmanager
    def _trying(self, what: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._problems.append(f"could not {what}: {error}")
            self._stage.workflow.summarize(f"⚠️ Could not {what}: {wording.cause(error)}")


def _count(finding: Finding) -> str:
    return counted(len(finding.rows), "row")


def _check(inquiry: Inquiry, job: Job) -> None:
    """Commits go into requests and Markdown as they are, and suites into records."""
    places = {(job.runner, *target) for target in job.targets}
    for check in inquiry.checks:
        if (check.head.runner, check.head.commit) != (job.runner, job.request.head):
            raise InputError("gave a result for another runner or commit")
    inquiry.checks = [replace(check, share=job.share, filter=None) for check in inquiry.checks]
    for finding in inquiry.findings:
        commits = finding.good, *finding.commits
        if not finding.commits or not all(re.fullmatch("[0-9a-f]{40,64}", c) for c in commits):
            raise InputError("named something other than commits")
        if not all((*r.key[:3], r.variant) in places and r.confirmed for r in finding.rows):
            raise InputError("named rows that it did not confirm")
