"""Getting a side ready: the shared set-up, and a build that is made only where none can be used."""

import hashlib
import os
import shlex
import site
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from pathlib import Path

from filelock import FileLock, Timeout

from bot.job import Job, SideName
from bot.measure.build_state import BuildState, bring_back, set_aside
from bot.measure.cache.compilers import compiler_cache
from bot.measure.cache.shelf import Shelf
from bot.measure.environment import activated, layered, overridden, variables_behind
from bot.measure.folders import Folders, copy_contents, empty, stamps
from bot.measure.interrupts import DeadlineError
from bot.measure.narrow_pytest import install_plugin
from bot.measure.progress import Progress
from bot.measure.shell import Command, Shell
from bot.report.text import duration
from bot.results import Failure, KeptBuild

_MAKE_VENV = Path(__file__).with_name("make_venv.py")
#: What git says where a build asks for the history that a checkout lacks.
_NO_HISTORY = ("cannot describe anything", "No tags can describe")

#: A command, with the suite's variables that it depends on.
StepKey = tuple[str | None, frozenset[tuple[str, str]]]
BuildKey = tuple[StepKey | bool, ...]


def build_key(job: Job, suite: str) -> BuildKey:
    """Suites share a build if each side's command, and the variables it names, are the same."""
    builds = (recipe.builds[suite] for recipe in job.sides.values())
    settings = job.config.suites[suite]
    return *(_step_key(each.command, each.env) for each in builds), settings.python, settings.cache


def _step_key(command: str | None, env: dict[str, str]) -> StepKey:
    named = variables_behind(command or "", env)
    return command, frozenset(each for each in env.items() if each[0] in named)


