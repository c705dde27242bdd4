"""The runner's end of the pipe to an agent, which is started once for a side."""

import math
import os
import pickle
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn, ParamSpec, TypeVar, cast

from msgspec import DecodeError

from bot.assets import PACKAGE
from bot.errors import InputError
from bot.measure.places import commands, files
from bot.measure.places.process import describe_exit
from bot.measure.places.wire import HEADER, MAX_REPLY_BYTES, decode_reply
from bot.text import one_line

P = ParamSpec("P")
T = TypeVar("T")

#: GitHub kills a cancelled step 10 s after its first signal.
STOP_SECONDS = 4
#: How long after the job's deadline an agent may still answer.
_LATE_SECONDS = 300
_CHUNK = 16 << 20
_SERVE = "import sys; sys.path[:] = sys.argv[1:]; import bot.measure.places.agent as a; a.serve()"


class PlaceError(InputError):
    """The agent is gone or makes no sense, so nothing more can run on its side."""


class Place:
    def __init__(
        self, name: str, argv: Sequence[str], deadline: float, *, is_here: bool, cure: str = ""
    ) -> None:
        """`deadline` is in seconds since the epoch."""
        #: Its files are this machine's, and its code has this user's rights.
        self.is_here = is_here
        self._name, self._cure, self._limit = name, cure, deadline + _LATE_SECONDS
        self._said = tempfile.TemporaryFile()  # noqa: SIM115 - closed by `close`
        pipe = subprocess.PIPE
        # In a session of its own, so that Ctrl-C reaches only the runner.
        self._agent = subprocess.Popen(
            argv, stdin=pipe, stdout=pipe, stderr=self._said, start_new_session=True
        )
        self._received = bytearray()
        self._unanswered = 0
        #: Its variables, and benchbot's own interpreter and package there. `greet` learns them.
        self.environ: dict[str, str] = {}
        self.python, self.package = Path(sys.executable), PACKAGE

    def greet(self) -> None:
        """Wait until the agent has started."""
        environ, self.python, self.package = self.call(commands.greet)
        self.environ = {os.fsdecode(name): os.fsdecode(value) for name, value in environ.items()}

    def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a module's function in the place. Raises its OSError, or PlaceError."""
        self._send((function, args, kwargs))
        self._unanswered += 1
        try:
            while self._unanswered:  # the call that an interrupt cut short is answered first
                failed, data = self._next_reply()
                self._unanswered -= 1
        except KeyboardInterrupt:
            with suppress(PlaceError):
                self._send(None)
            raise
        try:
            return cast("T", decode_reply(function, data, failed=failed))
        except DecodeError:
            self._fail("gave an answer that makes no sense")

    def fetch(self, path: Path, target: Path, limit: float = math.inf, start: int = 0) -> None:
        """Copy a file of the place, from `start` on, to the runner. It is cut at `limit` bytes."""
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as file:
            while (size := int(min(_CHUNK, limit - file.tell()))) > 0:
                data = self.call(files.read, path, start + file.tell(), size)
                if file.write(data[:size]) < size:
                    break

    def hang_up(self) -> None:
        """The agent then ends its processes, and exits."""
        assert self._agent.stdin
        with suppress(OSError):
            self._agent.stdin.close()

    def close(self) -> None:
        self.hang_up()
        with self._agent, self._said:
            # Waiting with a timeout would poll. The agent's end of the pipe closes as it exits.
            limit = time.time() + STOP_SECONDS
            while self._read(limit):
                pass
            self._agent.kill()

    def _send(self, request: object) -> None:
        assert self._agent.stdin
        try:
            self._agent.stdin.write(pickle.dumps(request, protocol=5))
            self._agent.stdin.flush()
        except (OSError, ValueError):
            self._fail(self._ending())

    def _next_reply(self) -> tuple[bool, bytes]:
        self._wait_for(HEADER.size)
        failed, size = HEADER.unpack_from(self._received)
        if size > MAX_REPLY_BYTES:
            self._fail("gave an answer that makes no sense")
        self._wait_for(end := HEADER.size + size)
        data = bytes(memoryview(self._received)[HEADER.size : end])
        del self._received[:end]
        return failed, data

    def _wait_for(self, size: int) -> None:
        while len(self._received) < size:
            if not (data := self._read(self._limit)):
                self._fail(self._ending())
            self._received += data

    def _read(self, limit: float) -> bytes:
        """Empty at the end of the pipe, and at the time `limit`."""
        assert self._agent.stdout
        poll = select.poll()
        poll.register(self._agent.stdout, select.POLLIN)
        while (left := limit - time.time()) > 0:
            if poll.poll(min(left, 3600) * 1000):
                return os.read(self._agent.stdout.fileno(), 1 << 16)
        return b""

    def _ending(self) -> str:
        try:
            status = self._agent.wait(1)
        except subprocess.TimeoutExpired:
            return "stopped answering"
        memory = "; it may have run out of memory" if status in (137, -9) else ""
        return f"ended ({describe_exit(status) or 'exit status 0'}){memory}"

    def _fail(self, what: str) -> NoReturn:
        self.hang_up()
        end = os.fstat(self._said.fileno()).st_size
        said = os.pread(self._said.fileno(), 4096, max(end - 4096, 0)).decode(errors="replace")
        message = ": ".join(filter(None, (f"{self._name} {what}", one_line(said))))
        raise PlaceError("\n".join(filter(None, (message, self._cure))))


@contextmanager
def here(side: str, deadline: float) -> Iterator[Place]:
    paths = [str(PACKAGE.parent), *filter(os.path.isabs, sys.path)]
    argv = [sys.executable, "-I", "-S", "-c", _SERVE, *paths]
    place = Place(f"{side}'s worker process", argv, deadline, is_here=True)
    try:
        yield place
    finally:
        place.close()
