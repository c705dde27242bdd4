"""Holding a fresh run of the default branch against the history, and finding who slowed it.

The history only raises suspects. A commit is named once it was measured beside an earlier one.
"""

import glob
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from bot.blame.bisect import Bisection, bisect, commits_between
from bot.compare.result import ComparedRow, Comparison
from bot.compare.runs import compare_measurements
from bot.compare.with_history import stand_ins
from bot.config import Config, Selector
from bot.errors import BotError
from bot.execute import Executor
from bot.git import Repo
from bot.github.clone import fetch_range
from bot.history import History, Warn, open_history
from bot.history.baselines import LOOKBACK
from bot.history.lookup import comparable, has_values, leading_up_to
from bot.job import Job
from bot.kernel_results import Profile, SuiteKernels
from bot.report.ratios import size_of_change
from bot.report.text import counted
from bot.results import Measurement, RowKey, Run, Target
from bot.trends.suspects import Suspect, find_suspects

#: How long a job may bisect unasked.
BISECT_SECONDS = 3600.0
#: The seconds before each further try to read the history.
READ_PAUSES = (1.0, 3.0, 8.0)
_VERDICTS = ("regressed", "unchanged", "improved")


@dataclass
class Regression:
    """Rows that are confirmed to be worse after `commits` than at `good`."""

    good: str
    #: Oldest first. Where there are several, any of them may be guilty.
    commits: list[str]
    rows: list[ComparedRow]
    #: What differs between `good` and the last of the commits.
    kernels: list[SuiteKernels] = field(default_factory=list)
    profiles: list[Profile] = field(default_factory=list)

    def explain_with(self, kernels: Sequence[SuiteKernels], profiles: Sequence[Profile]) -> None:
        """Add those of other suites and benchmarks than it has."""
        suites = {(each.runner, each.suite) for each in self.kernels}
        traced = {(each.runner, each.suite, each.label) for each in self.profiles}
        self.kernels += (k for k in kernels if (k.runner, k.suite) not in suites)
        self.profiles += (p for p in profiles if (p.runner, p.suite, p.label) not in traced)


@dataclass
class RecheckResult:
    """What a job found when it measured its suspects again."""

    #: Head once more, interleaved with a last good commit. A benchmark is in one at most.
    checks: list[Measurement] = field(default_factory=list)
    regressions: list[Regression] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def past_of(history: History, fresh: Run) -> list[Run]:
    """The runs that lead up to `fresh`, oldest first; on new hardware, the last on the old.

    Runs of its own commit count only where there is no other, so that measuring a commit again
    gives the same answer again, and makes up for a run that could not finish.
    """
    entries = leading_up_to(history, fresh.commit or "", fresh.runner)
    entries = [entry for entry in entries if entry.commit != fresh.commit] or entries
    alike = filter(has_values, map(_settled, comparable(history, entries, fresh.machine)))
    past = list(islice(alike, LOOKBACK + 1))[::-1]
    return past or list(islice(filter(has_values, map(_settled, history.read(entries))), 1))


def _settled(run: Run) -> Run:
    """A value that may be a regression is no baseline, so the next push raises it again."""
    return replace(run, benchmarks=[each for each in run.benchmarks if not each.unsettled])


def read_pasts(repo: Repo, config: Config, runs: Sequence[Run], warn: Warn) -> list[list[Run]]:
    """The past of each run. A read that fails is tried again."""

    def read() -> list[list[Run]]:
        with open_history(repo, config, warn) as history:
            return [past_of(history, run) for run in runs]

    for pause in READ_PAUSES:
        with suppress(BotError):
            return read()
        time.sleep(pause)
    return read()


def suspects_to_confirm(
    fresh: Run, past: Sequence[Run], config: Config
) -> Iterator[tuple[Target, Suspect]]:
    """The rows to measure again, each with its benchmark. Those good the longest ago come first."""
    order = [run.commit for run in past]
    targets = {
        RowKey(*each.target.on(fresh.runner), row.name, row.metric): each.target
        for each in fresh.benchmarks
        for row in each.rows
    }
    for suspect in sorted(find_suspects(fresh, past, config), key=lambda s: order.index(s.good)):
        if config.suites[suspect.key.suite].baseline != "none":
            yield targets[suspect.key], suspect


def unsettled_targets(
    fresh: Run, past: Sequence[Run], checks: Sequence[Measurement], config: Config
) -> dict[Target, str]:
    """The benchmarks with a suspect that could fail the gate and has no verdict, and why not.

    A commit that does not build on today's machine never will, so no later push could settle that.
    """
    rows: dict[RowKey, ComparedRow] = {}
    cut: dict[Target, str] = {}
    outdated: set[Target] = set()
    for check in checks:
        outdated |= _failed_on_base_only(check)
        rows |= {row.key: row for row in _compare_check(check, past, config).rows}
        for side, run in ("the last good commit", check.base), ("this commit", check.head):
            faults = ((each.target, each.fault) for each in (run.benchmarks if run else ()))
            cut |= {target: f"{side}: {fault.reason}" for target, fault in faults if fault}
    unsettled = {}
    for target, suspect in suspects_to_confirm(fresh, past, config):
        key, row = suspect.key, rows.get(suspect.key)
        own = config.row_settings(key.place, fresh.machine)(key.name, key.metric).fail_on
        if "regression" not in (config.gate_of(key.suite) if own is None else own):
            continue
        if suspect.causes and target in outdated:
            continue
        answers = _VERDICTS if target in cut else (*_VERDICTS, "inconclusive")
        if not (row and row.confirmed and row.verdict in answers):
            unsettled[target] = (
                cut.get(target) or (row and row.reason) or "it was not measured again"
            )
    return unsettled


