"""The comparison that the report of a run on the default branch shows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bot.compare.result import ComparedRow, Comparison
from bot.compare.runs import LostJob, compare_measurements
from bot.config import Config, FailOn
from bot.results import BenchmarkRun, Measurement, Run
from bot.stats.exact import judge_exact

#: The findings that only mean that a row could not be compared.
UNCOMPARED: frozenset[FailOn] = frozenset({"missing", "incomparable"})


@dataclass(frozen=True)
class Evidence:
    """What is known of one job's benchmarks."""

    fresh: Measurement
    #: The stored runs that lead up to it, oldest first.
    past: list[Run]
    #: Its suspects, measured again beside a last good commit.
    checks: list[Measurement]


def compare_with_history(
    jobs: Sequence[Evidence], lost: Sequence[LostJob], config: Config
) -> Comparison:
    parts = [part for job in jobs for part in _parts(job)]
    comparison = compare_measurements(
        parts, config, base_label="before", head_label="this commit", lost=lost
    )
    # Only a benchmark with a suspect has a base here, so kernels never fail the gate.
    comparison.gates = {
        suite: [kind for kind in gate if kind != "kernel"]
        for suite, gate in comparison.gates.items()
    }
    causes = {
        (part.head.runner, each.target): part.past[-1].machine.software_differences(
            part.head.machine
        )
        for part in parts
        for each in part.head.benchmarks
        if part.past and not part.base
    }
    for row in comparison.rows:
        changed = causes.get((row.key.runner, row.target))
        if changed and row.verdict in ("regressed", "improved"):
            row.verdict = "incomparable"
            row.reason = f"the machine changed, so no commit is blamed: {', '.join(changed)}"
    comparison.warnings += dict.fromkeys(
        note
        for job in jobs
        for check in job.checks
        for note in _machine_notes(job, check, comparison)
    )
    return comparison


def stand_ins(check: Measurement, past: Sequence[Run]) -> list[Run]:
    """Where the good commit no longer builds, its stored run still confirms an exact row.

    One from another machine does not: a new compiler moves exact rows too.
    """
    return [
        run for run in _runs_of_base(check, past) if not run.machine.differences(check.head.machine)
    ]


def _runs_of_base(check: Measurement, past: Sequence[Run]) -> list[Run]:
    return [run for run in past if check.base and run.commit == check.base.commit]


def _machine_notes(job: Evidence, check: Measurement, comparison: Comparison) -> Iterator[str]:
    """Describe a machine change by comparing the good commit's stored and fresh results."""
    stored = _runs_of_base(check, job.past)
    causes = stored[-1].machine.differences(check.head.machine) if stored else []
    if not causes or not check.base:
        return
    then, today = stored[-1].values(), check.base.values()
    worse = {
        row.key.name
        for row in comparison.rows
        if row.key in then
        and row.key in today
        and _got_worse(row, then[row.key][1], today[row.key][1])
    }
    note = f"The machine changed: {', '.join(causes)}."
    if not today:
        yield f"{note} The earlier commit gives no results on it, so no commit is blamed."
        return
    yield f"{note} Both commits were measured on it, so their difference is the code's."
    if worse:
        first, *others = sorted(worse)
        more = f" and {len(others)} more" if others else ""
        yield f"The earlier commit itself is now worse than when it was stored, in {first}{more}."


def _got_worse(row: ComparedRow, then: float, today: float) -> bool:
    return bool(
        row.better and judge_exact(then, today, row.better, row.threshold).verdict == "regressed"
    )


def _parts(job: Evidence) -> Iterator[Measurement]:
    """Pair each benchmark with its check's base, or else the last stored run that has it."""
    left = {each.target: each for each in job.fresh.head.benchmarks}
    for check in job.checks:
        done = [each for each in check.head.benchmarks if each.rounds and each.target in left]
        left = {key: each for key, each in left.items() if key not in {d.target for d in done}}
        if done:
            yield replace(
                check,
                head=replace(check.head, benchmarks=done),
                past=stand_ins(check, job.past),
                removed=[],
                removed_checks=[],
                seconds=job.fresh.seconds + check.seconds,
                build_seconds=job.fresh.build_seconds + check.build_seconds,
                kept=job.fresh.kept + check.kept,
            )
    lengths = {
        each.target: length
        for length, run in enumerate(job.past, 1)
        for each in run.benchmarks
        if each.rows
    }
    groups: dict[int, list[BenchmarkRun]] = defaultdict(list)
    for identity, each in left.items():
        groups[lengths.get(identity, 0)].append(each)
    for length in sorted(groups, reverse=True):
        head = replace(job.fresh.head, benchmarks=groups[length])
        yield replace(job.fresh, head=head, past=job.past[:length])
