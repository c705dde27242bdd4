"""Measuring a job: every benchmark in turn, whatever happens to the others."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timezone
from itertools import groupby

from bot.compare.runs import has_suspects
from bot.job import Job
from bot.measure.batch import Batches
from bot.measure.explain.kernels import KernelComparer
from bot.measure.explain.tracing import INTERRUPTED
from bot.measure.interrupts import DeadlineError
from bot.measure.places.place import PlaceError
from bot.measure.progress import Progress
from bot.measure.sides import workload
from bot.measure.sides.builds import Builds
from bot.measure.sides.doubts import Doubts
from bot.measure.sides.reuse import Reuse
from bot.measure.sides.side import Side
from bot.measure.sides.workspace import Build, Workspace
from bot.results import (
    CUT_SHORT,
    BenchmarkRun,
    Failure,
    KernelCheck,
    Measurement,
    Obstacle,
    Run,
    SideName,
    Stop,
    Target,
)
from bot.text import counted, duration

_HEAD: Sequence[SideName] = ("head",)
_BOTH: Sequence[SideName] = ("head", "base")
_UNKNOWN_BUILD = (
    "base's config is bad, and may build this suite in another way than head's; "
    "mend that config in a change of its own"
)


class Session:
    def __init__(
        self,
        job: Job,
        sides: Mapping[SideName, Side],
        workspace: Workspace,
        reuse: Reuse,
        past: list[Run],
        whole_only: set[Target],
        progress: Progress,
    ) -> None:
        self._job, self._config, self._sides = job, job.config, sides
        self._reuse, self._progress = reuse, progress
        self._device = sides["head"].shell.device
        self._builds = Builds(job, sides, workspace, reuse, progress)
        self._doubts = Doubts(job, sides, workspace.repo)
        self._past = [self._of_this_workload(run) for run in past]
        self._batches = Batches(job, sides, self._builds, self._doubts, whole_only, progress)
        self._runs, self._found = self._batches.runs, self._batches.found
        self._kernels = KernelComparer(job, sides, self._builds, progress)
        self._finished: set[Target] = set()
        self._checks: dict[str, KernelCheck] = {}

    def measure(self) -> Measurement:
        """An interrupt or the deadline ends it early; what was measured until then is returned."""
        started, ended = time.monotonic(), None
        if self._job.targets:
            self._announce(self._job.targets)
        try:
            self._measure_suites()
        except DeadlineError:
            self._end_early("deadline", CUT_SHORT["deadline"])
        except KeyboardInterrupt:
            self._end_early("interrupt", CUT_SHORT["interrupt"])
            ended = INTERRUPTED
        except PlaceError as error:
            ended = str(error).partition("\n")[0]
            self._end_early("failure", f"not finished: {ended}")
        # What a traced launch does to the GPU casts no doubt on the rounds.
        of_device = self._device.warnings
        profiles = self._batches.tracer.trace_all(ended)
        base, narrowed = self._job.base, self._job.filter or self._job.chosen
        bad_config = "Base was built as head is, since its config is bad"
        warnings = [f"{bad_config}: {base.config_error}"] if base and base.config_error else []
        warnings += [*self._reuse.warnings, *self._doubts.warnings, *self._batches.warnings]
        warnings += [*self._kernels.warnings, *self._batches.kept_files.warnings]
        return Measurement(
            head=self._run("head"),
            base=self._run("base") if base else None,
            past=self._past,
            share=self._job.share,
            filter=self._job.filter,
            warnings=[*warnings, *of_device],
            doubts=list(self._doubts.doubts),
            obstacles=self._obstacles(),
            added=[
                t for t, run in self._runs["base"].items() if run.failures and self._job.is_new(t)
            ],
            removed=self._job.removed + ([] if narrowed else self._batches.unlisted),
            removed_checks=self._job.removed_checks,
            kernel_checks=[self._checks[suite] for suite in self._job.kernel_checks],
            seconds=time.monotonic() - started,
            build_seconds=self._builds.seconds,
            kept=self._reuse.kept,
            chosen=list(self._job.chosen),
            found=self._found,
            kernels=self._kernels.results(profiles),
            profiles=profiles,
        )

    def _of_this_workload(self, stored: Run) -> Run:
        """Where a stored run did other work, base is measured."""
        job, changed = self._job, self._doubts.changed
        alike = [each for each in stored.benchmarks if workload.still_holds(job, each, changed)]
        return replace(stored, benchmarks=alike)

    def _measure_suites(self) -> None:
        """Those that share head's build go together, so that no other's set-up comes between."""
        heads = self._sides["head"].builds
        order = list(heads.values())
        suites = sorted(self._job.suites, key=lambda suite: order.index(heads[suite]))
        for suite in suites:
            if self._builds_base_first(suite) and not heads[suite].identity.setup:
                self._builds.ready("base", suite)
        self._reuse.untouched = False
        for _, group in groupby(suites, heads.get):
            for suite in (sharing := list(group)):
                self._measure_suite(suite)
            used = {side.builds[suite] for side in self._sides.values() for suite in sharing}
            self._reuse.note_launched(used, self._crashed())

    def _builds_base_first(self, suite: str) -> bool:
        """So that a pull request's head can take base's objects. Base may not take head's."""
        job, base = self._job, self._sides.get("base")
        kept = job.is_pull_request and base and base.builds[suite].is_kept
        return bool(
            kept and job.baseline_of(suite) == "measure" and job.sides["base"].has_suite(suite)
        )

    def _obstacles(self) -> list[Obstacle]:
        unknown = self._job.base.unknown_builds if self._job.base else ()
        reasons = {
            target: _UNKNOWN_BUILD for target in self._runs["base"] if target.suite in unknown
        }
        return [Obstacle(*each) for each in (reasons | self._doubts.obstacles).items()]

    def _crashed(self) -> set[Build]:
        return {
            side.builds[target.suite]
            for name, side in self._sides.items()
            for target, run in self._runs[name].items()
            if run.fault or run.retries
        }

    def _announce(self, targets: list[Target]) -> None:
        where = f" as {self._job.name}" if len(self._config.runners) > 1 else ""
        limits = [self._job.rounds_of(each) for each in targets]
        clock, overtime = sum(each.time for each in limits), sum(e.overtime_seconds for e in limits)
        more = f", and {duration(overtime)} more for suspects" if overtime else ""
        self._progress.say(
            f"measuring {counted(len(targets), 'benchmark')}{where}: after builds and warm-up, "
            f"up to {duration(clock)} of rounds{more} "
            f"(deadline {duration(self._job.seconds_left)})"
        )

    def _owed(self) -> list[Target]:
        return [each for each in self._job.own(self._found) if each not in self._finished]

    def _measure_suite(self, suite: str) -> None:
        if self._builds_base_first(suite):
            self._builds.ready("base", suite)
        if suite in self._job.kernel_checks:
            self._check_kernels(suite)
            return
        for whole in dict.fromkeys(t.whole for t in self._job.targets if t.suite == suite):
            self._measure_benchmark(whole)
        self._kernels.compare(suite)

    def _check_kernels(self, suite: str) -> None:
        job, check = self._job, KernelCheck(suite, self._builds.ready("head", suite))
        base = job.base if job.baseline_of(suite) != "none" else None
        if base and base.declares(suite) and not check.head_failure:
            unsure = Failure(None, _UNKNOWN_BUILD) if suite in base.unknown_builds else None
            check.base_failure = self._builds.ready("base", suite) or unsure
        self._kernels.compare(suite)
        self._checks[suite] = check

    def _end_early(self, why: Stop, reason: str) -> None:
        self._cut_short(self._owed(), why, reason)
        for suite in self._job.kernel_checks:
            cut = KernelCheck(suite, Failure(None, reason), interrupted=why == "interrupt")
            self._checks.setdefault(suite, cut)

    def _measure_benchmark(self, whole: Target) -> None:
        stored = self._stored(whole)
        if self._job.benchmark(whole).finds_files:
            programs = [each for each in stored if each.variant]
            self._batches.find(whole, _HEAD if programs else self._sides_of(whole), programs)
        for batch in self._batches.divide([each for each in self._owed() if each.whole == whole]):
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
                self._cut_short([target], "deadline", CUT_SHORT["deadline"])
            self._tell_outcome(target)

    def _is_suspect(self, target: Target) -> bool:
        head = Run(self._job.runner, [self._runs["head"][target]])
        head.machine = self._device.machine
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

    def _cut_short(self, pending: list[Target], why: Stop, reason: str) -> None:
        """Work that was owed and not shown is a failure, whatever its rounds showed until then."""
        for target in pending:
            run = self._runs["head"].setdefault(target, BenchmarkRun(*target, rounds=0))
            run.stopped = why
            run.failures.append(Failure(target.variant or None, reason))

    def _run(self, side: SideName) -> Run:
        runs, recipe = self._runs[side], self._job.sides[side]
        return Run(
            runner=self._job.runner,
            benchmarks=[runs[each] for each in self._job.own(self._found) if each in runs],
            commit=recipe.commit,
            dirty=recipe.working_tree,
            date=datetime.now(timezone.utc),
            machine=self._device.machine,
        )
