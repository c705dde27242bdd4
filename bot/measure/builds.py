"""Getting a side ready: the shared set-up, its virtual environment and its build."""

import shlex
import site
from pathlib import Path

from filelock import FileLock, Timeout

from bot.job import Job, SideName
from bot.measure.environment import activated, layered, overridden, variables_in
from bot.measure.interrupts import DeadlineError
from bot.measure.progress import Progress
from bot.measure.shell import Command, Shell
from bot.measure.workspace import Folders
from bot.report.text import duration
from bot.results import Failure

_MAKE_VENV = Path(__file__).with_name("make_venv.py")

#: A command, with the suite's variables that it depends on.
StepKey = tuple[str | None, frozenset[tuple[str, str]]]
BuildKey = tuple[StepKey | bool, ...]


def build_key(job: Job, suite: str) -> BuildKey:
    """Suites share a build if each side's command, and the variables it names, are the same."""
    builds = (recipe.builds[suite] for recipe in job.sides.values())
    return *(_step_key(each.command, each.env) for each in builds), job.config.suites[suite].python


def _step_key(command: str | None, env: dict[str, str]) -> StepKey:
    named = variables_in(command or "")
    # A value can name only the variables before it.
    for name, value in reversed(env.items()):
        if name in named:
            named |= variables_in(value)
    return command, frozenset(each for each in env.items() if each[0] in named)


class Builds:
    """Runs each set-up and build when it is first needed, and only once."""

    def __init__(self, job: Job, shell: Shell, progress: Progress) -> None:
        self._job = job
        self._config = job.config
        self._shell = shell
        self._progress = progress
        self._setups: dict[StepKey, Failure | None] = {}
        #: Only a side's latest build counts, since it may have overwritten the others.
        self._built: dict[SideName, tuple[BuildKey, Failure | None]] = {}
        self._keys = list(dict.fromkeys(build_key(job, suite) for suite in job.config.suites))

    def ready(self, side: SideName, suite: str) -> Failure | None:
        """Prepare one side of a suite, or say why that failed."""
        if failure := self._set_up(suite):
            return failure
        key = build_key(self._job, suite)
        if side not in self._built or self._built[side][0] != key:
            self._built[side] = key, self._build(side, suite)
        return self._built[side][1]

    def environment(
        self, side: SideName, suite: str, *levels: dict[str, str], matrix: dict[str, str]
    ) -> dict[str, str]:
        """The config's variables, and then the command line's, over the side's own."""
        return self._environment(side, suite, [*self.levels(suite), *levels], matrix)

    def levels(self, suite: str) -> tuple[dict[str, str], ...]:
        return self._config.runners[self._job.runner].env, self._config.suites[suite].env

    def _environment(
        self, side: SideName, suite: str, levels: list[dict[str, str]], matrix: dict[str, str]
    ) -> dict[str, str]:
        last = matrix | self._job.sides[side].overrides
        env = overridden(self._shell.environment(side), levels, last)
        return activated(env, self._venv(side, suite)) if self._config.suites[suite].python else env

    def _set_up(self, suite: str) -> Failure | None:
        setup = self._config.suites[suite].setup
        key = _step_key(setup, self._config.suites[suite].env)
        if setup and key not in self._setups:
            workspace = self._shell.workspace
            # A HOME of its own, so that head inherits no warm cache.
            folders = Folders(workspace.root / "both")
            folders.create()
            env = layered(self._shell.environment("head", folders), *self.levels(suite))
            command = self._shell.command(setup, "head", env, f"{suite}.setup")
            try:
                with FileLock(workspace.shared / ".lock", max(self._shell.seconds_left, 0)):
                    self._setups[key] = self._step("setup", suite, command)
            except Timeout:
                raise DeadlineError from None
        return self._setups.get(key)

    def _build(self, side: SideName, suite: str) -> Failure | None:
        build, steps = self._job.sides[side].builds[suite], {}
        if self._config.suites[suite].python:
            venv = self._venv(side, suite)
            # With the real user's base, for a torch that came from `pip install --user`.
            user = f"PYTHONUSERBASE={site.getuserbase()}"
            make = shlex.join(["env", user, "python3", str(_MAKE_VENV), str(venv)])
            steps["virtual environment"] = f"[ -d {shlex.quote(str(venv))} ] || {make}"
        if build.command:
            steps["build"] = build.command
        runner = self._config.runners[self._job.runner]
        env = self._environment(side, suite, [runner.env, build.env], {})
        for what, text in steps.items():
            command = self._shell.command(text, side, env, f"{suite}.build")
            if failure := self._step(what, f"{suite} ({side})", command):
                return failure
        return None

    def _venv(self, side: SideName, suite: str) -> Path:
        number = self._keys.index(build_key(self._job, suite))
        return self._shell.workspace.side(side).root / f"venv{number}"

    def _step(self, what: str, whose: str, command: Command) -> Failure | None:
        self._progress.status(f"{whose}: {what}")
        done = self._shell.prepare(command)
        outcome = f"failed: {done.problem}" if done.problem else f"took {duration(done.seconds)}"
        self._progress.say(f"{whose}: {what} {outcome}")
        return Failure(None, f"{what} {outcome}", output=done.tail) if done.problem else None
