"""The process that works for the runner inside a place. All of a side's processes descend from it.

It passes each call on to the worker of its channel, so that launches can run side by side and
each worker can end what its own launch left. When the pipe closes, as it does if the runner is
killed, the workers end their processes and exit.
"""

import os
import signal
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import NoReturn, cast

from bot.measure.places import strays, worker
from bot.measure.places.wire import CHANNEL


class _Workers:
    def __init__(self, requests: Connection, replies: Connection) -> None:
        self._requests, self._replies = requests, replies
        self._pipes: dict[bytes, Connection] = {}
        self._pids: dict[Connection, int] = {}

    def relay(self) -> int:
        """Relay until a worker dies, and return its status. Raises EOFError if the pipe closes."""
        while True:
            for pipe in cast("list[Connection]", wait([self._requests, *self._pids])):
                if pipe is self._requests:
                    self._pass_on(pipe.recv_bytes())
                    continue
                try:
                    reply = pipe.recv_bytes()
                except (EOFError, OSError):
                    status = os.waitstatus_to_exitcode(os.waitpid(self._pids.pop(pipe), 0)[1])
                    return 128 - status if status < 0 else status
                self._replies.send_bytes(reply)

    def close(self) -> None:
        for pipe in self._pids:
            pipe.close()
        for pid in self._pids.values():
            os.waitpid(pid, 0)

    def _pass_on(self, message: bytes) -> None:
        channel = message[: CHANNEL.size]
        if channel not in self._pipes:
            self._pipes[channel], theirs = Pipe()
            if not (pid := os.fork()):
                for pipe in (self._requests, self._replies, *self._pipes.values()):
                    pipe.close()
                worker.work(theirs, channel)
            theirs.close()
            self._pids[self._pipes[channel]] = pid
        with suppress(BrokenPipeError):  # `relay` notices the dead worker
            self._pipes[channel].send_bytes(message, CHANNEL.size)


def serve() -> NoReturn:
    requests, replies = Connection(os.dup(0), writable=False), Connection(os.dup(1), readable=False)
    os.dup2(2, 1)
    strays.adopt_orphans()
    strays.refuse_tracing()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    workers, status = _Workers(requests, replies), 0
    with suppress(EOFError, OSError, KeyboardInterrupt):
        replies.send_bytes(b"")
        status = workers.relay()
    try:
        workers.close()
        strays.end_descendants(0)
    finally:
        os._exit(status)
