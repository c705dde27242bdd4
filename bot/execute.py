"""A job in, a measurement out: check out, start each side's place, build, and measure."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from bot import devices
from bot.config.touched import idle_paths
from bot.errors import InputError
from bot.git import Repo
from bot.history.baselines import run_before, stored_baseline
from bot.job import MAIN, Job
from bot.measure.cache.job_store import JobStore
from bot.measure.cache.store import LEFT, Store
from bot.measure.cache.timings import keep_timings, read_timings, timings_of
from bot.measure.homes import homes_in
from bot.measure.interrupts import interruptible
from bot.measure.open_sides import JobFolders, open_sides
from bot.measure.output import Output
from bot.measure.places.container import volumes
from bot.measure.places.engine import Engine
from bot.measure.places.image import Image, ensure_image, remove_old_images
from bot.measure.progress import Progress
from bot.measure.scratch import Scratch
from bot.measure.session import Known, Session
from bot.measure.sides.checkout import origin_of
from bot.measure.sides.reuse import Reuse
from bot.measure.sides.users_checkout import UsersCheckout
from bot.measure.sides.workspace import BuildPlan, Workspace
from bot.results import BenchmarkRun, Failure, Machine, Measurement, Run, SideName, Target

#: It lacks the sides that are measured in place.
Images = dict[SideName, Image]
_DISK_FULL = "No space left on device"


@contextmanager
def open_executor(
    repo: Repo, progress: Progress, *, many_jobs: bool = False
) -> Iterator["Executor"]:
    """With `many_jobs`, a build's inputs are noted, so that a later job can use it again."""
    with interruptible():
        executor = Executor(repo, progress, many_jobs=many_jobs)
        try:
            yield executor
        finally:
            executor.close()


