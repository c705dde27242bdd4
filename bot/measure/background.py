"""A process that runs beside others until it is stopped, with nothing left behind."""

import os
import select
import signal
import subprocess
import threading
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from bot.measure.process import (
    GRACE_SECONDS,
    Capture,
    Finished,
    Watcher,
    describe_exit,
    living,
    signal_group,
    start_process,
)

#: Every process that it starts inherits this variable, also one that leaves its group.
_MARKER = "BENCHBOT_PROCESS"
_POLL_SECONDS = 0.01


class Background:
    def __init__(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], cpus: frozenset[int] | None
    ) -> None:
        self._token = uuid.uuid4().hex
        self._started = time.perf_counter()
        env = {**env, _MARKER: self._token}
        self._process = start_process(argv, cwd, env, cpus, stderr=subprocess.STDOUT)
        self._output = Capture()
        self._watcher = Watcher(self._process)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._watcher.start()
        self._reader.start()

    @property
    def exited(self) -> int:
        """A descriptor that can be read once the process has exited."""
        return self._watcher.exited

    def has_exited(self, within: float = 0.0) -> bool:
        poll = select.poll()
        poll.register(self.exited, select.POLLIN)
        return bool(poll.poll(within * 1000))

    def stop(self, grace: float) -> Finished:
        """SIGTERM, and SIGKILL after `grace` seconds. `problem` is set if it had exited before."""
        problem = None
        if self.has_exited():
            problem = describe_exit(self._process.returncode) or "exit status 0"
        try:
            self._end(signal.SIGTERM, grace)
        finally:
            self._end(signal.SIGKILL, GRACE_SECONDS)
        self._watcher.join()
        self._reader.join(GRACE_SECONDS)
        os.close(self.exited)
        return Finished(problem, self._watcher.ended - self._started, "", self._output.log())

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as stream:
            while self._output.take(stream.fileno(), whole=False):
                pass

    def _end(self, number: signal.Signals, patience: float) -> None:
        """Wait for all of them: a shell ends at once, while the server that it ran tidies up."""
        group, markers = self._process.pid, [f"{_MARKER}={self._token}"]
        signal_group(self._process, number)
        for pid in living(markers):
            with suppress(OSError):
                if os.getpgid(pid) != group:
                    os.kill(pid, number)
        limit = time.monotonic() + patience
        while any(living(markers, group)) and time.monotonic() < limit:
            time.sleep(_POLL_SECONDS)
