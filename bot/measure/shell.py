"""Running a job's commands, each in its side's checkout and environment, and logging them."""

import hashlib
import math
import os
import re
import shlex
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bot.job import Job, SideName
from bot.measure.background import Background
from bot.measure.environment import apart, inheritable
from bot.measure.folders import Folders
from bot.measure.interrupts import DeadlineError
from bot.measure.process import Finished, run_process
from bot.measure.short_paths import ShortPaths
from bot.measure.workspace import Workspace
from bot.rocm.allotment import WatchedDevice
from bot.rocm.demand import launches_elsewhere
from bot.rocm.health import Subject

# The flags of a workflow's `shell: bash`: a failure in any line or pipe fails the command.
_BASH = ("bash", "-e", "-o", "pipefail", "-c")


@dataclass(frozen=True)
class Command:
    text: str
    cwd: Path
    env: Mapping[str, str]
    #: The file that its output is added to.
    log: Path
    #: The server that it talks to. That holds the GPU's memory, and the command ends with it.
    server: Background | None = None
    #: What it measures. The GPU is watched while such a command is launched.
    subject: Subject | None = None

    @property
    def abort(self) -> int | None:
        return self.server.exited if self.server else None

    def under(self, tool: Sequence[str]) -> "Command":
        """As the argument of a tool, such as a profiler."""
        return replace(self, text=shlex.join([*tool, *_BASH, self.text]))

    def write_log(self, done: Finished) -> None:
        with self.log.open("a", encoding="utf-8") as log:
            ending = done.problem or "done"
            log.write(f"$ {self.text}\n{done.log}\n[{ending}, {done.seconds:.3f} s]\n\n")


class Shell:
    def __init__(self, job: Job, workspace: Workspace, device: WatchedDevice, logs: Path) -> None:
        self.workspace = workspace
        self.device = device
        self._logs = logs
        self._launcher = job.runner_settings.launcher
        self._deadline = time.monotonic() + max(job.seconds_left, 1.0)
        self._inherited = inheritable(os.environ)
        # Another node would not have this one's /tmp.
        self._short = None if launches_elsewhere(job.runner_settings) else ShortPaths()

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def environment(
        self, own: Folders, head: Folders | None, home: Folders | None = None
    ) -> dict[str, str]:
        """What a side's commands start from. `home` stands in for its HOME and caches."""
        return {
            **apart(self._inherited, home or own),
            **self.device.env,
            "PWD": str(own.checkout),
            "BENCHBOT_CHECKOUT": str(own.checkout),
            **({"BENCHBOT_HEAD": str(head.checkout)} if head else {}),
            "BENCHBOT_SHARED": str(self.workspace.shared),
            "BENCHBOT_GPU_ARCH": self.device.machine.arch or "",
        }

    def with_short_tmpdir(self, env: dict[str, str], own: Folders) -> dict[str, str]:
        """Only for launches. A build could write the name into files that outlast the link."""
        if self._short and env["TMPDIR"] == str(own.tmp):
            return {**env, "TMPDIR": str(self._short.of(own.tmp))}
        return env

    def log(self, name: str, side: SideName) -> Path:
        self._logs.mkdir(parents=True, exist_ok=True)
        return self._logs / f"{file_name(name)}.{side}.log"

    def prepare(self, command: Command) -> Finished:
        """Run a set-up or a build, which only the deadline limits."""
        return self._run([*_BASH, command.text], command, math.inf)

    def launch(self, command: Command, timeout: float, *, keep_stdout: bool) -> Finished:
        if not command.server:
            self.device.before_launch()
        argv = self._on_gpu(command)
        with self.device.watching(command.subject):
            return self._run(argv, command, timeout, keep_stdout=keep_stdout, cpus=self.device.cpus)

    def start(self, command: Command) -> Background:
        """Start a server, once the last launch's GPU memory is free."""
        self.device.before_launch()
        self.check_deadline()
        return Background(self._on_gpu(command), command.cwd, command.env, self.device.cpus)

    def probe(self, command: Command, timeout: float) -> Finished:
        """Ask whether a server is ready. It is asked often, so this is not logged."""
        self.check_deadline()
        argv, limit = self._on_gpu(command), min(timeout, self.seconds_left)
        return run_process(argv, command.cwd, command.env, limit, abort=command.abort)

    def _on_gpu(self, command: Command) -> list[str]:
        argv = [*_BASH, command.text]
        if self._launcher:
            return [*_BASH, f'{self._launcher.strip()} "$@"', "launcher", *argv]
        return argv

    def check_deadline(self) -> None:
        if self.seconds_left <= 0:
            raise DeadlineError

    def _run(
        self,
        argv: list[str],
        command: Command,
        timeout: float,
        *,
        keep_stdout: bool = False,
        cpus: frozenset[int] | None = None,
    ) -> Finished:
        self.check_deadline()
        limit, abort = min(timeout, self.seconds_left), command.abort
        done = run_process(
            argv, command.cwd, command.env, limit, keep_stdout=keep_stdout, cpus=cpus, abort=abort
        )
        command.write_log(done)
        if done.problem:
            if not command.server:
                self.workspace.end_strays()
            self.check_deadline()
        return done


def file_name(name: str) -> str:
    plain = re.sub(r"[^\w.=+-]+", "_", name, flags=re.ASCII)[:100]
    return name if plain == name else f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"
