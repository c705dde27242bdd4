"""Running a job's commands, each in its side's checkout and environment, and logging them."""

import hashlib
import math
import os
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bot.job import Job, SideName
from bot.measure.environment import apart, inheritable
from bot.measure.folders import Folders
from bot.measure.interrupts import DeadlineError
from bot.measure.process import Finished, run_process
from bot.measure.workspace import Workspace
from bot.rocm.allotment import WatchedDevice

# The flags of a workflow's `shell: bash`: a failure in any line or pipe fails the command.
_BASH = ("bash", "-e", "-o", "pipefail", "-c")


@dataclass(frozen=True)
class Command:
    text: str
    cwd: Path
    env: Mapping[str, str]
    #: The file that its output is added to.
    log: Path


class Shell:
    def __init__(self, job: Job, workspace: Workspace, device: WatchedDevice, logs: Path) -> None:
        self.workspace = workspace
        self.device = device
        self._logs = logs
        self._launcher = job.runner_settings.launcher
        self._deadline = time.monotonic() + max(job.seconds_left, 1.0)
        self._inherited = inheritable(os.environ)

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

    def log(self, name: str, side: SideName) -> Path:
        self._logs.mkdir(parents=True, exist_ok=True)
        return self._logs / f"{_file_name(name)}.{side}.log"

    def prepare(self, command: Command) -> Finished:
        """Run a set-up or a build, which only the deadline limits."""
        return self._run([*_BASH, command.text], command, math.inf)

    def launch(self, command: Command, timeout: float, *, keep_stdout: bool) -> Finished:
        argv = [*_BASH, command.text]
        if self._launcher:
            argv = [*_BASH, f'{self._launcher.strip()} "$@"', "launcher", *argv]
        self.device.before_launch()
        return self._run(argv, command, timeout, keep_stdout=keep_stdout, cpus=self.device.cpus)

    def _run(
        self,
        argv: list[str],
        command: Command,
        timeout: float,
        *,
        keep_stdout: bool = False,
        cpus: frozenset[int] | None = None,
    ) -> Finished:
        if self.seconds_left <= 0:
            raise DeadlineError
        limit = min(timeout, self.seconds_left)
        done = run_process(
            argv, command.cwd, command.env, limit, keep_stdout=keep_stdout, cpus=cpus
        )
        with command.log.open("a", encoding="utf-8") as log:
            ending = done.problem or "done"
            log.write(f"$ {command.text}\n{done.log}\n[{ending}, {done.seconds:.3f} s]\n\n")
        if done.problem:
            self.workspace.end_strays()
            if self.seconds_left <= 0:
                raise DeadlineError
        return done


def _file_name(name: str) -> str:
    plain = re.sub(r"[^\w.=+-]+", "_", name, flags=re.ASCII)[:100]
    return name if plain == name else f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"
