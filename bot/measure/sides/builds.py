"""Gets a side ready: runs head's set-up, then builds unless a build can be reused."""

import shlex
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress

from filelock import FileLock, Timeout

from bot.job import Job
from bot.measure.cache.compilers import build_prefix
from bot.measure.interrupts import DeadlineError
from bot.measure.places.shell import Command
from bot.measure.progress import Progress
from bot.measure.sides.borrowing import watch_bases_build
from bot.measure.sides.folders import Folders, install_pytest_plugin
from bot.measure.sides.reuse import Reuse
from bot.measure.sides.side import Side
from bot.measure.sides.users_copies import watch_build
from bot.measure.sides.workspace import Build, Workspace
from bot.measure.trees import file_time
from bot.results import Failure, SideName
from bot.text import duration

#: Git's errors when a build needs history that the checkout lacks.
_NO_HISTORY = ("cannot describe anything", "No tags can describe")


class Builds:
    """Runs each set-up and build when it is first needed, and only once."""

    def __init__(
        self,
        job: Job,
        sides: Mapping[SideName, Side],
        workspace: Workspace,
        reuse: Reuse,
        progress: Progress,
        on_ready: Callable[[SideName, str], None],
        watch_setup: Callable[[str], AbstractContextManager[None]],
    ) -> None:
        #: Time spent on set-ups, builds and unpacking kept builds.
        self.seconds = 0.0
        self._sides, self._workspace, self._reuse = sides, workspace, reuse
        self._checkout, self._progress = job.config.checkout, progress
        self._rebuild, self._on_ready = job.cache != "use", on_ready
        self._watch_setup = watch_setup
        #: By head's build, in whose checkout the set-up ran.
        self._setups: dict[Build, Failure | None] = {}
        #: The builds that this job has made, or has found to be still valid.
        self._current: set[Build] = set()
        self._made_last: dict[SideName, Build] = {}
        self._worked: set[tuple[SideName, str]] = set()

    def ready(self, name: SideName, suite: str) -> Failure | None:
        """Prepare one side of a suite, or say why that failed."""
        side, started = self._sides[name], time.monotonic()
        build = side.builds[suite]
        try:
            failure = self._set_up(suite) or self._provide(side, suite)
        finally:
            if build.identity.command or build.identity.python or build.identity.setup:
                self.seconds += time.monotonic() - started
        if not failure:
            self._worked.add((name, suite))
            self._on_ready(name, suite)
        return failure

    def worked(self, side: SideName, suite: str) -> bool:
        return (side, suite) in self._worked

    def _set_up(self, suite: str) -> Failure | None:
        head = self._sides["head"]
        build = head.heads[suite]
        if (setup := build.identity.setup) and build not in self._setups:
            if not build.done:
                self._workspace.fill(build, self._checkout)
            # A HOME of its own, so that head inherits no warm cache.
            head.furnish(home := Folders(self._workspace.setup_home))
            env = head.setup_env(suite, home)
            command = Command(setup.command, build.folders.checkout, env, f"{suite}.setup")
            started = file_time()
            try:
                with FileLock(f"{head.shared}.lock", max(head.shell.deadline.seconds_left, 0)):
                    with self._watch_setup(suite):
                        self._setups[build] = self._step(head, "setup", suite, command)
                    self._reuse.note_setup(head, suite, started)
            except Timeout:
                raise DeadlineError from None
        return self._setups.get(build)

    def _provide(self, side: Side, suite: str) -> Failure | None:
        build = side.builds[suite]
        if build.installed and self._made_last.get(side.name) is not build:
            self._current.discard(build)
        if build not in self._current:
            if not self._reuse.find(side, suite):
                self._make(side, suite)
            if not build.failure:
                with suppress(OSError):  # without the plugin, pytest only runs more
                    side.place.call(install_pytest_plugin, build.folders)
                self._reuse.note_ready(side, suite)
            self._current.add(build)
        return build.failure

    def _make(self, side: Side, suite: str) -> None:
        build = side.builds[suite]
        if build.done and build in self._setups:
            # The new checkout would lack what the set-up wrote into this one.
            build.done = False
            del self._setups[build]
            if failure := self._set_up(suite):
                build.failure = failure
                return
        build.done = False
        self._workspace.fill(build, self._checkout)
        side.furnish(build.folders)
        build.clean, started = False, file_time()
        with watch_build(side, suite, started), watch_bases_build(side, self._sides["head"], suite):
            build.failure = self._build(side, suite)
        build.done, self._made_last[side.name] = True, build
        if not build.failure:
            self._reuse.note_built(side, suite, started)

    def _build(self, side: Side, suite: str) -> Failure | None:
        build, own = side.builds[suite], side.place
        folders, env, whose = build.folders, side.build_env(suite), f"{suite} ({side.name})"
        if build.identity.python:
            script = own.package / "measure/sides/make_venv.py"
            make = shlex.join(["python3", str(script), str(folders.venv)])
            command = Command(make, folders.checkout, env, f"{suite}.build")
            if failure := self._step(side, "virtual environment", whose, command):
                return failure
        if not build.identity.command:
            return None
        wrapper = build_prefix(
            folders.root,
            self._reuse.compiler_cache(side, suite),
            rebuild=self._rebuild,
            python=str(own.python),
            package=own.package,
        )
        command = Command(build.identity.command, folders.checkout, env, f"{suite}.build")
        return self._step(side, "build", whose, command, wrapper)

    def _step(
        self, side: Side, what: str, whose: str, command: Command, wrapper: Sequence[str] = ()
    ) -> Failure | None:
        self._progress.status(f"{whose}: {what}")
        done = side.shell.prepare(command, wrapper)
        outcome = f"failed: {done.problem}" if done.problem else f"took {duration(done.seconds)}"
        if not self._checkout.history and any(words in done.log for words in _NO_HISTORY):
            outcome += "; `git describe` needs `checkout: {history: true}`"
        self._progress.say(f"{whose}: {what} {outcome}")
        return Failure(None, f"{what} {outcome}", output=done.tail) if done.problem else None
