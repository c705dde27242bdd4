"""One more launch of each side under rocprofv3, for the benchmarks that regressed.

They come after the job's last round, so that they take no time from a verdict and warm no cache.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bot.compare.result import ComparedRow
from bot.compare.runs import compare_measurements
from bot.job import Job
from bot.kernels.traces import Trace, compare_traces
from bot.measure.explain.kept_files import KeptFiles
from bot.measure.explain.readers import read_kernel_trace
from bot.measure.explain.report_size import fitting
from bot.measure.interrupts import DeadlineError
from bot.measure.places import files
from bot.measure.places.place import PlaceError
from bot.measure.progress import Progress
from bot.measure.rounds.variant_rounds import VariantRounds, cases_behind
from bot.measure.sides.side import Side
from bot.report.ratios import size_of_change
from bot.results import Measurement, Run, SideName
from bot.trace_results import Profile

PROFILER = "rocprofv3"
INTERRUPTED = "the run was interrupted"
#: A traced launch is ended after a minute and the time of this many rounds.
_PATIENCE = 10
_DOUBLED = math.log(2)
_SIDES: tuple[SideName, ...] = "base", "head"


class _NoTraceError(Exception):
    """The message says why."""


@dataclass(frozen=True)
class _Slowed:
    variant: VariantRounds
    rows: list[ComparedRow]

    def slowdown(self, cases: int) -> float:
        """The mean over the `cases` of a launch. One that more than doubled counts as doubled."""
        by_case = {
            row.key.name: math.expm1(min(size_of_change(row), _DOUBLED)) for row in self.rows
        }
        return sum(by_case.values()) / max(cases, len(by_case))


class Tracer:
    def __init__(
        self, job: Job, sides: Mapping[SideName, Side], kept: KeptFiles, progress: Progress
    ) -> None:
        self._job, self._sides = job, sides
        self._kept, self._progress = kept, progress
        self._regressions: list[_Slowed] = []

    def note(self, variant: VariantRounds) -> None:
        """Call when its rounds have ended."""
        benchmark = variant.spec.benchmark
        wanted = self._job.explain and benchmark.profile and len(variant.sides) > 1
        # A server's kernels run in another process, and profilers do not nest.
        if not (wanted and benchmark.run) or benchmark.server or "rocprof" in benchmark.run:
            return
        if self._profiler(variant, "head") and (rows := self._regressed(variant)):
            self._regressions.append(_Slowed(variant, rows))

    @property
    def variants(self) -> list[VariantRounds]:
        """Those that `trace_all` will launch."""
        return [each.variant for each in self._regressions]

    def trace_all(self, ended: str | None) -> list[Profile]:
        """Whatever goes wrong is a profile's `problem`. `ended` is why nothing may be launched."""
        profiles = []
        for each in self._regressions:
            profile = Profile(self._job.runner, *each.variant.spec.target, problem=ended)
            try:
                profile = profile if ended else self._trace(each, profile)
            except (_NoTraceError, OSError, PlaceError) as error:
                profile.problem = str(error)[:300]
            except DeadlineError:
                profile.problem = ended = "the deadline came first"
            except KeyboardInterrupt:
                profile.problem = ended = INTERRUPTED
            profiles.append(profile)
        return profiles

    def _regressed(self, variant: VariantRounds) -> list[ComparedRow]:
        """By the report's own rule. No trace explains the size of a file."""
        job, machine = self._job, self._sides["head"].shell.device.machine
        if any(side.samples.broken for side in variant.sides.values()):
            return []
        runs = (variant.sides[side].samples.run for side in _SIDES)
        base, head = (Run(job.runner, [run], machine=machine) for run in runs)
        measurement = Measurement(head, base, share=variant.share, filter=job.filter)
        rows = compare_measurements(
            [measurement], job.config, threshold=job.threshold, budgets=False
        ).rows
        confirmed = (row for row in rows if row.verdict == "regressed" and row.confirmed)
        sizes = {(r.name, r.metric) for r in head.benchmarks[0].rows if r.origin == "sizes"}
        return [row for row in confirmed if (row.key.name, row.key.metric) not in sizes]

    def _trace(self, regression: _Slowed, profile: Profile) -> Profile:
        variant = regression.variant
        base_log, head_log = (variant.sides[side].samples for side in _SIDES)
        # Only the cases that regressed, so that the others' noise does not hide them.
        keys = [(row.key.name, row.key.metric) for row in regression.rows]
        variant.filters.narrow(cases_behind(keys, base_log, head_log), head_log.cases.values())
        for case_filter in dict.fromkeys([variant.filters.next, None]):
            (base, _), (head, cases) = (self._launch(variant, s, case_filter) for s in _SIDES)
            if base or head:
                profile.slowdown = regression.slowdown(cases)
                break
        else:
            raise _NoTraceError(f"{PROFILER} saw no kernel")
        if not (base and head):
            raise _NoTraceError(f"{PROFILER} saw no kernel on {'head' if base else 'base'}")
        profile = compare_traces(profile, base, head)
        sizes = (len(each.name) for each in profile.kernels)
        del profile.kernels[fitting(sizes, self._job, profile.suite, len(self._regressions)) :]
        self._progress.say(f"{profile.suite}: {profile.label}: traced")
        return profile

    def _launch(
        self, variant: VariantRounds, side: SideName, case_filter: str | None
    ) -> tuple[Trace, int]:
        """The trace, and how many cases the launch printed."""
        launcher, run = variant.sides[side].launcher, variant.sides[side].samples.run
        self._progress.status(f"{run.target.title}: tracing {side}")
        place, deadline = self._sides[side].place, self._sides[side].shell.deadline
        folder = self._sides[side].folders(run.suite).root / "trace"
        # With no `-o`, each process of the launch writes a file of its own.
        options = "--kernel-trace", "--output-format", "csv", "-d", str(folder), "--"
        tool = [str(self._profiler(variant, side) or PROFILER), *options]
        seconds = 60 + _PATIENCE * run.seconds / max(run.rounds, 1)
        place.call(files.make_empty, folder)
        problem, cases = launcher.launch_under(tool, case_filter, seconds)
        found = (m for matches in place.call(files.find, folder, ["**"]) for m in matches)
        written = {file: Path(match.name) for match in found for file in match.files}
        self._kept.keep(side, place, run.target, written, within=PROFILER)
        if problem:
            raise _NoTraceError(f"{PROFILER} failed on {side}: {problem}")
        trace = place.call(read_kernel_trace, folder, deadline.seconds_left)
        if trace is None:
            raise DeadlineError
        if isinstance(trace, str):
            raise _NoTraceError(f"the trace of {side} is damaged: {trace}")
        return trace, cases

    def _profiler(self, variant: VariantRounds, side: SideName) -> Path | None:
        """ROCm's own programs are often not on PATH."""
        env = variant.sides[side].launcher.env
        folders = f"{env.get('PATH', '')}:{env.get('ROCM_PATH') or '/opt/rocm'}/bin"
        return self._sides[side].place.call(files.which, PROFILER, folders)
