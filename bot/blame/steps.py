"""Finding every step in a range of commits over which some rows moved.

A bisection finds one commit. A range can hold several steps of one row, and a gain can hide a
loss, so this halves the range and goes on in each half in which a row moved either way.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from bot.compare.result import ComparedRow, Comparison
from bot.compare.runs import compare_measurements
from bot.environments import SuiteDifferences
from bot.errors import BotError
from bot.filters import case_filter
from bot.job import Job
from bot.kernel_results import SuiteKernels
from bot.report.ratios import size_of_change
from bot.results import RowKey, Target
from bot.trace_results import Profile

if TYPE_CHECKING:  # the report stage lacks the packages that measure
    from bot.execute import Executor

_ANSWERS = ("regressed", "improved", "unchanged", "inconclusive")


@dataclass
class Step:
    """Rows that are confirmed to be worse, or else better, after `commits` than at `good`."""

    good: str
    #: Oldest first. Where there are several, any of them may be the cause.
    commits: list[str]
    rows: list[ComparedRow]
    #: What differs between `good` and the last of the commits.
    kernels: list[SuiteKernels] = field(default_factory=list)
    profiles: list[Profile] = field(default_factory=list)
    environment: list[SuiteDifferences] = field(default_factory=list)

    def explain_with(self, other: "Step | Comparison") -> None:
        """Take the explanations for the suites and benchmarks that have none yet."""
        suites = {(each.runner, each.suite) for each in self.kernels}
        traced = {(each.runner, each.suite, each.label) for each in self.profiles}
        compared = {(each.runner, each.suite) for each in self.environment}
        self.environment += (e for e in other.environment if (e.runner, e.suite) not in compared)
        self.kernels += (k for k in other.kernels if (k.runner, k.suite) not in suites)
        self.profiles += (p for p in other.profiles if (p.runner, p.suite, p.label) not in traced)


def moved(comparison: Comparison) -> list[ComparedRow]:
    """The worst first. An exact row that has a budget is judged only by that."""
    rows = (r for r in comparison.rows if r.verdict in ("regressed", "improved") and r.confirmed)
    return sorted((row for row in rows if not row.budgeted), key=size_of_change, reverse=True)


@dataclass
class StepSearch:
    """`losses` and `gains` are filled in as it goes, so they are usable after a cancel."""

    job: Job
    executor: "Executor"
    output: Path
    losses: list[Step]
    gains: list[Step]
    #: The commit that first printed each new row.
    additions: list[tuple[RowKey, str]]
    #: These are run on every commit, whichever name its config has for them.
    _renamed: list[Target] = field(default_factory=list, init=False)

    def place_new(self, good: str, commits: list[str], rows: Mapping[RowKey, Target]) -> None:
        """For rows that the stored run of `good` lacks.

        Where `good` has their benchmark, under whichever name, it may give them with today's
        workload, as after the matrix has gained a variable. Those rows are not new.
        """
        old, new = (self.job.recipe_of(self.executor.repo, each) for each in (good, commits[-1]))
        gone = [old.benchmark(each) for each in old.targets if not new.has(each)]
        renamed = {k: t for k, t in rows.items() if not old.has(t) and new.benchmark(t) in gone}
        self._renamed += dict.fromkeys(renamed.values())
        kept = {key: target for key, target in rows.items() if old.has(target)}
        whole, known = self._measure(good, commits, kept | renamed)
        self.place(whole)
        self._place_added(commits, {k: t for k, t in rows.items() if k not in known})

    def _place_added(self, commits: list[str], rows: Mapping[RowKey, Target]) -> None:
        """Find the commit that added each row, and later steps."""
        if not rows or len(commits) < 2:
            self.additions += ((key, commit) for key in rows for commit in commits)
            return
        cut = len(commits) // 2
        late, known = self._measure(commits[cut - 1], commits[cut:], rows)
        self.place(late)
        self._place_added(commits[:cut], {k: t for k, t in rows.items() if k in known})
        self._place_added(commits[cut:], {k: t for k, t in rows.items() if k not in known})

    def place(self, whole: Step, *, measured: bool = True) -> set[RowKey]:
        """Find the commits that moved the rows. Returns the rows for which a loss was found.

        With `measured=False`, the move is inferred: the other half of a wider range showed none.
        """
        if len(whole.commits) == 1 and not measured:
            alone, _ = self._measure(whole.good, whole.commits, _targets(whole.rows))
            return self.place(alone)
        placed: set[RowKey] = set()
        rows, line = whole.rows, [whole.good, *whole.commits]
        # Cut in the middle. If that commit gives no result for a row, try its neighbours.
        for cut in sorted(range(1, len(line) - 1), key=lambda at: abs(2 * at - len(line) + 1)):
            if not rows or self.job.seconds_left <= 0:
                break
            early, known = self._measure(line[0], line[1 : cut + 1], _targets(rows))
            late = Step(line[cut], line[cut + 1 :], [row for row in rows if row.key in known])
            if both := bool(early.rows):
                late, known = self._measure(late.good, late.commits, _targets(late.rows))
            placed |= self.place(replace(early, rows=[r for r in early.rows if r.key in known]))
            placed |= self.place(late, measured=both)
            rows = [row for row in rows if row.key not in known]
        # What is left built up gradually, or could not be divided in the time.
        worse = [r for r in whole.rows if r.verdict == "regressed" and r.key not in placed]
        better = [row for row in whole.rows if row.verdict == "improved"]
        if worse and (measured or rows):
            self.losses.append(replace(whole, rows=worse))
            placed |= {row.key for row in worse}
        if better and len(whole.commits) == 1:
            self.gains.append(Step(whole.good, whole.commits, better))
        return placed

    def _measure(
        self, good: str, commits: list[str], rows: Mapping[RowKey, Target]
    ) -> tuple[Step, set[RowKey]]:
        """Those of the rows that moved, and those that got an answer."""
        step = Step(good, commits, [])
        if not rows or self.job.seconds_left <= 0:
            return step, set()
        try:
            job = self.job.of_rows_only().between(self.executor.repo, good, commits[-1])
            job = replace(
                job,
                base=job.sides["base"].running(self._renamed),
                head=job.head.running(self._renamed),
                targets=list(dict.fromkeys(rows.values())),
                filter=case_filter({key.name for key in rows}),
                explain=len(commits) == 1,
            )
            self.executor.progress.say(f"measuring {commits[-1][:7]} beside {good[:7]}")
            output = self.output / f"{good[:10]}-{commits[-1][:10]}"
            measurement = self.executor.execute(job, output)
        except BotError:
            return step, set()
        if measurement.interrupted:
            raise KeyboardInterrupt
        comparison = compare_measurements([measurement], job.config)
        cut = {each.target for each in measurement.head.benchmarks if each.stopped == "deadline"}
        answered = (r for r in comparison.rows if r.verdict in _ANSWERS and r.target not in cut)
        known = {row.key for row in answered} & rows.keys()
        step.rows = [row for row in moved(comparison) if row.key in known]
        step.explain_with(comparison)
        return step, known


def _targets(rows: Sequence[ComparedRow]) -> dict[RowKey, Target]:
    return {row.key: row.target for row in rows}
