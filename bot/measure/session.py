"""Measuring a job: every benchmark in turn, whatever happens to the others."""

import re
import time
from datetime import datetime, timezone
from pathlib import Path

from bot.measure.builds import Builds, build_key
from bot.measure.device import Device
from bot.measure.doubts import Doubts
from bot.measure.interrupts import DeadlineError, interruptible
from bot.measure.job import Job, Target
from bot.measure.launch import Launcher, Subject
from bot.measure.ledger import Ledger
from bot.measure.progress import Progress
from bot.measure.rounds import Side, Trial
from bot.measure.shell import Shell
from bot.measure.workspace import SideName, Workspace
from bot.report.text import counted, duration
from bot.results import BenchmarkRun, Failure, Measurement, Run, Stop
from bot.verdict.compare import has_suspects

_CUT_SHORT: dict[Stop, str] = {
    "deadline": "not measured: the deadline came first",
    "interrupt": "not finished: the run was interrupted",
}


def measure(
    job: Job, workspace: Workspace, device: Device, past: list[Run], logs: Path, progress: Progress
) -> Measurement:
    """An interrupt or the deadline ends it early; what was measured until then is returned."""
    with interruptible():
        return _Session(job, Shell(job, workspace, device, logs), past, progress).measure()


class _Session:
    def __init__(self, job: Job, shell: Shell, past: list[Run], progress: Progress) -> None:
        self._job = job
        self._request = job.request
        self._config = job.request.config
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
        except DeadlineError:
            self._cut_short(pending, "deadline")
        except KeyboardInterrupt:
            self._cut_short(pending, "interrupt")
        request, device = self._request, self._shell.device
        return Measurement(
            head=self._run("head", request.head, dirty=request.working_tree),
            base=self._run("base", request.base, dirty=request.base_working_tree)
            if request.base
            else None,
            past=self._past,
            share=self._job.share,
            filter=request.filter,
            warnings=[*self._builds.warnings, *self._doubts.changed_scripts, *device.warnings],
            doubts=list(self._doubts.same_code),
            seconds=time.monotonic() - started,
        )

    def _in_build_order(self) -> list[Target]:
        """Suites that share a build come together, since the next build may overwrite it."""
        keys = {name: build_key(suite) for name, suite in self._config.suites.items()}
        order = list(keys.values())
        return sorted(self._job.targets, key=lambda target: order.index(keys[target.suite]))

    def _announce(self, targets: list[Target]) -> None:
        where = f" as {self._job.name}" if len(self._config.runners) > 1 else ""
        clock = sum(self._config.rounds_of(each.suite, each.benchmark).time for each in targets)
        self._progress.say(
            f"measuring {counted(len(targets), 'benchmark')}{where}: after builds and warm-up, "
            f"up to {duration(clock)} of rounds (deadline {duration(self._config.deadline)})"
        )

    def _measure_target(self, target: Target) -> None:
        baseline = self._config.suites[target.suite].baseline
        has_base = self._request.base and self._builds.base_has(target.suite, target.benchmark)
        if baseline == "none" or not has_base:
            self._trial(target, ["head"])
        elif baseline == "stored" and self._is_stored(target):
            self._trial(target, ["head"])
            if self._is_suspect(target):
                self._progress.say(f"{target.suite}: slower than the stored run; measuring base")
                self._trial(target, ["head", "base"])
        else:
            self._trial(target, ["head", "base"])

    def _is_stored(self, target: Target) -> bool:
        stored = self._past[-1].benchmarks if self._past else []
        return any(each.identity == target and each.rows for each in stored)

    def _is_suspect(self, target: Target) -> bool:
        head = Run(self._job.runner, [self._runs["head"][target]])
        head.machine = self._shell.device.machine
        return has_suspects(Measurement(head, past=self._past), self._config, self._request.base)

    def _trial(self, target: Target, names: list[SideName]) -> None:
        subject = self._subject(target)
        failures: dict[SideName, Failure | None] = {}
        for name in names:
            failures[name] = self._builds.ready(name, target.suite)
            if failures["head"]:
                break  # base has nothing to be compared with, so its build is spared
            if names[1:] and self._config.suites[target.suite].build:
                self._doubts.note_build(name)
        sides, envs = [], {}
        for name, failure in failures.items():
            ledger = self._open_ledger(name, target, subject)
            if failure:
                ledger.give_up(failure, [])
            levels = subject.benchmark.env
            envs[name] = self._builds.environment(
                name, target.suite, levels, matrix=subject.variant.env
            )
            log = ".".join(filter(None, target))
            command = self._shell.command(subject.benchmark.run or "", name, envs[name], log)
            sides.append(Side(Launcher(self._shell, command, subject), ledger))
        if len(sides) > 1 and not any(failures.values()):
            self._doubts.examine(target, envs)
        limits = self._config.rounds_of(target.suite, target.benchmark)
        Trial(subject, sides, limits, self._job.share, self._shell, self._progress).measure()

    def _subject(self, target: Target) -> Subject:
        benchmark = self._config.suites[target.suite].benchmarks[target.benchmark]
        variant = benchmark.variant(target.variant)
        settings = self._config.row_settings(
            self._job.runner, target.suite, target.benchmark, self._shell.device.machine
        )
        wanted = re.compile(self._request.filter) if self._request.filter else None
        return Subject(target.benchmark, benchmark, variant, settings, wanted)

    def _open_ledger(self, side: SideName, target: Target, subject: Subject) -> Ledger:
        # Recorded as written: an expanded value could hold a secret of the machine.
        levels = (*self._builds.levels(target.suite), subject.benchmark.env, subject.variant.env)
        env = {k: v for level in (*levels, self._builds.overrides(side)) for k, v in level.items()}
        run = BenchmarkRun(*target, command=subject.benchmark.run or "", env=env, rounds=0)
        self._runs[side][target] = run
        return Ledger(run)

    def _tell_outcome(self, target: Target) -> None:
        run = self._runs["head"][target]
        if run.stopped == "failure" and run.failures:
            outcome = run.failures[0].reason
        else:
            rows, rounds = counted(len(run.rows), "row"), counted(run.rounds, "round")
            outcome = f"{rows}, {rounds}, {duration(run.seconds)}"
        self._progress.say(f"{target.suite}: {self._subject(target).label}: {outcome}")

    def _cut_short(self, pending: list[Target], why: Stop) -> None:
        """A benchmark that nothing is known of must not pass, so it is a failure."""
        for target in pending:
            run = self._runs["head"].setdefault(target, BenchmarkRun(*target, rounds=0))
            run.stopped = why
            if why == "interrupt" or not run.rounds:
                run.failures.append(Failure(target.variant or None, _CUT_SHORT[why]))

    def _run(self, side: SideName, commit: str, *, dirty: bool) -> Run:
        runs = self._runs[side]
        return Run(
            runner=self._job.runner,
            benchmarks=[runs[target] for target in self._job.targets if target in runs],
            commit=commit,
            dirty=dirty,
            date=datetime.now(timezone.utc),
            machine=self._shell.device.machine,
        )
