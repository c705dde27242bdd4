"""Using a build again, in a later job or a later run, as long as its inputs are the same."""

from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from threading import Event

from bot.job import Job
from bot.measure.cache import inputs
from bot.measure.cache.inputs import Inputs, Shared, Source
from bot.measure.cache.job_store import JobStore, Kept
from bot.measure.cache.sources import (
    MOST_IF_CONFIGURED,
    MOST_OTHERWISE,
    editable_packages,
    install_prefixes,
    named_in,
    named_in_build_files,
    system_sources,
    toolchains,
)
from bot.measure.cache.store import Store
from bot.measure.places.container import mount_points
from bot.measure.progress import Progress
from bot.measure.sides import workload
from bot.measure.sides.environment import steering
from bot.measure.sides.side import Side
from bot.measure.sides.words import read_paths
from bot.measure.sides.workspace import Build, Workspace
from bot.measure.trees import file_time, mentions, stamps, top_up
from bot.results import KeptBuild


@dataclass
class _InUse:
    side: Side
    suite: str
    #: What its HOME held before any launch.
    home: object
    #: When its launches began. Earlier writes came from builds, not from launches.
    since: int | None = None


def _steering(side: Side) -> dict[str, str]:
    """As a build gets them, but with one name for its checkout, wherever that is."""
    return side.users.redirected(steering(side.inherited), Path("$BENCHBOT_CHECKOUT"), None)


