"""Measures a job. One benchmark's failure does not stop the others.

The work goes in waves. All suites of a wave are built, and only then are GPUs taken for its rounds.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from itertools import dropwhile, product

from bot.compare.runs import has_suspects
from bot.devices import GpuWaitError, Pool
from bot.job import Job
from bot.measure.batch import Batch, Batches
from bot.measure.dispatch import Dispatcher
from bot.measure.explain.environment import Recorder
from bot.measure.explain.kernels import KernelComparer
from bot.measure.explain.libraries import list_libraries, worth_listing
from bot.measure.explain.tracing import INTERRUPTED
from bot.measure.interrupts import DeadlineError
from bot.measure.lanes import Lanes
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
from bot.trace_results import Profile

_HEAD: Sequence[SideName] = ("head",)
_BOTH: Sequence[SideName] = ("head", "base")
#: How long to wait for a GPU to trace regressions on, once the verdicts are in.
_TRACE_WAIT_SECONDS = 120
_UNKNOWN_BUILD = (
    "base's config is bad, and may build this suite in another way than head's; "
    "mend that config in a change of its own"
)


@dataclass(frozen=True)
class Known:
    """What earlier runs and jobs have shown."""

    #: Stored runs, oldest first.
    past: list[Run]
    #: The targets that must not be narrowed. All jobs of a run add to it.
    whole_only: set[Target]
    seconds: Mapping[Target, float]
    #: The GPUs that measured each target in the run that it will be compared with.
    homes: Mapping[Target, Sequence[int]]


class Session:
    def __init__(
        self,
        job: Job,
        sides: Mapping[SideName, Side],
        pool: Pool,
        workspace: Workspace,
        reuse: Reuse,
        known: Known,
        progress: Progress,
    ) -> None:
        self._job, self._config, self._sides = job, job.config, sides
        self._reuse, self._progress = reuse, progress
        self._pool, self._lanes = pool, Lanes(sides, pool, progress)
        self._recorder = Recorder(job, sides, workspace.repo)
        self._doubts = doubts = Doubts(job, sides, workspace.repo)
        watches = doubts.watches
        self._builds = Builds(
            job,
            sides,
            workspace,
            reuse,
            progress,
            self._recorder.note_packages,
            watches.watch_setup,
        )
        self._past = [self._of_this_workload(run) for run in known.past]
        self._batches = batches = Batches(
            job, sides, self._builds, doubts, known.whole_only, pool.selector, progress
        )
        self._runs, self._found = batches.runs, batches.found
        self._dispatcher = Dispatcher(
            batches, sides, self._lanes, watches, known.seconds, known.homes, progress
        )
        #: The targets compared with the stored run, and those of them that look slower.
        self._against_stored: set[Target] = set()
        self._suspects: list[Target] = []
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
        except (PlaceError, GpuWaitError) as error:
            ended = str(error).partition("\n")[0]
            self._end_early("failure", f"not finished: {ended}")
        # Read before tracing: GPU warnings from traced launches do not concern the rounds.
        of_device = self._pool.warnings
        profiles = self._trace(ended)
        base, narrowed = self._job.base, self._job.filter or self._job.chosen
        bad_config = "Base was built as head is, since its config is bad"
        warnings = [f"{bad_config}: {base.config_error}"] if base and base.config_error else []
        warnings += [*self._reuse.warnings, *self._doubts.warnings, *self._batches.warnings]
        warnings += [*self._kernels.warnings, *self._batches.kept_files.warnings]
        warnings += self._batches.idle_artifacts
        return Measurement(
            head=self._run("head"),
            base=self._run("base") if base else None,
            past=self._past,
            share=self._job.share,
            filter=self._job.filter,
            warnings=[*warnings, *of_device],
            doubts=[*self._doubts.doubts, *self._recorder.doubts],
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
            rules=sorted(self._batches.rules),
            kernels=self._kernels.results(profiles),
            profiles=profiles,
        )

    def _of_this_workload(self, stored: Run) -> Run:
        """Drop stored benchmarks whose workload has changed, so base is measured for them."""
        job, files = self._job, (self._doubts.changed, self._doubts.setup_files)
        alike = [each for each in stored.benchmarks if workload.still_holds(job, each, *files)]
        return replace(stored, benchmarks=alike)

    def _measure_suites(self) -> None:
        """Suites that share head's build run in a row, so no other set-up runs between them."""
        heads = self._sides["head"].builds
        order = list(heads.values())
        suites = sorted(self._job.suites, key=lambda suite: order.index(heads[suite]))
        for suite in suites:
            if self._measures_base(suite):
                self._reuse.unpack_ahead(self._sides["base"].builds[suite], heads[suite])
        for suite in suites:
            if self._builds_base_first(suite) and not heads[suite].identity.setup:
                self._builds.ready("base", suite)
        self._reuse.untouched = False
        for wave in self._waves(suites, self._prepare):
            self._measure([batch for batches in wave.values() for batch in batches])
            self._confirm()
            for side, suite in product(self._sides, wave):
                if self._builds.worked(side, suite):
                    self._recorder.note_packages(side, suite)
            for suite in (each for each in wave if each not in self._job.kernel_checks):
                self._kernels.compare(suite)
            later = self._builds_of(suites[suites.index(list(wave)[-1]) + 1 :])
            self._reuse.note_launched(self._builds_of(wave) - later, self._crashed())

    def _waves(
        self, suites: Iterable[str], prepare: Callable[[str], list[Batch]]
    ) -> Iterator[dict[str, list[Batch]]]:
        wave: dict[str, list[Batch]] = {}
        for suite in suites:
            if wave and self._would_disturb(suite, wave):
                yield wave
                wave = {}
            wave[suite] = prepare(suite)
        if wave:
            yield wave

    def _would_disturb(self, suite: str, waiting: Iterable[str]) -> bool:
        """Whether preparing `suite` could overwrite the waiting suites' data or installs."""
        built, head = self._builds_of(waiting), self._sides["head"].builds[suite]
        if head.identity.setup and head not in built:
            return True
        return any(each.installed for each in built) and not self._builds_of([suite]) <= built

    def _builds_of(self, suites: Iterable[str]) -> set[Build]:
        return {side.builds[suite] for suite in suites for side in self._sides.values()}

    def _trace(self, ended: str | None) -> list[Profile]:
        tracer = self._batches.tracer
        of_launches = worth_listing(tracer.regressed)
        if ended or not (tracer.variants or of_launches):
            return tracer.trace_all(ended)
        try:
            with self._lanes.one(min(self._job.seconds_left, _TRACE_WAIT_SECONDS)) as sides:
                loaded = list_libraries(of_launches, sides, self._batches.works, self._recorder)
                for variant in tracer.variants:
                    self._batches.move(variant, sides)
                return tracer.trace_all(None, sides, loaded)
        except GpuWaitError:
            return tracer.trace_all("other jobs held the GPUs")
        except KeyboardInterrupt:
            return tracer.trace_all(INTERRUPTED)

    def _builds_base_first(self, suite: str) -> bool:
        """Head may reuse base's compiled objects but not the reverse, so base goes first."""
        first = self._job.is_pull_request and self._measures_base(suite)
        return first and self._sides["base"].builds[suite].is_kept

    def _measures_base(self, suite: str) -> bool:
        base = self._job.base
        return bool(base and base.has_suite(suite) and self._job.baseline_of(suite) == "measure")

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
        where += f", up to {self._pool.width} at once" if self._pool.width > 1 else ""
        self._progress.say(
            f"measuring {counted(len(targets), 'benchmark')}{where}: after builds and warm-up, "
            f"up to {duration(clock)} of rounds{more} "
            f"(deadline {duration(self._job.seconds_left)})"
        )

    def _owed(self) -> list[Target]:
        return [each for each in self._job.own(self._found) if each not in self._finished]

    def _prepare(self, suite: str) -> list[Batch]:
        """Build the suite, and return the batches that are left to measure."""
        if self._builds_base_first(suite):
            self._builds.ready("base", suite)
        if suite in self._job.kernel_checks:
            self._check_kernels(suite)
        wholes = dict.fromkeys(t.whole for t in self._job.targets if t.suite == suite)
        batches = [batch for whole in wholes for batch in self._open(whole)]
        if batches:
            self._kernels.expect(suite)
        return self._launching(batches)

    def _launching(self, batches: list[Batch]) -> list[Batch]:
        """Finish the batches before the first launch now. Later `sizes` may need its files."""
        later = list(dropwhile(lambda batch: not batch.launches, batches))
        for batch in batches[: len(batches) - len(later)]:
            self._batches.measure(batch, self._sides)
            self._ended(batch)
        return later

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

    def _open(self, whole: Target) -> Iterator[Batch]:
        stored = self._stored(whole)
        self._against_stored.update(stored)
        if self._job.benchmark(whole).finds_files:
            programs = [each for each in stored if each.variant]
            self._batches.find(whole, _HEAD if programs else self._sides_of(whole), programs)
        for targets in self._batches.divide([t for t in self._owed() if t.whole == whole]):
            yield self._batches.open(
                {t: _HEAD if t in stored else self._sides_of(t) for t in targets}
            )

    def _sides_of(self, target: Target) -> Sequence[SideName]:
        base, compares = self._job.base, self._job.baseline_of(target.suite) != "none"
        return _BOTH if compares and base and base.has(target) else _HEAD

    def _stored(self, whole: Target) -> list[Target]:
        """The benchmark's variants that are compared with the stored run."""
        if self._job.baseline_of(whole.suite) != "stored" or self._sides_of(whole) == _HEAD:
            return []
        runs = self._past[-1].benchmarks if self._past else []
        return [each.target for each in runs if each.target.whole == whole and each.rows]

    def _measure(self, batches: list[Batch]) -> None:
        if batches:
            self._reuse.note_launching()
        try:
            self._dispatcher.measure(batches, self._ended)
        finally:  # keep the finished variants, even if the rest were interrupted
            variants = (each for batch in batches for each in batch.variants)
            ended = (e.spec.target for e in variants if e.stopped and e.stopped not in CUT_SHORT)
            unsure = self._finished | self._against_stored
            self._finish([each for each in ended if each not in unsure])

    def _ended(self, batch: Batch) -> None:
        for target in batch.targets:
            if target in self._suspects:
                self._suspects.remove(target)
                self._demand_base(target)
            elif target in self._against_stored and self._is_suspect(target):
                self._suspects.append(target)
                continue
            self._finish([target])

    def _confirm(self) -> None:
        """Measure the suspects beside base, which is built only now."""

        def prepare(suite: str) -> list[Batch]:
            self._progress.say(f"{suite}: slower than the stored run; measuring base")
            own = [each for each in self._job.own(self._found) if each in self._suspects]
            groups = self._batches.divide([each for each in own if each.suite == suite])
            return self._launching([self._batches.open(dict.fromkeys(g, _BOTH)) for g in groups])

        for wave in self._waves(dict.fromkeys(each.suite for each in self._suspects), prepare):
            self._measure([batch for batches in wave.values() for batch in batches])

    def _demand_base(self, suspect: Target) -> None:
        """A suspect that cannot be confirmed must not pass."""
        base = self._runs["base"].get(suspect)
        if base and (fault := base.fault):
            why = f"slower than the stored run, and base could not confirm it: {fault.reason}"
            self._runs["head"][suspect].failures.append(Failure(suspect.variant or None, why))

    def _finish(self, targets: list[Target]) -> None:
        for target in targets:
            self._finished.add(target)
            if self._runs["head"][target].stopped == "deadline":  # a round it needs would not fit
                self._cut_short([target], "deadline", CUT_SHORT["deadline"])
            self._tell_outcome(target)

    def _is_suspect(self, target: Target) -> bool:
        head = Run(self._job.runner, [self._runs["head"][target]])
        head.machine = self._pool.unheld.machine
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
        """Mark unfinished targets as failed, whatever their rounds have shown so far."""
        for target in pending:
            run = self._runs["head"].setdefault(target, BenchmarkRun(*target, rounds=0))
            run.stopped = why
            run.failures.append(Failure(target.variant or None, reason))

    def _run(self, side: SideName) -> Run:
        runs, recipe = self._runs[side], self._job.sides[side]
        run = Run(
            runner=self._job.runner,
            benchmarks=[runs[each] for each in self._job.own(self._found) if each in runs],
            commit=recipe.commit,
            dirty=recipe.working_tree,
            date=datetime.now(timezone.utc),
            machine=self._pool.unheld.machine,
        )
        return self._recorder.completed(side, run)
