"""Holding a fresh run of the default branch against the history, and finding who slowed it.

The history only raises suspects. A commit is named once it was measured beside an earlier one.
"""

import glob
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from bot.config import Config, Selector
from bot.errors import InputError
from bot.flows.baselines import LOOKBACK
from bot.flows.bisect import Bisection, bisect, commits_between
from bot.flows.host import run_job
from bot.git import Repo
from bot.github.clone import fetch_range
from bot.history import History, Warn, open_history
from bot.history.lookup import comparable, has_values, leading_up_to
from bot.measure.job import Job, Target
from bot.measure.progress import Progress
from bot.report.ratios import size_of_change
from bot.report.text import counted
from bot.results import Measurement, Run
from bot.verdict.compare import compare_measurements
from bot.verdict.comparison import ComparedRow, Comparison
from bot.verdict.suspects import find_suspects

#: How long a job may bisect unasked.
BISECT_SECONDS = 3600.0
#: The seconds before each further try to read the history.
READ_PAUSES = (1.0, 3.0, 8.0)


@dataclass
class Finding:
    """Rows that are confirmed to be worse after `commits` than at `good`."""

    good: str
    #: Oldest first. Where there are several, any of them may be guilty.
    commits: list[str]
    rows: list[ComparedRow]


@dataclass
class Inquiry:
    """What a job did about its suspects."""

    #: Head once more, interleaved with a last good commit. A benchmark is in one at most.
    checks: list[Measurement] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def past_of(history: History, fresh: Run) -> list[Run]:
    """The runs that lead up to `fresh`, oldest first; on new hardware, the last on the old.

    Runs of its own commit count only where there is no other, so that measuring a commit again
    gives the same answer again, and makes up for a run that could not finish.
    """
    entries = leading_up_to(history, fresh.commit or "", fresh.runner)
    entries = [entry for entry in entries if entry.commit != fresh.commit] or entries
    alike = filter(has_values, comparable(history, entries, fresh.machine))
    past = list(islice(alike, LOOKBACK + 1))[::-1]
    return past or list(islice(filter(has_values, history.read(entries)), 1))


def read_pasts(repo: Repo, branch: str, runs: Sequence[Run], warn: Warn) -> list[list[Run]]:
    """The past of each run. A read that fails is tried again, as no later push makes up for it."""

    def read() -> list[list[Run]]:
        with open_history(repo, branch, warn) as history:
            return [past_of(history, run) for run in runs]

    for pause in READ_PAUSES:
        with suppress(InputError):
            return read()
        time.sleep(pause)
    return read()


def suspects_by_good(fresh: Run, past: Sequence[Run], config: Config) -> dict[str, list[Target]]:
    """The benchmarks to measure again, by the earliest last good commit of their rows."""
    order = [run.commit for run in past]
    suspects = find_suspects(fresh, past, config)
    goods: dict[Target, str] = {}
    for suspect in sorted(suspects, key=lambda each: order.index(each.good)):
        key = suspect.key
        if suspect.causes or config.suites[key.suite].baseline == "none":
            continue
        for each in fresh.benchmarks:
            if any((*each.identity[:2], row.name, row.metric) == key[1:] for row in each.rows):
                goods.setdefault(Target(*each.identity), suspect.good)
    grouped = defaultdict(list)
    for target, good in goods.items():
        grouped[good].append(target)
    return grouped


def confirmed_regressions(comparison: Comparison) -> list[ComparedRow]:
    """The worst first. A budget that covers an exact row has the last word on it."""
    rows = [r for r in comparison.rows if r.verdict == "regressed" and r.confirmed]
    return sorted((row for row in rows if not row.budgeted), key=size_of_change, reverse=True)


