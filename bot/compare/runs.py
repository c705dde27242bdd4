"""From what was measured, or read from files, to the comparison that a report shows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType

from bot.budgets.behind import check_current_budgets
from bot.budgets.check import check_budgets
from bot.compare import environments, idle_rules, warnings
from bot.compare.judge_rows import Judge, past_values
from bot.compare.match_rows import Lineup
from bot.compare.obstacles import apply_obstacles
from bot.compare.result import (
    BenchmarkDetail,
    Column,
    Comparison,
    ReportedFailure,
    RunnerSummary,
)
from bot.compare.unmeasured import disagreements, removed_rows
from bot.config import Budget, Config, FailOn
from bot.filters import narrowed_by
from bot.kernel_results import SuiteKernels
from bot.results import BenchmarkRun, Failure, Measurement, Run, by_target
from bot.shards import is_chosen

_NO_EXTRAS: Mapping[str, Sequence[Run]] = MappingProxyType({})


@dataclass(frozen=True)
class LostJob:
    """A job that was planned and gave no usable result."""

    runner: str
    suites: Sequence[str]
    reason: str


def compare_measurements(
    measurements: Sequence[Measurement],
    config: Config,
    *,
    head_label: str = "This PR",
    base_label: str = "base",
    extras: Mapping[str, Sequence[Run]] = _NO_EXTRAS,
    lost: Sequence[LostJob] = (),
    threshold: float | None = None,
    budgets: bool = True,
    current_budgets: Sequence[Budget] | None = None,
) -> Comparison:
    """Merge the jobs of one report. `extras` has, for each further column, a run a runner.

    A bisection's probe has a `threshold` of its own, and is not held to `budgets`.
    A pull request has `current_budgets` if its base branch has changed them since it forked.
    """
    bases = [run for each in measurements for run in (each.base, *each.past[-1:]) if run]
    heads = [each.head for each in measurements]
    base_label, head_label = environments.settings_compared(measurements) or (
        base_label,
        head_label,
    )
    columns = [
        Column(base_label, "reference", *_commit_of(bases)),
        Column(head_label, "candidate", *_commit_of(heads)),
        *(Column(label, "extra", *_commit_of(runs)) for label, runs in extras.items()),
    ]
    suites = [suite for each in measurements for suite in each.suites]
    suites += [suite for job in lost for suite in job.suites]
    suites += [suite for each in measurements for suite in each.removed_suites]
    comparison = Comparison(columns, config.threshold)
    comparison.gates = {suite: config.gate_of(suite) for suite in suites}
    comparison.runners = _runners(measurements)

    judge = Judge(candidate=1)
    for measurement in measurements:
        further = [_run_on(measurement.head.runner, runs) for runs in extras.values()]
        _add_measurement(comparison, judge, measurement, further, config, threshold)
        _add_kernels(comparison, measurement, config)
        comparison.environment += environments.of_measurement(measurement)
        comparison.warnings += warnings.of_measurement(
            measurement, dict(zip(extras, further, strict=True))
        )
    comparison.rows = judge.rows() + removed_rows(measurements, config, len(columns))
    apply_obstacles(comparison.rows, measurements)
    comparison.suites = judge.suites()
    comparison.doubted |= any(each.doubts for each in measurements)
    warnings.doubt_zero_times(comparison)
    comparison.warnings += warnings.of_rows(comparison.rows)
    comparison.warnings += idle_rules.of_measurements(config, measurements) if not lost else ()
    comparison.warnings = list(dict.fromkeys(comparison.warnings))
    comparison.failures += [
        ReportedFailure(job.runner, suite, "", columns[1], Failure(None, job.reason))
        for job in lost
        for suite in job.suites
    ]
    comparison.failures += disagreements(measurements, columns[1])
    narrowed = next((each for each in measurements if each.narrowed), None)
    comparison.narrowed = narrowed is not None
    if (
        narrowed
        and not comparison.failures
        and (unmet := _unmet(narrowed, measurements, comparison))
    ):
        nothing = Failure(None, f"no row matches {unmet}")
        comparison.failures = [
            ReportedFailure("", s, "", columns[1], nothing) for s in comparison.gates
        ]

    complete = not (lost or narrowed or any(each.interrupted for each in measurements))
    if current_budgets is None:
        limits = config.budgets if budgets else []
        checked = check_budgets(limits, heads, complete=complete, config=config)
    else:
        checked = check_current_budgets(config, current_budgets, bases, heads, complete=complete)
    comparison.budgets = checked.checks
    for row in comparison.rows:
        row.budgeted = row.exact and row.key in checked.covered
    return comparison


def _unmet(asked: Measurement, measurements: Sequence[Measurement], comparison: Comparison) -> str:
    """What the user asked for and did not get. A glob for files is checked only after the build."""
    if not comparison.rows:
        return narrowed_by(asked.filter, asked.chosen)
    targets = [each.target for measurement in measurements for each in measurement.head.benchmarks]
    idle = [glob for glob in asked.chosen if not any(is_chosen(t, [glob]) for t in targets)]
    return narrowed_by(None, idle)


def has_suspects(measurement: Measurement, config: Config, base: str | None) -> bool:
    """Whether a run that was compared with a stored one has a regression to confirm."""
    # An exact row needs no confirming, unless commits between the stored run and base moved it.
    stored_is_base = measurement.past[-1].commit == base
    return any(
        row.verdict == "regressed" and not (row.exact and stored_is_base)
        for row in compare_measurements([measurement], config).rows
    )


def compare_runs(
    runs: Sequence[Run], labels: Sequence[str], config: Config, history: Sequence[Run] = ()
) -> Comparison:
    """Compare results that were not measured together. The last is the candidate."""
    first, last = runs[0], runs[-1]
    columns = [
        Column(labels[0], "reference", first.commit, first.dirty),
        *(
            Column(label, "extra", r.commit, r.dirty)
            for label, r in zip(labels[1:-1], runs[1:-1], strict=True)
        ),
        Column(labels[-1], "candidate", last.commit, last.dirty),
    ]
    comparison = Comparison(columns, config.threshold)
    tables = [by_target(run) for run in runs]
    suites = list(dict.fromkeys(each.suite for each in last.benchmarks))
    comparison.environment += environments.between(first, last, suites)
    past = past_values(
        [run for run in history if not run.machine.hardware_differences(last.machine)]
    )
    judge = Judge(candidate=len(runs) - 1)
    for target in dict.fromkeys(each for table in reversed(tables) for each in table):
        lineup = Lineup(
            last.runner,
            columns,
            [table.get(target) for table in tables],
            len(runs) - 1,
            config.row_settings(target.on(last.runner), last.machine),
            no_reference=f"{labels[0]} does not have this benchmark",
            hardware=first.machine.hardware_differences(last.machine),
            extra_rows=True,
        )
        judge.add_observed(lineup, past)
        comparison.gates[target.suite] = config.gate_for_files(target.suite)
        for column, run in zip(columns, lineup.runs, strict=True):
            comparison.failures += _failures(lineup, run, column)
    comparison.rows, comparison.suites = judge.rows(), judge.suites()
    warnings.doubt_zero_times(comparison)
    comparison.warnings += warnings.of_rows(comparison.rows)
    for label, other in zip(labels[1:], runs[1:], strict=True):
        comparison.warnings += warnings.of_machines(labels[0], first, label, other)
    return comparison


def _add_measurement(
    comparison: Comparison,
    judge: Judge,
    measurement: Measurement,
    further: Sequence[Run | None],
    config: Config,
    threshold: float | None,
) -> None:
    runner, machine = measurement.head.runner, measurement.head.machine
    stored_run = measurement.past[-1] if measurement.past else None
    measured, stored = by_target(measurement.base), by_target(stored_run)
    others = [by_target(run) for run in further]
    past = past_values(measurement.past)
    for head in measurement.head.benchmarks:
        suite = config.suites.get(head.suite)
        budgets_only = suite is not None and suite.baseline == "none"
        base = measured.get(head.target)
        reference, source = base, measurement.base
        if not (base and base.rounds) and head.target in stored and not budgets_only:
            reference, source = _filtered(stored[head.target], measurement.filter), stored_run
        benchmark = config.benchmark(head.suite, head.benchmark)
        if (
            benchmark
            and benchmark.sizes
            and reference
            and head.rows
            and _fell_silent(reference, head, interleaved=reference is base)
            and not head.fault
        ):
            silence = Failure(head.variant or None, "no results: standard output is empty")
            head = replace(head, failures=[*head.failures, silence])
        lineup = Lineup(
            runner,
            comparison.columns,
            [reference, head, *(table.get(head.target) for table in others)],
            1,
            config.row_settings(head.target.on(runner), machine, threshold),
            no_reference=_why_no_base(measurement, budgets_only=budgets_only),
            hardware=source.machine.hardware_differences(machine) if source else (),
        )
        if base and reference is base:
            limits = config.rounds_of(head.suite, head.benchmark)
            share = measurement.share_of(head.target)
            judge.add_interleaved(lineup, share, limits, whole=not measurement.narrowed)
        else:
            judge.add_observed(lineup, past)
            if reference and source:
                comparison.warnings += warnings.of_stored(measurement, source)
        comparison.failures += _failures(lineup, lineup.runs[1], comparison.columns[1])
        comparison.failures += _failures(lineup, base, comparison.columns[0])
        comparison.details.append(BenchmarkDetail(runner, head, base))


def _add_kernels(comparison: Comparison, measurement: Measurement, config: Config) -> None:
    """If kernels could not be compared, that is a failure where the suite requires them."""
    checks = {each.suite for each in measurement.kernel_checks}
    answered = {each.suite for each in measurement.kernels}
    for check in measurement.kernel_checks:
        for column, unbuilt in (1, check.head_failure), (0, check.base_failure):
            if unbuilt:
                place = measurement.head.runner, check.suite, ""
                failed = ReportedFailure(*place, comparison.columns[column], unbuilt)
                comparison.failures.append(failed)
                answered.add(check.suite)
    unanswered = (
        SuiteKernels(measurement.head.runner, suite, problem="there is no base")
        for suite in sorted(checks - answered)
    )
    comparison.kernel_checks |= checks
    comparison.profiles += measurement.profiles
    for each in (*measurement.kernels, *unanswered):
        reason = f"kernels were not compared: {each.problem}"
        if not each.problem:
            comparison.kernels.append(each)
            comparison.doubted |= each.partial and config.owes_kernels(each.suite)
        elif config.owes_kernels(each.suite):
            failure = Failure(None, reason)
            head = comparison.columns[1]
            comparison.failures.append(ReportedFailure(each.runner, each.suite, "", head, failure))
        else:
            comparison.warnings.append(f"In {each.suite}, {reason}.")


def _filtered(stored: BenchmarkRun, wanted: str | None) -> BenchmarkRun:
    if not wanted:
        return stored
    return replace(stored, rows=[row for row in stored.rows if re.search(wanted, row.name)])


def _why_no_base(measurement: Measurement, *, budgets_only: bool) -> str:
    if budgets_only:
        return "`baseline: none`"
    return "base does not have this benchmark" if measurement.base else "no base was measured"


def _failures(lineup: Lineup, run: BenchmarkRun | None, column: Column) -> list[ReportedFailure]:
    def own_gate(failure: Failure) -> Sequence[FailOn] | None:
        """The failed row's own `fail-on`. A whole launch has none, since it may hide any row."""
        if run is None or failure.name in (None, run.variant):
            return None
        return lineup.lookup(failure.name or "", failure.metric or "").fail_on

    if run is None:
        return []
    place = run.target.on(lineup.runner)
    return [ReportedFailure(*place, column, each, own_gate(each)) for each in run.failures]


