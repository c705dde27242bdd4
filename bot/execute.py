"""A job in, a measurement out: check out, take the GPU, find kept builds, and measure."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from bot.git import Repo
from bot.history.baselines import stored_baseline
from bot.job import Job
from bot.measure import container
from bot.measure.cache.run_cache import RunCache
from bot.measure.cache.store import LEFT, Store
from bot.measure.checkout import origin_of
from bot.measure.container_engine import Engine
from bot.measure.container_image import ensure_image, remove_old_images
from bot.measure.explain import kept_files
from bot.measure.folders import remove
from bot.measure.interrupts import interruptible
from bot.measure.orders import Image, Order, carry_out
from bot.measure.progress import Progress
from bot.measure.scratch import Scratch
from bot.measure.workspace import Workspace
from bot.results import Machine, Measurement
from bot.rocm.allotment import allot
from bot.rocm.chips import unknown_gpus
from bot.rocm.demand import demand_of
from bot.rocm.host import Host

Warn = Callable[[str], None]
_DISK_FULL = "No space left on device"


@contextmanager
def open_executor(
    repo: Repo, progress: Progress, *, many_jobs: bool = False
) -> Iterator["Executor"]:
    """With `many_jobs`, a build is saved before another suite's can overwrite it."""
    with interruptible():
        executor = Executor(repo, progress, many_jobs=many_jobs)
        try:
            yield executor
        finally:
            executor.close()


class Executor:
    """Carries out the jobs of one run. They share checkouts, so no recipe is built twice."""

    def __init__(self, repo: Repo, progress: Progress, *, many_jobs: bool) -> None:
        self.repo, self.progress = repo, progress
        self._many_jobs = many_jobs
        self._store = Store.of_user()
        self._cache = RunCache(self._store, origin_of(repo))
        self._scratch = Scratch(repo)
        self._last: Order | None = None
        self._left = False

    def execute(self, job: Job, output: Path) -> Measurement:
        """Logs and kept files go under `output`. What needs no GPU is done before one is taken."""
        runner, host = job.runner_settings, Host.from_env(os.environ)
        demand = demand_of(job.runner, runner, host)
        logs = (output / "logs").resolve()
        logs.mkdir(parents=True, exist_ok=True)
        image = self._image(job, logs)
        workspace = Workspace(
            root=self._scratch.root,
            shared=self._cache.shared(job),
            original=self.repo.path,
            sources=self._scratch.sources(job),
            used_again=self._many_jobs,
        )
        warnings: list[str] = []
        with allot(demand, runner, host, max(job.seconds_left, 1.0), self.progress.say) as gpus:
            past = stored_baseline(job, self.repo, gpus.machine, warnings.append)
            order = Order(job=job, workspace=workspace, allotment=gpus, past=past, logs=logs)
            measurement = self._with_cache(order, image, warnings.append)
            measurement = measurement or self._carry_out(order, image, warnings.append)
        kept_files.hand_over([(workspace.root / kept_files.FOLDER, output / kept_files.FOLDER)])
        machine = measurement.head.machine
        measurement.warnings += [*warnings, *unknown_gpus(job.config, [machine])]
        if demand.shortage and not runner.launcher and host.has_gpus:
            measurement.doubts.append(
                f"Runner {job.runner} measured without a GPU, since {demand.shortage}."
            )
        measurement.doubts += _unchecked_budgets(job, gpus.machine)
        return measurement

    def leave_checkouts(self) -> list[tuple[str, Path]]:
        """Keep the last job's checkouts from being removed. Returns each with its side."""
        assert self._last
        job, workspace = self._last.job, self._last.workspace
        for folder in workspace.temporary[1:]:
            (folder / LEFT).touch()
        found = ((side, workspace.side(side, s).checkout) for side in job.sides for s in job.suites)
        checkouts = sorted({(side, path) for side, path in found if path.exists()})
        self._left = any(path.is_relative_to(workspace.root) for _, path in checkouts)
        return list(checkouts)

    def close(self) -> None:
        self._cache.release()
        if not self._left:
            remove(self._scratch.root)
        with suppress(OSError):
            self._store.drop_expired()
            if self._last and self._last.job.cached_suites:
                self._store.trim(self._last.job.runner_settings.cache_size)

    def _image(self, job: Job, logs: Path) -> Image | None:
        runner = job.runner_settings
        if not runner.image:
            return None
        container.volumes(runner)  # a missing folder should not cost a build
        engine = Engine.find(runner.engine)
        tag = ensure_image(engine, runner.image, logs / "image.log", self.progress.say)
        if job.cached_suites:
            with suppress(OSError):
                remove_old_images(engine, tag, self._store.root / "images")
        return Image(engine, tag)

    def _with_cache(self, order: Order, image: Image | None, warn: Warn) -> Measurement | None:
        """None where no suite has `cache`, or the store fails: that must not cost the run."""
        job, machine = order.job, order.allotment.machine
        if not job.cached_suites:
            return None
        try:
            workspace = self._cache.cached(
                order.workspace, job, machine, image.tag if image else None
            )
            order = order.model_copy(update={"workspace": workspace})
            before = self._build_base_for_main(order, image, warn)
            try:
                self._cache.inherit(workspace, job.seconds_left)
            except OSError as error:
                warn(f"What the default branch has cached could not be copied: {error}")
            measurement = self._carry_out(order, image, warn)
            if _filled_the_disk(measurement):
                raise OSError(_DISK_FULL)
        except OSError as error:
            warn(f"Builds were not kept, since {self._store.root} cannot be used: {error}")
            self._cache.release()
            with suppress(OSError):
                self._store.trim(job.runner_settings.cache_size)
            return None
        measurement.seconds += before
        measurement.build_seconds += before
        return measurement

    def _build_base_for_main(self, order: Order, image: Image | None, warn: Warn) -> float:
        """Build a pull request's base before any of its code runs, so that all may use the build.

        Returns the seconds that it took.
        """
        job, workspace, shelf = order.job, order.workspace, order.workspace.shelf
        if not (shelf and job.base and job.base_is_main and job.base.own_config):
            return 0
        folders = {suite: workspace.side("base", suite).root for suite in job.suites}
        targets = [
            target
            for target in job.targets
            if job.base.has(target) and job.baseline_of(target.suite) == "measure"
            if folders[target.suite] in shelf.keepable
            if job.cache == "rebuild" or not shelf.archives(folders[target.suite].name)
        ]
        if not targets:
            return 0
        as_main = {"workspace": self._cache.as_main(workspace, job), "task": "build base"}
        first = order.model_copy(update={**as_main, "job": replace(job, targets=targets)})
        built = self._carry_out(first, image, warn)
        for warning in built.warnings:
            warn(warning)
        return built.build_seconds

    def _carry_out(self, order: Order, image: Image | None, warn: Warn) -> Measurement:
        workspace, self._last = order.workspace, order
        try:
            workspace.shared.mkdir(parents=True, exist_ok=True)
            workspace.shared.parent.touch()
        except OSError as error:
            warn(f"`$BENCHBOT_SHARED` lasts only for this run: {error}")
            workspace.shared = workspace.root / "shared"
        for folder in workspace.writable:
            folder.mkdir(parents=True, exist_ok=True)
        try:
            return carry_out(order, image, self.progress)
        finally:
            workspace.end_strays()


def _filled_the_disk(measurement: Measurement) -> bool:
    runs = (each for run in (measurement.head, measurement.base) if run for each in run.benchmarks)
    unbuilt = (each.fault for each in runs if not each.rounds)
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