def _failed_on_base_only(check: Measurement) -> set[Target]:
    """A deadline or a cancel is no fault of the commit."""
    base = check.base.benchmarks if check.base else []
    failed = {each.target for each in base if each.fault and each.stopped == "failure"}
    return failed - {each.target for each in check.head.benchmarks if each.fault}


def _compare_check(check: Measurement, past: Sequence[Run], config: Config) -> Comparison:
    return compare_measurements([replace(check, past=stand_ins(check, past))], config)


def confirmed_regressions(comparison: Comparison) -> list[ComparedRow]:
    """The worst first. A budget that covers an exact row has the last word on it."""
    rows = [r for r in comparison.rows if r.verdict == "regressed" and r.confirmed]
    return sorted((row for row in rows if not row.budgeted), key=size_of_change, reverse=True)


class Recheck:
    """`result` holds what is known so far, whatever ends the work."""

    def __init__(self, job: Job, executor: Executor, output: Path) -> None:
        self.result = RecheckResult()
        self._job, self._executor, self._output = job, executor, output
        self._repo, self._progress = executor.repo, executor.progress
        self._config, self._head = job.config, job.head.commit

    def run(self, fresh: Run) -> None:
        (past,) = read_pasts(self._repo, self._config, [fresh], self._progress.say)
        goods: dict[Target, str] = {}
        for target, suspect in suspects_to_confirm(fresh, past, self._config):
            goods.setdefault(target, suspect.good)
        for good in dict.fromkeys(goods.values()):
            self._confirm(good, [target for target in goods if goods[target] == good], past)

    def _confirm(self, good: str, targets: list[Target], past: list[Run]) -> None:
        self._progress.say(f"measuring {counted(len(targets), 'suspect')} again, beside {good[:7]}")
        fetch_range(self._repo, good, self._head)
        job = replace(self._job.between(self._repo, good, self._head), targets=targets)
        check = self._executor.execute(job, self._output / good[:10])
        if check.interrupted:
            raise KeyboardInterrupt
        self.result.checks.append(check)
        if rows := confirmed_regressions(_compare_check(check, past, self._config)):
            regression = Regression(good, commits_between(self._repo, good, self._head), rows)
            regression.explain_with(check.kernels, check.profiles)
            self.result.regressions.append(regression)
            # Prebuilt files exist for two commits only.
            if len(regression.commits) > 1 and not self._job.head.prebuilt:
                with suppress(BotError):  # the range is named instead
                    self._narrow(regression)

    def _narrow(self, regression: Regression) -> None:
        """Move rows from the range to the commits that slowed them, which may be several."""
        job = self._job.within(BISECT_SECONDS)
        line = [regression.good, *regression.commits]
        for row in list(regression.rows):
            if row not in regression.rows:
                continue
            name, metric = glob.escape(row.key.name), glob.escape(row.key.metric)
            search = self._bisect(job, line[0], line[-1], [row], Selector(row=name, metric=metric))
            if search.end in ("time", "skipped") and regression.rows == [row]:
                regression.commits = search.suspects
            if not (search.culprit and search.row):
                continue
            before = line[line.index(search.culprit) - 1]
            # A probe's own threshold is half of the regression, which would puzzle a reader.
            guilt = Regression(
                before, [search.culprit], [replace(search.row, threshold=row.threshold)]
            )
            if search.comparison:
                guilt.explain_with(search.comparison.kernels, search.comparison.profiles)
            self.result.regressions.append(guilt)
            regression.rows.remove(row)
            if regression.rows:
                others = self._bisect(job, before, search.culprit, regression.rows, Selector())
                seen = confirmed_regressions(others.comparison) if others.comparison else []
                same = {each.key for each in seen} & {each.key for each in regression.rows}
                guilt.rows += [each for each in seen if each.key in same]
                regression.rows = [each for each in regression.rows if each.key not in same]

    def _bisect(
        self, job: Job, good: str, bad: str, rows: Sequence[ComparedRow], wanted: Selector
    ) -> Bisection:
        targets = list(dict.fromkeys(row.target for row in rows))
        job = replace(job.between(self._repo, good, bad), targets=targets)
        search = bisect(job, self._executor, wanted, self._output)
        if search.end == "interrupt":
            raise KeyboardInterrupt
        return search
