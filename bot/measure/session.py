"""Measuring a job: every benchmark in turn, whatever happens to the others."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timezone
from itertools import groupby
from pathlib import Path

from bot.compare.runs import has_suspects
from bot.job import Job, SideName
from bot.measure.batch import Batches
from bot.measure.builds import Builds, build_key
from bot.measure.explain.kernels import KernelComparer
from bot.measure.explain.tracing import INTERRUPTED
from bot.measure.folders import Folders
from bot.measure.interrupts import DeadlineError, interruptible
from bot.measure.progress import Progress
from bot.measure.shell import Shell
from bot.measure.workspace import Workspace
from bot.report.text import counted, duration
from bot.results import CUT_SHORT, BenchmarkRun, Failure, Measurement, Run, Stop, Target
from bot.rocm.allotment import Allotment, WatchedDevice

_HEAD: Sequence[SideName] = ("head",)
_BOTH: Sequence[SideName] = ("head", "base")


def measure(
    job: Job,
    workspace: Workspace,
    allotment: Allotment,
    past: list[Run],
    logs: Path,
    progress: Progress,
) -> Measurement:
    """An interrupt or the deadline ends it early; what was measured until then is returned."""
    with interruptible():
        return _Session(
            job, Shell(job, workspace, WatchedDevice(allotment), logs), past, progress
        ).measure()


def build_base(
    job: Job, workspace: Workspace, allotment: Allotment, logs: Path, progress: Progress
) -> Measurement:
    """Set up and build base as its own config says. Nothing is measured, and head is not run."""
    shell = Shell(job, workspace, WatchedDevice(allotment), logs)
    builds = Builds(job, shell, progress, setup_side="base")
    with interruptible(), suppress(DeadlineError):
        for suite in job.suites:
            builds.ready("base", suite)
    workspace.end_strays()
    nothing = Run(job.runner, [])
    return Measurement(nothing, warnings=builds.warnings, build_seconds=builds.seconds)


class _Session:
    def __init__(self, job: Job, shell: Shell, past: list[Run], progress: Progress) -> None:
        self._job = job
        self._config = job.config
        self._shell = shell
        self._past = past
        self._progress = progress
        self._builds = Builds(job, shell, progress)
        self._batches = Batches(job, shell, self._builds, progress)
        self._runs, self._variants = self._batches.runs, self._batches.variants
        self._kernels = KernelComparer(job, shell, self._builds, progress)
        self._finished: set[Target] = set()

    def measure(self) -> Measurement:
        started = time.monotonic()
        if benchmarks := [each for each in self._job.targets if each.benchmark]:
            self._announce(benchmarks)
        ended = None
        try:
            for suite, wholes in groupby(self._in_build_order(), lambda each: each.suite):
                self._measure_suite(suite, wholes)
            self._builds.keep_jit_caches(self._spoilt())
        except DeadlineError:
            self._cut_short(self._owed(), "deadline")
        except KeyboardInterrupt:
            self._cut_short(self._owed(), "interrupt")
            ended = INTERRUPTED
        # What a traced launch does to the GPU casts no doubt on the rounds.
        of_device = self._shell.device.warnings
        profiles = self._batches.tracer.trace_all(ended)
        base = self._job.base
        bad_config = "Base was built as head is, since its config is bad"
        warnings = [f"{bad_config}: {base.config_error}"] if base and base.config_error else []
        warnings += [*self._builds.warnings, *self._batches.doubts.changed_scripts]
        warnings += [*self._kernels.warnings, *self._batches.kept_files.warnings]
        return Measurement(
            head=self._run("head"),
            base=self._run("base") if base else None,
            past=self._past,
            share=self._job.share,
            filter=self._job.filter,
            warnings=[*warnings, *of_device],
            doubts=list(self._batches.doubts.same_code),
            removed=self._job.removed,
            seconds=time.monotonic() - started,
            build_seconds=self._builds.seconds,
            kept=self._builds.kept,
            chosen=list(self._job.chosen),
            found=self._variants.found,
            kernels=self._kernels.results(profiles),
            profiles=profiles,
        )

    def _spoilt(self) -> set[Folders]:
        return {
            self._shell.workspace.side(side, target.suite)
            for side, runs in self._runs.items()
            for target, run in runs.items()
            if run.fault or run.retries
        }

    def _in_build_order(self) -> list[Target]:
        """The benchmarks. Suites that share a build are together, before it is overwritten."""
        keys = {name: build_key(self._job, name) for name in self._config.suites}
        order = list(keys.values())
        benchmarks = dict.fromkeys(each.whole for each in self._job.targets)
        return sorted(benchmarks, key=lambda target: order.index(keys[target.suite]))

    def _announce(self, targets: list[Target]) -> None:
        where = f" as {self._job.name}" if len(self._config.runners) > 1 else ""
        limits = [self._job.rounds_of(each) for each in targets]
        clock, overtime = sum(each.time for each in limits), sum(e.overtime_seconds for e in limits)
        more = f", and {duration(overtime)} more for suspects" if overtime else ""
        self._progress.say(
            f"measuring {counted(len(targets), 'benchmark')}{where}: after builds and warm-up, "
            f"up to {duration(clock)} of rounds{more} "
            f"(deadline {duration(self._shell.seconds_left)})"
        )

    def _owed(self) -> list[Target]:
        return [each for each in self._job.own(self._variants.found) if each not in self._finished]

    def _measure_suite(self, suite: str, wholes: Iterable[Target]) -> None:
        if not self._config.suites[suite].benchmarks:
            self._check_kernels(Target(suite, ""))
            return
        for whole in wholes:
            self._measure_benchmark(whole)
        self._kernels.compare(suite)

    def _check_kernels(self, target: Target) -> None:
        """The suite has no benchmarks. Its one run a side tells whether that side was built."""
        for side in self._sides_of(target):
            run = self._runs[side][target] = BenchmarkRun(*target, rounds=0)
            if failure := self._builds.ready(side, target.suite):
                run.failures, run.stopped = [failure], "failure"
                break
        self._kernels.compare(target.suite)
        self._finished.add(target)

    def _measure_benchmark(self, whole: Target) -> None:
        stored = self._stored(whole)
        if self._job.benchmark(whole).finds_files:
            programs = [each for each in stored if each.variant]
            sides = _HEAD if programs else self._sides_of(whole)
            if not self._batches.prepare(whole, sides)["head"]:
                self._variants.note_found(whole, programs)
        for batch in self._variants.batches([each for each in self._owed() if each.whole == whole]):
            self._measure_batch(batch, [each for each in stored if each in batch])

    def _sides_of(self, target: Target) -> Sequence[SideName]:
        base, compares = self._job.base, self._job.baseline_of(target.suite) != "none"
        return _BOTH if compares and base and base.has(target) else _HEAD

    def _stored(self, whole: Target) -> list[Target]:
        """The benchmark's variants that are held against the stored run."""
        if self._job.baseline_of(whole.suite) != "stored" or self._sides_of(whole) == _HEAD:
            return []
        runs = self._past[-1].benchmarks if self._past else []
        return [each.target for each in runs if each.target.whole == whole and each.rows]

    def _measure_batch(self, targets: list[Target], stored: list[Target]) -> None:
        batch = self._batches.open(
            {t: _HEAD if t in stored else self._sides_of(t) for t in targets}
        )
        try:
            self._batches.measure(batch)
        finally:  # what is decided stands, whatever cuts the others short
            ended = (e.spec.target for e in batch if e.stopped and e.stopped not in CUT_SHORT)
            self._finish([each for each in ended if each not in stored])
        if suspects := list(filter(self._is_suspect, stored)):
            self._finish([each for each in stored if each not in suspects])
            self._confirm(suspects)
        self._finish([each for each in targets if each not in self._finished])

    def _confirm(self, targets: list[Target]) -> None:
        """Measure suspects beside base. A suspect that cannot be confirmed must not pass."""
        self._progress.say(f"{targets[0].suite}: slower than the stored run; measuring base")
        self._batches.measure(self._batches.open(dict.fromkeys(targets, _BOTH)))
        for target in targets:
            base = self._runs["base"].get(target)
            if base and (fault := base.fault):
                why = f"slower than the stored run, and base could not confirm it: {fault.reason}"
                self._runs["head"][target].failures.append(Failure(target.variant or None, why))

    def _finish(self, targets: list[Target]) -> None:
        for target in targets:
            self._finished.add(target)
            if self._runs["head"][target].stopped == "deadline":  # a round it needs would not fit
                self._cut_short([target], "deadline")
            self._tell_outcome(target)

    def _is_suspect(self, target: Target) -> bool:
        head = Run(self._job.runner, [self._runs["head"][target]])
        head.machine = self._shell.device.machine
        base = self._job.sides["base"].commit
        return has_suspects(Measurement(head, past=self._past), self._config, base)

    def _tell_outcome(self, target: Target) -> None:
        run = self._runs["head"][target]
        if run.stopped == "failure" and run.failures:
            outcome = run.failures[0].reason
        else:
            rows, rounds = counted(len(run.rows), "row"), counted(run.rounds, "round")
            outcome = f"{rows}, {rounds}, {duration(run.seconds)}"
        self._progress.say(f"{target.suite}: {target.title}: {outcome}")

    def _cut_short(self, pending: list[Target], why: Stop) -> None:
        """Work that was owed and not shown is a failure, whatever its rounds showed until then."""
        for target in pending:
            run = self._runs["head"].setdefault(target, BenchmarkRun(*target, rounds=0))
            run.stopped = why
            run.failures.append(Failure(target.variant or None, CUT_SHORT[why]))

    def _run(self, side: SideName) -> Run:
        runs, recipe = self._runs[side], self._job.sides[side]
        return Run(
            runner=self._job.runner,
            benchmarks=[runs[each] for each in self._job.own(self._variants.found) if each in runs],
            commit=recipe.commit,
            dirty=recipe.working_tree,
            date=datetime.now(timezone.utc),
            machine=self._shell.device.machine,
        )
