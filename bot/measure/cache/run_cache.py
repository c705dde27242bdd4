"""One run's use of the store: the folders that it holds, and what it may read and write."""

from contextlib import ExitStack
from pathlib import Path

from filelock import FileLock

from bot.job import MAIN, Job, SideName
from bot.measure.cache.build_names import BuildNames, can_be_kept
from bot.measure.cache.shelf import Shelf
from bot.measure.cache.store import RESERVE_BYTES, Store, start_from
from bot.measure.workspace import Workspace
from bot.results import Machine


class RunCache:
    """Its methods raise OSError where the store cannot be used."""

    def __init__(self, store: Store, origin: str) -> None:
        self._store, self._origin = store, origin
        self._held = ExitStack()
        #: By the build's name and its source, since both sides can have the same name.
        self._claimed: dict[tuple[str, Path], Path] = {}
        self._toolchain = ""

    def shared(self, job: Job, scope: str | None = None) -> Path:
        return self._store.shared(self._origin, scope or job.scope) / job.runner

    def cached(
        self, workspace: Workspace, job: Job, machine: Machine, image: str | None
    ) -> Workspace:
        """Give each build of a suite with `cache` the place that it was, or will be, kept for."""
        names = BuildNames(job, self._origin, machine, image)
        self._toolchain = names.toolchain
        shelf = self._shelf(job.scope)
        if job.is_pull_request and job.base:
            # A new base has new objects, which a new copy of the default branch's cache brings.
            shelf.compilers = Path(f"{shelf.compilers}-{job.base.commit[:10]}")
        self._make_room(job.runner_settings.cache_size)
        copies: dict[SideName, dict[str, Path]] = {side: {} for side in job.sides}
        for side, recipe in job.sides.items():
            source = workspace.sources[side]
            for suite in job.suites:
                if suite in job.cached_suites:
                    copies[side][suite] = self._claim(names.of(recipe, suite), source, shelf)
                    if can_be_kept(recipe, suite):
                        shelf.keepable.add(copies[side][suite])
                else:  # the source has to stay clean
                    copies[side][suite] = source.with_suffix(".uncached")
                    copies[side][suite].mkdir(exist_ok=True)
        mains = None if job.scope == MAIN else self.shared(job, MAIN)
        own = {"copies": copies, "shelf": shelf, "mains_shared": mains}
        return workspace.model_copy(update=own)

    def as_main(self, workspace: Workspace, job: Job) -> Workspace:
        """The workspace in which a job of the default branch would build this job's base."""
        shelf = self._shelf(MAIN)
        shelf.keepable = workspace.shelf.keepable if workspace.shelf else set()
        own = {"shared": self.shared(job, MAIN), "mains_shared": None, "shelf": shelf}
        return workspace.model_copy(update={**own, "copies": {"base": workspace.copies["base"]}})

    def inherit(self, workspace: Workspace, seconds: float) -> None:
        """Start a scope's `$BENCHBOT_SHARED` and compiler cache as copies of main's."""
        shelf, mains = workspace.shelf, workspace.mains_shared
        if not (shelf and mains):
            return
        if mains.exists() and not workspace.shared.exists():
            with FileLock(mains / ".lock", max(seconds, 0)):  # a set-up may be running
                start_from(mains, workspace.shared)
        start_from(self._shelf(MAIN).compilers, shelf.compilers)

    def release(self) -> None:
        self._held.close()
        self._claimed.clear()

    def _make_room(self, limit: int) -> None:
        if self._store.free_bytes < RESERVE_BYTES:
            self._store.trim(limit)
        if self._store.free_bytes < RESERVE_BYTES:
            raise OSError(f"less than {RESERVE_BYTES >> 30} GiB of its disk is free")

    def _shelf(self, scope: str) -> Shelf:
        own = self._store.kept(self._origin, scope)
        (own / "builds").mkdir(parents=True, exist_ok=True)
        own.touch()
        return Shelf(
            builds=own / "builds",
            mains=None if scope == MAIN else self._store.kept(self._origin, MAIN) / "builds",
            compilers=own / f"compilers-{self._toolchain}",
        )

    def _claim(self, name: str, source: Path, shelf: Shelf) -> Path:
        if (name, source) not in self._claimed:
            claim = self._store.claim(name, lambda slot: bool(shelf.archives(slot)))
            folder = self._claimed[name, source] = self._held.enter_context(claim)
            shelf.mark_used(folder.name)
        return self._claimed[name, source]
