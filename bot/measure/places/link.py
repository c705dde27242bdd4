"""The runner's end of the pipe to an agent, which carries the calls of several channels."""

import os
import subprocess
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from enum import Enum, auto
from multiprocessing.connection import Connection, Pipe
from queue import Empty, SimpleQueue
from typing import NoReturn

from bot.errors import InputError
from bot.measure.places.process import describe_exit
from bot.measure.places.wire import CHANNEL, MAX_REPLY_BYTES
from bot.text import one_line

#: GitHub kills a cancelled step 10 s after its first signal.
STOP_SECONDS = 4
NONSENSE = "gave an answer that makes no sense"
#: How long after the job's deadline an agent may still answer.
_LATE_SECONDS = 300


class PlaceError(InputError):
    """The agent died or sent an invalid reply, so nothing more can run on its side."""


class _Notice(Enum):
    ENDED = auto()
    INTERRUPTED = auto()


_Inbox = SimpleQueue[memoryview | _Notice]


class Link:
    """Any thread may use it, each on a channel of its own."""

    def __init__(self, name: str, argv: Sequence[str], deadline: float, cure: str = "") -> None:
        """`deadline` is in seconds since the epoch."""
        self._name, self._cure, self._limit = name, cure, deadline + _LATE_SECONDS
        self._said = tempfile.TemporaryFile()  # noqa: SIM115 - closed by `close`
        (stdin, self._requests), (replies, stdout) = Pipe(duplex=False), Pipe(duplex=False)
        with stdin, stdout:
            # In a session of its own, so that Ctrl-C reaches only the runner.
            self._agent = subprocess.Popen(
                argv,
                stdin=stdin.fileno(),
                stdout=stdout.fileno(),
                stderr=self._said,
                start_new_session=True,
            )
        self._sending = threading.Lock()
        self._inboxes = defaultdict[int, _Inbox](SimpleQueue)
        #: For each channel: the calls that were sent, the replies that came, and those taken.
        self._asked, self._answered, self._taken = Counter[int](), Counter[int](), Counter[int]()
        self._ended = False
        self._fault: str | None = None
        self._reader = threading.Thread(target=self._read, args=(replies,), daemon=True)
        self._reader.start()

    def ask(self, channel: int, request: bytes) -> memoryview:
        """A KeyboardInterrupt aborts the call. The next call discards the late reply."""
        inbox = self._inbox(channel)
        try:
            self._asked[channel] += 1
            self._send(channel, request)
            while self._taken[channel] < self._asked[channel]:
                reply = self._next(inbox)
                self._taken[channel] += 1
        except KeyboardInterrupt:
            with suppress(PlaceError):
                self._send(channel, b"")
            raise
        return reply

    def interrupt(self, channel: int) -> None:
        """Its present or next call raises KeyboardInterrupt, as the main thread's would."""
        self._inbox(channel).put(_Notice.INTERRUPTED)

    def hang_up(self) -> None:
        """The agent then ends its processes, and exits."""
        with self._sending:
            self._requests.close()

    def close(self) -> None:
        self.hang_up()
        with self._agent, self._said:
            self._reader.join(STOP_SECONDS)  # the agent's end of the pipe closes as it exits
            self._agent.kill()

    def fail(self, what: str) -> NoReturn:
        self.hang_up()
        end = os.fstat(self._said.fileno()).st_size
        said = os.pread(self._said.fileno(), 4096, max(end - 4096, 0)).decode(errors="replace")
        message = ": ".join(filter(None, (f"{self._name} {what}", one_line(said))))
        raise PlaceError("\n".join(filter(None, (message, self._cure))))

    def _inbox(self, channel: int) -> _Inbox:
        with self._sending:
            return self._inboxes[channel]

    def _send(self, channel: int, request: bytes) -> None:
        with suppress(OSError), self._sending:
            if not self._ended:
                self._requests.send_bytes(CHANNEL.pack(channel) + request)
                return
        self.fail(self._ending())

    def _next(self, inbox: _Inbox) -> memoryview:
        try:
            reply = inbox.get(timeout=min(max(self._limit - time.time(), 0), threading.TIMEOUT_MAX))
        except Empty:
            self.fail("stopped answering")
        if reply is _Notice.INTERRUPTED:
            raise KeyboardInterrupt
        if reply is _Notice.ENDED:
            self.fail(self._ending())
        return reply

    def _read(self, replies: Connection) -> None:
        with replies:
            try:
                replies.recv_bytes(0)  # fail fast if the image prints a banner
                while self._deliver(replies.recv_bytes(MAX_REPLY_BYTES)):
                    pass
                self._fault = NONSENSE
            except EOFError:
                pass
            except OSError:
                self._fault = NONSENSE
        self._ended = True
        for inbox in list(self._inboxes.values()):
            inbox.put(_Notice.ENDED)

    def _deliver(self, message: bytes) -> bool:
        """False if the reply matches no request."""
        (channel,) = CHANNEL.unpack_from(message.ljust(CHANNEL.size))
        if self._answered[channel] >= self._asked[channel]:
            return False
        self._answered[channel] += 1
        self._inboxes[channel].put(memoryview(message)[CHANNEL.size :])
        return True

    def _ending(self) -> str:
        if self._fault:
            return self._fault
        try:
            status = self._agent.wait(1)
        except subprocess.TimeoutExpired:
            return "stopped answering"
        memory = "; it may have run out of memory" if status in (137, -9) else ""
        return f"ended ({describe_exit(status) or 'exit status 0'}){memory}"