def _fell_silent(reference: BenchmarkRun, head: BenchmarkRun, *, interleaved: bool) -> bool:
    """Whether head gave only `sizes` where the reference printed results.

    Some commands, such as a compiler, normally print nothing, so compare with the other side.
    """

    def printing(run: BenchmarkRun) -> set[int]:
        printed = (row for row in run.rows if row.origin == "output")
        return {n for row in printed for n, sample in enumerate(row.samples) if sample is not None}

    if interleaved:
        return any(number < head.rounds for number in printing(reference) - printing(head))
    # A stored row may not record its origin, so use that of head's row of the same name.
    sized = {(row.name, row.metric) for row in head.rows if row.origin == "sizes"}
    others = [row for row in reference.rows if (row.name, row.metric) not in sized]
    return bool(printing(replace(reference, rows=others))) and not printing(head)


def _runners(measurements: Sequence[Measurement]) -> list[RunnerSummary]:
    """Shards run side by side, so a runner takes as long as its slowest.

    One that only compares kernels may have run on another kind of machine.
    """
    by_time = sorted(measurements, key=lambda m: (bool(m.head.benchmarks), m.seconds))
    slowest = {each.head.runner: each for each in (*measurements, *by_time)}
    kept = [(each.head.runner, build) for each in measurements for build in each.kept]
    return [
        RunnerSummary(
            name,
            each.head.machine,
            each.seconds,
            each.build_seconds,
            sorted({build for runner, build in kept if runner == name}),
        )
        for name, each in slowest.items()
    ]


def _run_on(runner: str, runs: Sequence[Run]) -> Run | None:
    """An imported run may name no runner, and is then used for all of them."""
    return next((run for name in (runner, "") for run in runs if run.runner == name), None)


def _commit_of(runs: Sequence[Run]) -> tuple[str | None, bool]:
    return (runs[0].commit, runs[0].dirty) if runs else (None, False)
