"""Running one side's commands in its place: within the deadline, on the GPU, and logged."""

import math
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.devices import Device, Subject
from bot.masking import mask
from bot.measure.interrupts import Deadline
from bot.measure.output import Output
from bot.measure.places import commands
from bot.measure.places.place import Place
from bot.measure.places.process import Finished
from bot.measure.places.slurm_step import TIMED, timed_on_node
from bot.text import file_name

# The flags of a workflow's `shell: bash`: a failure in any line or pipe fails the command.
BASH = ("bash", "-e", "-o", "pipefail", "-c")


@dataclass(frozen=True)
class Command:
    text: str
    cwd: Path
    env: Mapping[str, str]
    #: The name of the log that its output is added to.
    log: str
    #: The server that it talks to. That holds the GPU's memory, and the command ends with it.
    server: int | None = None
    #: What it measures. The GPU is watched while such a command is launched.
    subject: Subject | None = None
    #: A folder that each launch finds empty.
    emptied: Path | None = None
    #: Its duration is the result.
    timed: bool = False

    def under(self, tool: Sequence[str]) -> "Command":
        """As the argument of a tool, such as a profiler."""
        return replace(self, text=shlex.join([*tool, *BASH, self.text])) if tool else self


@dataclass(frozen=True)
class LaunchPrefix:
    """What every launch goes through: the runner's `launcher`, or a step of its allocation."""

    text: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    #: It leads to another node, which has other ports and another /tmp.
    elsewhere: bool = False
    #: A script that runs behind it, and is given the launch's folder and command.
    around: str = ""

    def before(self, argv: Sequence[str]) -> list[str]:
        return [*BASH, f'{self.text} "$@"', "launcher", *argv] if self.text else list(argv)


@dataclass(frozen=True)
class Shell:
    side: str
    place: Place
    deadline: Deadline
    device: Device
    prefix: LaunchPrefix
    output: Output

    @property
    def device_env(self) -> Mapping[str, str]:
        """A container numbers only the GPUs that it was given."""
        return self.device.env if self.place.is_here else self.device.env_inside

    def prepare(self, command: Command, wrapper: Sequence[str] = ()) -> Finished:
        """Run a set-up or a build, which only the deadline limits."""
        argv, limit = [*wrapper, *BASH, command.text], self.deadline.allow(math.inf)
        return self._end(
            command, self.place.call(commands.run, argv, command.cwd, command.env, limit)
        )

    def launch(
        self, command: Command, timeout: float, *, keep_stdout: bool, fail_if: str | None
    ) -> Finished:
        if not command.server:
            self.device.before_launch()
        with self.device.watching(command.subject):
            done = self.place.call(
                commands.run,
                *self._prefixed(command),
                self.deadline.allow(timeout),
                keep_stdout=keep_stdout,
                cpus=self.device.cpus,
                server=command.server,
                fail_if=fail_if,
                emptied=command.emptied,
            )
        return self._end(command, timed_on_node(done) if command.timed else done)

    def start(self, command: Command) -> int:
        """Start a server, once the last launch's GPU memory is free."""
        self.device.before_launch()
        self.deadline.check()
        return self.place.call(commands.start, *self._prefixed(command), self.device.cpus)

    def probe(self, command: Command, timeout: float, *, prefixed: bool) -> Finished:
        """Ask whether a server is ready. It is asked often, so this is not logged."""
        plain = [*BASH, command.text], command.cwd, command.env
        how, limit = self._prefixed(command) if prefixed else plain, self.deadline.allow(timeout)
        done = self.place.call(commands.run, *how, limit, server=command.server)
        return replace(done, log=mask(done.log, command.env))

    def stop(self, command: Command, server: int, grace: float) -> Finished:
        return self._logged(command, self.place.call(commands.stop, server, grace))

    def _prefixed(self, command: Command) -> tuple[list[str], Path, Mapping[str, str]]:
        script = self.prefix.around
        around = ["bash", "-c", script, "step", str(command.cwd)] if script else []
        argv = self.prefix.before([*around, *BASH, command.text])
        timed = TIMED if script and command.timed else {}
        return argv, command.cwd, {**command.env, **self.prefix.env, **timed}

    def _end(self, command: Command, done: Finished) -> Finished:
        done = self._logged(command, done)
        if done.problem:
            self.deadline.check()
        return done

    def _logged(self, command: Command, done: Finished) -> Finished:
        problem = done.problem and mask(done.problem, command.env)
        done = replace(done, problem=problem, log=mask(done.log, command.env))
        text, ending = mask(command.text, command.env), done.problem or "done"
        path = self.output.file(f"logs/{file_name(command.log)}.{self.side}.log")
        with path.open("a", encoding="utf-8") as log:
            log.write(f"$ {text}\n{done.log}\n[{ending}, {done.seconds:.3f} s]\n\n")
        return done
