"""Running one process: bounded in time and in output, with nothing left behind."""

import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from bot.measure.places.capture import Capture
from bot.text import duration

#: Standard output that holds results may be this long.
MAX_STDOUT = 64 << 20
TIMED_OUT = "timed out after"
TAIL_LINES = 30
TAIL_CHARACTERS = 3000
#: A launcher such as srun needs a moment after SIGTERM to end what it started elsewhere.
GRACE_SECONDS = 2.0


@dataclass(frozen=True)
class Finished:
    #: Why it did not succeed, or None.
    problem: str | None
    seconds: float
    #: All of standard output, where that was asked for.
    stdout: str
    #: The start and the end of both streams, as they came.
    log: str
    #: What is not in `stdout`: standard error, or both streams.
    aside: str = ""

    @property
    def tail(self) -> str:
        return "\n".join(self.log[-TAIL_CHARACTERS:].rstrip().split("\n")[-TAIL_LINES:])


class Watcher(threading.Thread):
    """Waits for the process to exit. Pipes cannot show that: a child may keep them open."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        super().__init__(daemon=True)
        self.exited, self._notify = os.pipe()
        self.ended = 0.0
        self._process = process

    def run(self) -> None:
        self._process.wait()
        self.ended = time.perf_counter()
        os.close(self._notify)


def run_process(
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    *,
    keep_stdout: bool = False,
    cpus: frozenset[int] | None = None,
    abort: int | None = None,
    fail_if: str | None = None,
) -> Finished:
    """Run a process. However it ends, its whole process group is killed afterwards.

    It is ended as soon as the descriptor `abort` can be read.
    """
    output = Capture(env, fail_if)
    started = time.perf_counter()
    try:
        process = start_process(argv, cwd, env, cpus, stderr=subprocess.PIPE)
    except OSError as error:
        return Finished(f"could not start: {error}", 0.0, "", "")
    with process, _watched(process) as watcher:
        problem = _follow(process, watcher, output, timeout, abort, keep_stdout=keep_stdout)
    stdout = "" if len(output.stdout) > MAX_STDOUT else output.stdout.decode(errors="replace")
    problem = problem or describe_exit(process.returncode) or output.failure()
    return Finished(problem, watcher.ended - started, stdout, output.log(), output.aside())


def start_process(
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    cpus: frozenset[int] | None,
    stderr: int,
    first: Callable[[], None] | None = None,
) -> subprocess.Popen[bytes]:
    """In a process group of its own, with no terminal and no input. `first` runs in the child."""
    with _pinned(cpus):
        return subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=True,
            preexec_fn=first,
        )


@contextmanager
def _watched(process: subprocess.Popen[bytes]) -> Iterator[Watcher]:
    watcher = Watcher(process)
    try:
        watcher.start()
        yield watcher
    finally:
        if process.returncode is None:
            _signal_group(process, signal.SIGTERM)
            watcher.join(GRACE_SECONDS)
        _signal_group(process, signal.SIGKILL)
        watcher.join()
        os.close(watcher.exited)


def _follow(
    process: subprocess.Popen[bytes],
    watcher: Watcher,
    output: Capture,
    timeout: float,
    abort: int | None,
    *,
    keep_stdout: bool,
) -> str | None:
    """Collect output until the process has exited and its pipes are dry, or say why not."""
    assert process.stdout
    assert process.stderr
    limit = time.monotonic() + timeout
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ, keep_stdout)
        selector.register(process.stderr, selectors.EVENT_READ, False)
        selector.register(watcher.exited, selectors.EVENT_READ)
        if abort is not None:
            selector.register(abort, selectors.EVENT_READ)
        while (left := limit - time.monotonic()) > 0:
            ready = [key for key, _ in selector.select(min(left, 3600))]
            if any(key.fd == abort for key in ready):
                return "aborted"
            streams = [key for key in ready if key.fd != watcher.exited]
            if len(streams) < len(ready):
                if not streams:
                    return None
                _signal_group(process, signal.SIGKILL)
            for key in streams:
                if not output.take(key.fd, whole=key.data):
                    selector.unregister(key.fileobj)
            if len(output.stdout) > MAX_STDOUT:
                return (
                    f"printed more than {MAX_STDOUT >> 20} MiB; "
                    "write the results to a file and name it in `results:`"
                )
    return f"{TIMED_OUT} {duration(timeout)}"


def _signal_group(process: subprocess.Popen[bytes], number: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


@contextmanager
def _pinned(cpus: frozenset[int] | None) -> Iterator[None]:
    """A child inherits the CPUs of the thread that starts it."""
    if not cpus:
        yield
        return
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cpus)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def describe_exit(status: int) -> str | None:
    if status < 0:
        return f"killed by signal {-status} ({signal.strsignal(-status)})"
    return f"exit status {status}" if status else None