class Builds:
    """Runs each set-up and build when it is first needed, and only once."""

    def __init__(
        self, job: Job, shell: Shell, progress: Progress, setup_side: SideName = "head"
    ) -> None:
        #: What set-ups, builds and kept builds have taken.
        self.seconds = 0.0
        self.kept: list[KeptBuild] = []
        self.warnings: list[str] = []
        self._job, self._config = job, job.config
        self._shell, self._workspace = shell, shell.workspace
        self._progress = progress
        self._setup_side = setup_side
        self._setups: dict[StepKey, Failure | None] = {}
        #: For each folder whose build may be kept, what its HOME held before any launch.
        self._homes: dict[Folders, object] = {}
        self._worked: set[tuple[SideName, str]] = set()
        #: The ids of the builds that this job will launch again, with their folders.
        self._held: set[tuple[Folders, str]] = set()

    def ready(self, side: SideName, suite: str) -> Failure | None:
        """Prepare one side of a suite, or say why that failed."""
        started, folders = time.monotonic(), self._workspace.side(side, suite)
        try:
            failure = self._set_up(suite) or self._provide(side, suite, folders)
        finally:
            if self._steps(side, suite) or self._config.suites[suite].setup:
                self.seconds += time.monotonic() - started
        # There it is found by a command that sets a PYTHONPATH of its own, too.
        for packages in self._venv(side, suite).glob("lib/python*/site-packages"):
            install_plugin(packages)
        if not failure and self._shelf_of(folders) and folders not in self._homes:
            self._homes[folders] = stamps(folders.home)
        if not failure:
            self._worked.add((side, suite))
        return failure

    def worked(self, side: SideName, suite: str) -> bool:
        return (side, suite) in self._worked

    def hold(self, suite: str) -> None:
        """Have a suite's builds saved, should another suite's overwrite them."""
        for side in self._job.sides:
            self._held.add((self._workspace.side(side, suite), self._build_id(side, suite)))

    def keep_jit_caches(self, spoilt: set[Folders]) -> None:
        """A launch that was killed may have left half a kernel, or a lock, in a `spoilt` side."""
        for folders, before in self._homes.items():
            shelf = self._shelf_of(folders)
            if shelf and folders not in spoilt and stamps(folders.home) != before:
                self._try_keeping(shelf.keep_jit, folders)

    def environment(
        self, side: SideName, suite: str, *levels: dict[str, str], matrix: dict[str, str]
    ) -> dict[str, str]:
        """The config's variables, and then the command line's, over the side's own."""
        start = self._start(side, suite, self._workspace.side("head", suite))
        return self._over(start, side, suite, [*self.levels(suite), *levels], matrix)

    def levels(self, suite: str) -> tuple[dict[str, str], ...]:
        return self._config.runners[self._job.runner].env, self._config.suites[suite].env

    def _start(self, side: SideName, suite: str, head: Folders | None) -> dict[str, str]:
        own = self._workspace.side(side, suite)
        env = self._shell.environment(own, head)
        if self._shelf_of(own):  # its default is under TMPDIR, which is not kept
            env.setdefault("TORCHINDUCTOR_CACHE_DIR", str(own.cache / "torchinductor"))
        return env

    def _over(
        self,
        start: Mapping[str, str],
        side: SideName,
        suite: str,
        levels: list[dict[str, str]],
        matrix: dict[str, str],
    ) -> dict[str, str]:
        env = overridden(start, levels, matrix | self._job.sides[side].overrides)
        return activated(env, self._venv(side, suite)) if self._config.suites[suite].python else env

    def _set_up(self, suite: str) -> Failure | None:
        side = self._setup_side
        build, source = self._job.sides[side].builds[suite], self._workspace.source(side)
        key = _step_key(build.setup, build.env)
        if build.setup and key not in self._setups:
            # A HOME of its own, so that head inherits no warm cache.
            home = Folders(self._workspace.root / "both")
            home.create()
            start = self._shell.environment(source, source, home)
            env = layered(start, self._job.runner_settings.env, build.env)
            log = self._shell.log(f"{suite}.setup", side)
            command = Command(build.setup, source.checkout, env, log)
            try:
                with FileLock(self._workspace.shared / ".lock", max(self._shell.seconds_left, 0)):
                    self._setups[key] = self._step("setup", suite, command)
            except Timeout:
                raise DeadlineError from None
        return self._setups.get(key)

    def _provide(self, side: SideName, suite: str, folders: Folders) -> Failure | None:
        wanted, state = self._build_id(side, suite), BuildState.read(folders)
        steps = self._steps(side, suite)
        if not (steps or self._shelf_of(folders)):
            self._fill(side, folders)
            return None
        if state and wanted in state.builds:
            return state.failure
        if state and (state := self._swap(folders, state, wanted)):
            return state.failure
        if self._restore(side, suite, folders):
            return None
        self._fill(side, folders)
        BuildState.forget(folders)
        failure = self._build(side, suite, steps)
        sharing = [
            s for s in self._job.suites if build_key(self._job, s) == build_key(self._job, suite)
        ]
        BuildState([self._build_id(side, each) for each in sharing], failure).write(folders)
        if not failure and (shelf := self._shelf_of(folders)):
            self._progress.status(f"{suite} ({side}): keeping the build")
            self._try_keeping(shelf.keep, folders)
        return failure

    def _swap(self, folders: Folders, state: BuildState, wanted: str) -> BuildState | None:
        """Save the build in `folders` if it is needed again, and bring back one that was saved."""
        held = any((folders, build) in self._held for build in state.builds)
        if held or self._workspace.used_again:
            set_aside(folders, state, self._workspace.root)
        return bring_back(folders, wanted, self._workspace.root)

    def _build_id(self, side: SideName, suite: str) -> str:
        build = self._job.sides[side].builds[suite]
        return _digest(build.command, build.env, self._config.suites[suite].python)

    def _shelf_of(self, folders: Folders) -> Shelf | None:
        shelf = self._workspace.shelf
        return shelf if shelf and folders.root in shelf.keepable else None

    def _restore(self, side: SideName, suite: str, folders: Folders) -> bool:
        shelf = self._shelf_of(folders)
        if not shelf or self._job.cache == "rebuild" or not shelf.archives(folders.root.name):
            return False
        self._progress.status(f"{suite} ({side}): unpacking the kept build")
        empty(folders.root)
        if not shelf.restore(folders):
            self._progress.say(f"{suite} ({side}): the kept build is damaged")
            return False
        BuildState([self._build_id(side, suite)]).write(folders)
        self.kept.append(KeptBuild(side, suite))
        self._progress.say(f"{suite} ({side}): using the kept build")
        return True

    def _fill(self, side: SideName, folders: Folders) -> None:
        if not folders.checkout.exists():
            copy_contents(self._workspace.source(side).root, folders.root)

    def _try_keeping(self, keep: Callable[[Folders], None], folders: Folders) -> None:
        try:
            keep(folders)
        except OSError as error:
            self.warnings.append(f"A build could not be kept: {error.strerror or error}")

    def _steps(self, side: SideName, suite: str) -> dict[str, str]:
        steps = {}
        if self._config.suites[suite].python:
            venv = self._venv(side, suite)
            # With the real user's base, for a torch that came from `pip install --user`.
            user = f"PYTHONUSERBASE={site.getuserbase()}"
            make = shlex.join(["env", user, "python3", str(_MAKE_VENV), str(venv)])
            steps["virtual environment"] = f"[ -d {shlex.quote(str(venv))} ] || {make}"
        if command := self._job.sides[side].builds[suite].command:
            steps["build"] = command
        return steps

    def _build(self, side: SideName, suite: str, steps: dict[str, str]) -> Failure | None:
        own, shelf = self._workspace.side(side, suite), self._workspace.shelf
        # A kept build serves beside other heads, so it cannot have read this one.
        head = None if self._shelf_of(own) else self._workspace.side("head", suite)
        start = self._start(side, suite, head)
        levels = [self._job.runner_settings.env, self._job.sides[side].builds[suite].env]

        def env_with(more: dict[str, str]) -> dict[str, str]:
            return self._over(start | more, side, suite, levels, {})

        with (
            compiler_cache(env_with, own, shelf.compilers, rebuild=self._job.cache == "rebuild")
            if shelf and suite in self._job.cached_suites
            else nullcontext(env_with({}))
        ) as env:
            for what, text in steps.items():
                command = Command(text, own.checkout, env, self._shell.log(f"{suite}.build", side))
                if failure := self._step(what, f"{suite} ({side})", command):
                    return failure
        return None

    def _venv(self, side: SideName, suite: str) -> Path:
        build = self._job.sides[side].builds[suite]
        command, named = _step_key(build.command, build.env)
        return self._workspace.side(side, suite).root / f"venv-{_digest(command, sorted(named))}"

    def _step(self, what: str, whose: str, command: Command) -> Failure | None:
        self._progress.status(f"{whose}: {what}")
        done = self._shell.prepare(command)
        outcome = f"failed: {done.problem}" if done.problem else f"took {duration(done.seconds)}"
        if not self._config.checkout.history and any(words in done.log for words in _NO_HISTORY):
            outcome += "; `git describe` needs `checkout: {history: true}`"
        self._progress.say(f"{whose}: {what} {outcome}")
        return Failure(None, f"{what} {outcome}", output=done.tail) if done.problem else None


def _digest(*parts: object) -> str:
    return hashlib.sha256(os.fsencode(repr(parts))).hexdigest()[:8]