class Investigation:
    """`inquiry` holds what is known so far, whatever ends the work."""

    def __init__(self, job: Job, repo: Repo, output: Path, progress: Progress) -> None:
        self.inquiry = Inquiry()
        self._job, self._repo, self._output, self._progress = job, repo, output, progress
        self._config, self._head = job.request.config, job.request.head
        self._end = time.monotonic() + self._config.deadline

    def look_into(self, fresh: Run) -> None:
        (past,) = read_pasts(self._repo, self._config.data_branch, [fresh], self._progress.say)
        for good, targets in suspects_by_good(fresh, past, self._config).items():
            stored = [run for run in past if run.commit == good][-1:]
            self._inquire(good, targets, stored)

    def _inquire(self, good: str, targets: list[Target], stored: list[Run]) -> None:
        self._progress.say(f"measuring {counted(len(targets), 'suspect')} again, beside {good[:7]}")
        fetch_range(self._repo, good, self._head)
        job = self._job_for(good, self._head, targets)
        check = run_job(job, self._repo, self._output / good[:10], self._progress)
        if check.interrupted:
            raise KeyboardInterrupt
        self.inquiry.checks.append(check)
        # Where the good commit no longer builds, its stored run still confirms an exact row.
        comparison = compare_measurements([replace(check, past=stored)], self._config)
        if rows := confirmed_regressions(comparison):
            finding = Finding(good, commits_between(self._repo, good, self._head), rows)
            self.inquiry.findings.append(finding)
            # Prebuilt files exist for two commits only.
            if len(finding.commits) > 1 and not self._job.head_input:
                with suppress(InputError):  # the range is named instead
                    self._narrow(finding)

    def _narrow(self, finding: Finding) -> None:
        """Move rows from the range to the commits that slowed them, which may be several."""
        end = min(self._end, time.monotonic() + BISECT_SECONDS)
        line = [finding.good, *finding.commits]
        for row in list(finding.rows):
            if row not in finding.rows:
                continue
            name, metric = glob.escape(row.key.name), glob.escape(row.key.metric)
            search = self._bisect(line[0], line[-1], [row], Selector(row=name, metric=metric), end)
            if search.outcome in ("time", "skipped") and finding.rows == [row]:
                finding.commits = search.suspects
            if not (search.culprit and search.row):
                continue
            before = line[line.index(search.culprit) - 1]
            # A probe's own threshold is half of the regression, which would puzzle a reader.
            guilt = Finding(
                before, [search.culprit], [replace(search.row, threshold=row.threshold)]
            )
            self.inquiry.findings.append(guilt)
            finding.rows.remove(row)
            if finding.rows:
                others = self._bisect(before, search.culprit, finding.rows, Selector(), end)
                seen = confirmed_regressions(others.comparison) if others.comparison else []
                same = {each.key for each in seen} & {each.key for each in finding.rows}
                guilt.rows += [each for each in seen if each.key in same]
                finding.rows = [each for each in finding.rows if each.key not in same]

    def _bisect(
        self, good: str, bad: str, rows: Sequence[ComparedRow], wanted: Selector, end: float
    ) -> Bisection:
        targets = dict.fromkeys(Target(*row.key[1:3], row.variant) for row in rows)
        job, seconds = self._job_for(good, bad, list(targets)), end - time.monotonic()
        search = bisect(job, self._repo, wanted, seconds, self._output, self._progress)
        if search.outcome == "interrupt":
            raise KeyboardInterrupt
        return search

    def _job_for(self, good: str, bad: str, targets: list[Target]) -> Job:
        suites = {
            name: suite.model_copy(update={"baseline": "measure"})
            for name, suite in self._config.suites.items()
        }
        left = max(self._end - time.monotonic(), 1.0)
        config = self._config.model_copy(update={"suites": suites, "deadline": left})
        request = self._job.request.model_copy(update={"config": config, "base": good, "head": bad})
        prebuilt = self._job.base_input if good == self._job.request.base else None
        changed = {"request": request, "targets": targets, "base_input": prebuilt}
        return self._job.model_copy(update=changed)