class Reuse:
    def __init__(
        self,
        job: Job,
        job_store: JobStore | None,
        workspace: Workspace,
        progress: Progress,
        *,
        many_jobs: bool,
    ) -> None:
        self.kept: list[KeptBuild] = []
        self.warnings: list[str] = []
        #: No pull request code has run yet, so base's build is safe to keep for main.
        self.untouched = job.is_pull_request and job.base_is_main
        self._job, self._job_store, self._workspace = job, job_store, workspace
        self._progress, self._many_jobs = progress, many_jobs
        self._set_up: set[bytes] = set()
        self._in_use: dict[Build, _InUse] = {}
        #: What was unpacked ahead, and has not been checked yet.
        self._unpacked: dict[Build, Kept] = {}

    def unpack_ahead(self, base: Build, head: Build) -> None:
        """Unpack base's kept build while a new head is checked out. `find` still checks it."""
        if base.done or base.clean or head.done or head.clean or base in self._unpacked:
            return
        if not (found := self._stored(base)) or self._stored(head):
            return
        self._progress.status("checking out head, and unpacking base's kept build")
        stop = Event()
        with ThreadPoolExecutor(1) as thread:
            whole = thread.submit(found[0].restore, base.folders.root, base.folders.home, stop)
            try:
                self._workspace.fill(head, self._job.config.checkout)
                if whole.result():
                    self._unpacked[base] = found[0]
            finally:
                stop.set()

    def find(self, side: Side, suite: str) -> bool:
        """Whether the side's folder holds its build now, with no need to make it."""
        build = side.builds[suite]
        if build.installed:  # another build may have replaced that, or it was in another container
            return False
        if build.done and not (build.inputs and self._change(side, suite, build.inputs)):
            return True
        whose, why, unpacked = f"{suite} ({side.name})", None, self._unpacked.pop(build, None)
        for kept in self._stored(build):
            if not (why := self._change(side, suite, kept.inputs)):
                self._progress.status(f"{whose}: unpacking the kept build")
                build.clean = build.done = False
                if kept == unpacked or kept.restore(build.folders.root, build.folders.home):
                    build.done, build.failure, build.inputs = True, None, kept.inputs
                    build.replaced = None
                    build.left = kept.inputs.left
                    self.kept.append(KeptBuild(side.name, suite))
                    self._progress.say(f"{whose}: using the kept build")
                    return True
                why, build.done, unpacked = "it is damaged", True, None
        if why:
            self._progress.say(f"{whose}: the kept build is not used, since {why}")
        return False

    def compiler_cache(self, side: Side, suite: str) -> Path | None:
        """The folder for the build's objects, with those that it may take from other scopes."""
        if not (self._job_store and side.builds[suite].cached):
            return None
        own, *lenders = self._job_store.compilers(side.name)
        with self._trying("A compiler cache could not be copied"):
            for lender in lenders:
                side.place.call(top_up, lender, own)
        return own

    def note_setup(self, head: Side, suite: str, started: int) -> None:
        """What a set-up writes is an input of the builds, in head's checkout too."""
        build = head.heads[suite]
        if self._job_store or self._many_jobs:
            self._set_up.update(head.place.call(inputs.changed_since, head.shared, started))
        if build.is_kept and not build.done:
            written = head.place.call(inputs.changed_since, build.folders.checkout, started)
            written |= head.place.call(inputs.links_and_folders, build.folders.checkout, started)
            build.set_up = ascii(sorted(written.items())) if written else ""

    def note_built(self, side: Side, suite: str, started: int) -> None:
        """`started` is when the build began, in nanoseconds since the epoch."""
        build = side.builds[suite]
        named = self._named(side, suite) if build.identity.command else []
        if build.identity.command:
            build.installed, build.left = self._written(side, suite, named, started)
        if not (build.is_kept or self._many_jobs):
            return
        sources, variables = self._sources(side, suite, named), self._variables(side, suite)
        recorded = side.place.call(inputs.record, sources, variables, self._shared(side), started)
        build.inputs = replace(recorded, left=build.left)
        if not (self._job_store and build.is_kept):
            return
        self._progress.status(f"{suite} ({side.name}): keeping the build")
        with self._trying("A build could not be kept"):
            if build.inputs.unsteady:
                raise OSError(f"{build.inputs.unsteady} changed while it was made")
            if build.installed:
                path = min(build.installed).decode(errors="replace")
                raise OSError(f"it wrote {path}, outside its own folder")
            if build.replaced:  # the next run must see that too
                raise OSError(f"it read your own copy of {build.replaced.name!a}")
            # This `$BENCHBOT_SHARED` is the pull request's, so main's build must not lead there.
            for_main = self.untouched and side.recipe.own_config and not any(side.shared.iterdir())
            for_main = for_main and not mentions(build.folders.root, side.shared)
            self._job_store.keep(build.folders.root, build.inputs, for_main=for_main)

    def note_ready(self, side: Side, suite: str) -> None:
        if (build := side.builds[suite]).inputs:
            home = stamps(build.folders.home) if build.is_kept else None
            self._in_use[build] = _InUse(side, suite, home)

    def note_launching(self) -> None:
        for use in self._in_use.values():
            use.since = use.since or file_time()

    def note_launched(self, builds: Collection[Build], crashed: Collection[Build]) -> None:
        """Call after their last launch, and before another suite's set-up changes their inputs.

        A launch that was killed may have left half a kernel, or a lock, in a `crashed` one's HOME.
        """
        for build in (each for each in builds if each in self._in_use):
            use, folders = self._in_use.pop(build), build.folders
            assert build.inputs
            before, shared = build.inputs, self._shared(use.side)
            if use.since:
                place = use.side.place
                build.inputs = place.call(inputs.without_written, before, shared, use.since)
            if not (self._job_store and build.is_kept):
                continue
            with self._trying("A build could not be kept"):
                if build.inputs != before:
                    self._job_store.amend(folders.root.name, build.inputs)
                if build not in crashed and stamps(folders.home) != use.home:
                    self._job_store.keep_home(folders.root, folders.home, before, self._workload)

    def _stored(self, build: Build) -> list[Kept]:
        if not (self._job_store and build.is_kept) or self._job.cache == "rebuild":
            return []
        return self._job_store.find(build.folders.root.name, self._workload)

    def _change(self, side: Side, suite: str, then: Inputs) -> str | None:
        """Which input has changed since the build was made, if any."""
        if side.builds[suite].is_kept and then.variables != self._variables(side, suite):
            return inputs.changed_variable(then.variables, self._variables(side, suite))
        changed = side.place.call(inputs.first_change, then, self._shared(side))
        return changed and f"{changed} has changed"

    def _variables(self, side: Side, suite: str) -> dict[str, str]:
        arch = side.shell.device.machine.arch or ""
        variables = {f"the variable {k}": v for k, v in _steering(side).items()}
        own = {"the GPU's target": arch, "what `setup` writes": side.builds[suite].set_up}
        if self._job_store and self._job_store.last_scheduled_run:
            own["the last scheduled run"] = self._job_store.last_scheduled_run
        return inputs.digests(variables | own)

    def _shared(self, side: Side) -> Shared:
        return Shared(side.shared, self._set_up)

    @cached_property
    def _workload(self) -> str:
        return workload.digest(self._job, self._workspace.repo)

    @property
    def _own_folders(self) -> list[Path]:
        return [Store.of_user().root, self._workspace.root]

    def _named(self, side: Side, suite: str) -> list[Source]:
        """What the build's command, the config's variables and the checkout's build files name."""
        env, levels = side.build_env(suite), (*side.levels(suite), side.recipe.overrides)
        names, own = {name for level in levels for name in level} - {"PATH"}, self._own_folders
        texts = [side.builds[suite].identity.command or "", *(env[name] for name in names)]
        settings = [*texts, *(value for name, value in _steering(side).items() if name != "PATH")]
        checkout, path = side.folders(suite).checkout, env.get("PATH", "").split(":")
        return [
            *side.place.call(named_in, texts, own, MOST_IF_CONFIGURED),
            *side.place.call(named_in_build_files, checkout, own, settings, path),
        ]

    def _written(
        self, side: Side, suite: str, named: list[Source], started: int
    ) -> tuple[dict[bytes, str], dict[bytes, str]]:
        """The programs, and the data, that the build has left outside its own folder."""
        place, env = side.place, side.build_env(suite)
        # As the build got them: those that name a cache lead into its own folder.
        values = [env[name] for name in steering(side.inherited) if name != "PATH"]
        inherited = place.call(named_in, values, self._own_folders, MOST_OTHERWISE)
        places = [Source(None, "all"), *install_prefixes(env), *named, *inherited]
        launched = self._launched(side, side.builds[suite])
        written, data = place.call(inputs.written_outside, places, launched, side.shared, started)
        if not place.is_here:  # the next container has the image's files again
            system = place.call(system_sources, env, self._own_folders, with_system=True)
            written |= place.call(inputs.system_written, system, side.shared, started)
        return written, data

    def _launched(self, side: Side, build: Build) -> inputs.Launched:
        """The paths that the benchmarks of a build's suites name."""
        paths = inputs.Launched(set(), set())
        for suite in (name for name, each in side.builds.items() if each is build):
            for each in self._job.config.suites[suite].benchmarks.values():
                command = f"{each.run or ''} {each.server.start if each.server else ''}"
                env = side.launch_env(suite, each.env, matrix={})
                paths.arguments.update(read_paths(command, env))
                paths.variables.update(map(Path, env.values()))
        return paths

    def _sources(self, side: Side, suite: str, named: list[Source]) -> list[Source]:
        """Within one run only the set-up can change an input."""
        build, has_setup = side.builds[suite], any(s.setup for s in self._job.head.suites.values())
        sources = [Source(None, "all")] if has_setup else []
        if not build.is_kept:
            return sources
        env, own = side.build_env(suite), self._own_folders
        inherited = [value for name, value in _steering(side).items() if name != "PATH"]
        if not side.place.is_here:
            inherited += map(str, mount_points(self._job.runner_of(side.name)))
        system = side.place.call(system_sources, env, own, with_system=side.place.is_here)
        named = [*named, *side.place.call(named_in, inherited, own, MOST_OTHERWISE)]
        return [
            *sources,
            *system,
            # A side has its own copy of the project, so the user's is no input.
            *side.place.call(editable_packages, system, [*own, self._workspace.repo.path]),
            *named,
            *side.place.call(toolchains, named, own),
        ]

    @contextmanager
    def _trying(self, lead: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.warnings.append(f"{lead}: {error.strerror or error}")