class Executor:
    """Carries out the jobs of one run. They share their builds."""

    def __init__(self, repo: Repo, progress: Progress, *, many_jobs: bool) -> None:
        self.repo, self.progress = repo, progress
        self._many_jobs = many_jobs
        self._store, self._origin = Store.of_user(), origin_of(repo)
        self._scratch = Scratch()
        self._workspace = Workspace(repo, self._scratch.root)
        self._host = devices.Host.from_env(os.environ)
        self._builds: BuildPlan = {}
        #: By name. A tag is resolved once, though it may move during the run.
        self._resolved: dict[str, Image] = {}
        self._cache_size: int | None = None
        self._whole_only: set[Target] = set()
        self._left = False

    def execute(self, job: Job, folder: Path) -> Measurement:
        """Logs and kept files go under `folder`."""
        runner, output = job.runner_of("head"), Output(folder.resolve())
        demand = devices.demand_of(job.runner, runner, self._host)
        images, warnings = self._ready(job, "head", demand, output), list[str]()
        if job.base:
            try:
                images |= self._ready(job, "base", demand, output)
            except InputError as error:
                if job.base.image:
                    raise
                # Otherwise a change that replaces a deleted image could not even be accepted.
                return self._head_alone(job, folder, str(error).partition("\n")[0])
        if images:
            remove_old_images(next(iter(images.values())).engine, self._store.images)
        measurement = self._with_cache(job, demand, images, output, warnings)
        measurement = measurement or self._measure(job, demand, images, None, output, warnings)
        machine = measurement.head.machine
        measurement.warnings += [*warnings, *devices.unknown_gpus(job.config, [machine])]
        if any(suite.all_paths for suite in job.config.suites.values()):
            files = self.repo.listed(None if job.head.working_tree else job.head.commit)
            measurement.warnings += idle_paths(job.config, files)
        if demand.shortage and not runner.launcher and self._host.has_gpus:
            measurement.doubts.append(
                f"Runner {job.runner} measured without a GPU, since {demand.shortage}."
            )
        measurement.doubts += _unchecked_budgets(job, machine)
        return measurement

    def leave_checkouts(self) -> list[tuple[str, Path]]:
        """Keep the last job's checkouts from being removed. Returns each with its side."""
        builds = {(side, build) for side, own in self._builds.items() for build in own.values()}
        left = [(side, build) for side, build in builds if build.folders.checkout.exists()]
        for _, build in left:
            (build.folders.root / LEFT).touch()
        self._left = not all(build.cached for _, build in left)
        return sorted((side, build.folders.checkout) for side, build in left)

    def close(self) -> None:
        self._workspace.release()
        self._scratch.close(leave=self._left)
        with suppress(OSError):
            self._store.drop_expired()
            if self._cache_size is not None:
                self._store.trim(self._cache_size)

    def _head_alone(self, job: Job, folder: Path, reason: str) -> Measurement:
        """A base that has no place to run counts as one that does not build."""
        base, failure = job.sides["base"], Failure(None, reason)
        measurement = self.execute(replace(job, base=None), folder)
        failed = [
            BenchmarkRun(*each.target, failures=[failure], rounds=0, stopped="failure")
            for each in measurement.head.benchmarks
            if base.has(each.target) and job.baseline_of(each.suite) != "none"
        ]
        measurement.base = Run(job.runner, failed, base.commit)
        for check in measurement.kernel_checks:
            check.base_failure = failure
        return replace(measurement, removed=job.removed, removed_checks=job.removed_checks)

    def _ready(self, job: Job, side: SideName, demand: devices.Demand, output: Output) -> Images:
        """Get the side's image, or check that it can use the GPUs without one."""
        runner = job.runner_of(side)
        if not (name := runner.image):
            if problem := demand.problem_in_place(self._host):
                raise InputError(f"{side} has no `image`, and {problem}")
            return {}
        volumes(runner)  # a missing folder should not cost a build
        if name not in self._resolved:
            engine, log = Engine.find(runner.engine), output.file("logs/image.log")
            is_given = any(name == each.image for each in job.sides.values())
            is_new = side == "head" and job.base and name != job.runner_of("base").image
            refresh = bool(is_given or is_new)
            self._resolved[name] = ensure_image(
                engine, name, log, self._store.images, self.progress.say, refresh=refresh
            )
        return {side: self._resolved[name]}

    def _with_cache(
        self,
        job: Job,
        demand: devices.Demand,
        images: Images,
        output: Output,
        warnings: list[str],
    ) -> Measurement | None:
        """None if no suite has `cache` or the store fails. The caller then runs without it."""
        if not job.cached_suites:
            return None
        self._cache_size = job.runner_settings.cache_size
        try:
            self._store.make_room(self._cache_size)
            apart = self._scratch.root if job.is_pull_request else None
            if job.scheduled_run:
                self._store.note_scheduled_run(self._origin, job.scheduled_run)
            job_store = JobStore(self._store, self._origin, job.scope, apart)
            measurement = self._measure(job, demand, images, job_store, output, warnings)
            if _filled_the_disk(measurement):
                raise OSError(_DISK_FULL)
        except OSError as error:
            warnings.append(
                f"Builds were not kept, since {self._store.root} cannot be used: {error}"
            )
            self._workspace.release()
            with suppress(OSError):
                self._store.trim(self._cache_size)
            return None
        return measurement

    def _measure(
        self,
        job: Job,
        demand: devices.Demand,
        images: Images,
        job_store: JobStore | None,
        output: Output,
        warnings: list[str],
    ) -> Measurement:
        host, progress = self._host, self.progress
        expected = host.machine(demand.pool[:1])
        tags = {side: image.tag for side, image in images.items()}
        built_for = {side: (tags.get(side), expected.arch, expected.cpu) for side in job.sides}
        self._builds = self._workspace.plan(job, built_for, job_store)
        mains = self._store.shared(self._origin, MAIN) / job.runner
        folders = JobFolders(
            builds=self._builds,
            heads=self._workspace.heads,
            users=UsersCheckout(job, self.repo),
            setup_home=self._workspace.setup_home,
            shared=self._shared(job, warnings, inherit=bool(job_store)),
            mains_shared=mains if job_store and mains.exists() else None,
            job_store=job_store,
        )
        reuse = Reuse(job, job_store, self._workspace, progress, many_jobs=self._many_jobs)
        engine = next((image.engine for image in images.values()), None)
        with (
            closing(devices.Pool(demand, job.runner_settings, host, engine, progress.say)) as pool,
            interruptible(),
            open_sides(job, folders, images, pool, output, progress) as sides,
        ):
            past = stored_baseline(job, self.repo, pool.unheld.machine, warnings.append)
            timings = self._store.timings(self._origin, job.runner)
            seconds = (timings_of(past[-1]) if past else {}) | read_timings(timings)
            last = past[-1] if past else None
            if not last and len(demand.pool) > demand.count:
                last = run_before(job, self.repo, pool.unheld.machine)
            homes = homes_in(last, pool.width) if last else {}
            known = Known(past, self._whole_only, seconds, homes)
            measured = Session(job, sides, pool, self._workspace, reuse, known, progress).measure()
        if not job.filter:
            keep_timings(timings, measured.head)
        return measured

    def _shared(self, job: Job, warnings: list[str], *, inherit: bool) -> Path:
        folder = self._store.shared(self._origin, job.scope) / job.runner
        try:
            if inherit:
                self._store.inherit_shared(self._origin, job.scope, job.runner, job.seconds_left)
        except OSError as error:
            warnings.append(f"The default branch's `$BENCHBOT_SHARED` could not be copied: {error}")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            folder.parent.touch()
        except OSError as error:
            warnings.append(f"`$BENCHBOT_SHARED` lasts only for this run: {error}")
            (folder := self._scratch.root / "shared").mkdir(exist_ok=True)
        return folder


def _filled_the_disk(measurement: Measurement) -> bool:
    runs = (each for run in (measurement.head, measurement.base) if run for each in run.benchmarks)
    unbuilt = [each.fault for each in runs if not each.rounds]
    unbuilt += (f for c in measurement.kernel_checks for f in (c.head_failure, c.base_failure))
    return any(fault and _DISK_FULL in fault.output for fault in unbuilt)


def _unchecked_budgets(job: Job, machine: Machine) -> list[str]:
    """A GPU that has dropped off the bus, or hides behind a launcher, must not pass in silence."""
    if machine.gpu or job.runner_settings.gpus == 0:
        return []
    places = {target.on(job.runner) for target in job.targets}
    chips = {b.gpu for b in job.config.budgets if b.gpu and any(map(b.selects_place, places))}
    if not chips:
        return []
    return [
        f"No GPU was found on runner {job.runner}, so the budgets for "
        f"{', '.join(sorted(chips))} were not checked."
    ]
