"""Measuring a job: every benchmark in turn, whatever happens to the others."""

import re
import time
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path

from bot.compare.runs import has_suspects
from bot.job import Job, SideName
from bot.measure.builds import Builds, build_key
from bot.measure.doubts import Doubts
from bot.measure.folders import Folders
from bot.measure.interrupts import DeadlineError, interruptible
from bot.measure.launch import Launcher, LaunchSpec
from bot.measure.progress import Progress
from bot.measure.rounds import RoundLoop, Side
from bot.measure.samples import SampleLog
from bot.measure.shell import Command, Shell
from bot.measure.workspace import Workspace
from bot.report.text import counted, duration
from bot.results import BenchmarkRun, Failure, Measurement, Run, Stop, Target
from bot.rocm.allotment import Allotment, WatchedDevice

_CUT_SHORT: dict[Stop, str] = {
    "deadline": "not finished: the deadline came first",
    "interrupt": "not finished: the run was interrupted",
}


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
        self._doubts = Doubts(job, shell)
        self._runs: dict[SideName, dict[Target, BenchmarkRun]] = {"base": {}, "head": {}}

    def measure(self) -> Measurement:
        started = time.monotonic()
        pending = self._in_build_order()
        self._announce(pending)
        try:
            while pending:
                self._measure_target(pending[0])
                self._tell_outcome(pending.pop(0))
            self._builds.keep_jit_caches(self._spoilt())
        except DeadlineError:
            self._cut_short(pending, "deadline")
        except KeyboardInterrupt:
            self._cut_short(pending, "interrupt")
        base = self._job.base
        bad_config = "Base was built as head is, since its config is bad"
        warnings = [f"{bad_config}: {base.config_error}"] if base and base.config_error else []
        warnings += [*self._builds.warnings, *self._doubts.changed_scripts]
        return Measurement(
            head=self._run("head"),
            base=self._run("base") if base else None,
            past=self._past,
            share=self._job.share,
            filter=self._job.filter,
            warnings=[*warnings, *self._shell.device.warnings],
            doubts=list(self._doubts.same_code),
            removed=self._job.removed,
            seconds=time.monotonic() - started,
            build_seconds=self._builds.seconds,
            kept=self._builds.kept,
        )

    def _spoilt(self) -> set[Folders]:
        return {
            self._shell.workspace.side(side, target.suite)
            for side, runs in self._runs.items()
            for target, run in runs.items()
            if run.fault or run.retries
        }

    def _in_build_order(self) -> list[Target]:
        """Suites that share a build come together, since the next build may overwrite it."""
        keys = {name: build_key(self._job, name) for name in self._config.suites}
        order = list(keys.values())
        return sorted(self._job.targets, key=lambda target: order.index(keys[target.suite]))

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

    def _measure_target(self, target: Target) -> None:
        baseline, base = self._job.baseline_of(target.suite), self._job.base
        if baseline == "none" or not (base and base.has(target)):
            self._run_rounds(target, ["head"])
        elif baseline == "stored" and self._is_stored(target):
            self._run_rounds(target, ["head"])
            if self._is_suspect(target):
                self._confirm(target)
        else:
            self._run_rounds(target, ["head", "base"])
        if self._runs["head"][target].stopped == "deadline":  # a round that it needs would not fit
            self._cut_short([target], "deadline")

    def _confirm(self, target: Target) -> None:
        """Measure a suspect beside base. A suspect that cannot be confirmed must not pass."""
        self._progress.say(f"{target.suite}: slower than the stored run; measuring base")
        self._run_rounds(target, ["head", "base"])
        base = self._runs["base"].get(target)
        if base and (fault := base.fault):
            reason = f"slower than the stored run, and base could not confirm it: {fault.reason}"
            self._runs["head"][target].failures.append(Failure(target.variant or None, reason))

    def _is_stored(self, target: Target) -> bool:
        stored = self._past[-1].benchmarks if self._past else []
        return any(each.target == target and each.rows for each in stored)

    def _is_suspect(self, target: Target) -> bool:
        head = Run(self._job.runner, [self._runs["head"][target]])
        head.machine = self._shell.device.machine
        base = self._job.sides["base"].commit
        return has_suspects(Measurement(head, past=self._past), self._config, base)

    def _run_rounds(self, target: Target, names: list[SideName]) -> None:
        spec = self._spec(target)
        failures: dict[SideName, Failure | None] = {}
        for name in names:
            failures[name] = self._builds.ready(name, target.suite)
            if failures["head"]:
                break  # base has nothing to be compared with, so its build is spared
            if names[1:] and self._config.suites[target.suite].build:
                self._doubts.note_build(name)
        sides, envs = [], {}
        for name, failure in failures.items():
            samples = self._open_samples(name, target, spec)
            if failure:
                samples.give_up(failure, [])
            levels = spec.benchmark.env
            envs[name] = self._builds.environment(
                name, target.suite, levels, matrix=spec.variant.env
            )
            log = self._shell.log(".".join(filter(None, target)), name)
            checkout = self._shell.workspace.side(name, target.suite).checkout
            command = Command(spec.benchmark.run or "", checkout, envs[name], log)
            sides.append(Side(Launcher(self._shell, command, spec), samples))
        if len(sides) > 1 and not any(failures.values()):
            self._doubts.examine(target, envs)
        limits = self._job.rounds_of(target)
        RoundLoop(spec, sides, limits, self._job.share, self._shell, self._progress).measure()

    def _spec(self, target: Target) -> LaunchSpec:
        benchmark = self._config.suites[target.suite].benchmarks[target.benchmark]
        variant = benchmark.variant(target.variant)
        settings = self._job.row_settings(target, self._shell.device.machine)
        wanted = re.compile(self._job.filter) if self._job.filter else None
        return LaunchSpec(target.benchmark, benchmark, variant, settings, wanted)

    def _open_samples(self, side: SideName, target: Target, spec: LaunchSpec) -> SampleLog:
        # Recorded as written: an expanded value could hold a secret of the machine.
        levels = (*self._builds.levels(target.suite), spec.benchmark.env, spec.variant.env)
        env = {k: v for level in levels for k, v in level.items()} | self._job.sides[side].overrides
        run = BenchmarkRun(*target, command=spec.benchmark.run or "", env=env, rounds=0)
        self._runs[side][target] = run
        return SampleLog(run)

    def _tell_outcome(self, target: Target) -> None:
        run = self._runs["head"][target]
        if run.stopped == "failure" and run.failures:
            outcome = run.failures[0].reason
        else:
            rows, rounds = counted(len(run.rows), "row"), counted(run.rounds, "round")
            outcome = f"{rows}, {rounds}, {duration(run.seconds)}"
        self._progress.say(f"{target.suite}: {self._spec(target).label}: {outcome}")

    def _cut_short(self, pending: list[Target], why: Stop) -> None:
        """Work that was owed and not shown is a failure, whatever its rounds showed until then."""
        for target in pending:
            run = self._runs["head"].setdefault(target, BenchmarkRun(*target, rounds=0))
            run.stopped = why
            run.failures.append(Failure(target.variant or None, _CUT_SHORT[why]))

    def _run(self, side: SideName) -> Run:
        runs, recipe = self._runs[side], self._job.sides[side]
        return Run(
            runner=self._job.runner,
            benchmarks=[runs[target] for target in self._job.targets if target in runs],
            commit=recipe.commit,
            dirty=recipe.working_tree,
            date=datetime.now(timezone.utc),
            machine=self._shell.device.machine,
        )
