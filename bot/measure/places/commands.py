"""What the agent does with processes. Nothing that a command started outlives that command."""

import os
import select
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from bot.assets import PACKAGE
from bot.measure.places import strays
from bot.measure.places.capture import Capture
from bot.measure.places.files import make_empty
from bot.measure.places.process import (
    GRACE_SECONDS,
    Finished,
    Watcher,
    describe_exit,
    run_process,
    start_process,
)


class _Background:
    """A process that runs beside others until it is stopped."""

    def __init__(self, process: subprocess.Popen[bytes], env: Mapping[str, str]) -> None:
        self.process, self.started = process, time.perf_counter()
        self.output, self.watcher = Capture(env), Watcher(process)
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.watcher.start()
        self.reader.start()

    def _read(self) -> None:
        assert self.process.stdout
        with self.process.stdout as stream:
            while self.output.take(stream.fileno(), whole=False):
                pass


#: By process id.
_running: dict[int, _Background] = {}


def greet() -> tuple[dict[bytes, bytes], Path, Path]:
    """The place's variables, and benchbot's interpreter and package.

    PATH loses the folders that this user may not enter, such as an image's under /root.

    With one of them, starting a program that is absent raises PermissionError, which callers such
    as torch.compile do not expect.
    """
    environ = dict(os.environb)
    environ[b"PATH"] = os.fsencode(":".join(filter(_may_enter, os.get_exec_path())))
    return environ, Path(sys.executable), PACKAGE


def _may_enter(folder: str) -> bool:
    try:
        Path(folder, "program").stat()
    except OSError as error:
        return not isinstance(error, PermissionError)
    return True


def run(
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    *,
    keep_stdout: bool = False,
    cpus: frozenset[int] | None = None,
    server: int | None = None,
    fail_if: str | None = None,
    emptied: Path | None = None,
) -> Finished:
    """The command is ended as soon as its `server` exits.

    The folder `emptied` is emptied first. A call of its own would lengthen every launch's gap.
    """
    if emptied:
        make_empty(emptied)
    abort = _running[server].watcher.exited if server else None
    done = run_process(
        argv, cwd, env, timeout, keep_stdout=keep_stdout, cpus=cpus, abort=abort, fail_if=fail_if
    )
    strays.end_descendants(0, spared=set(_running))
    return done


def abort() -> None:
    """End the command that `run` is waiting for."""
    strays.end_descendants(GRACE_SECONDS, spared=set(_running))


def start(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], cpus: frozenset[int] | None
) -> int:
    """Start a background process. It adopts its daemons, so a launch's clean-up spares them."""
    process = start_process(argv, cwd, env, cpus, subprocess.STDOUT, first=strays.adopt_orphans)
    _running[process.pid] = _Background(process, env)
    return process.pid


def has_exited(pid: int, within: float) -> bool:
    poll = select.poll()
    poll.register(_running[pid].watcher.exited, select.POLLIN)
    return bool(poll.poll(within * 1000))


def output_of(pid: int) -> str:
    return _running[pid].output.log()


def stop(pid: int, grace: float) -> Finished:
    """SIGTERM, and SIGKILL after `grace` seconds. `problem` is set if it had exited before."""
    exited, background = has_exited(pid, 0), _running.pop(pid)
    problem = (describe_exit(background.process.returncode) or "exit status 0") if exited else None
    strays.end_descendants(grace, spared=set(_running))
    background.reader.join(GRACE_SECONDS)
    os.close(background.watcher.exited)
    return Finished(problem, time.perf_counter() - background.started, "", background.output.log())


def is_listening(port: int) -> bool:
    try:
        socket.create_connection(("localhost", port), timeout=1).close()
    except OSError:
        return False
    return True


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])
