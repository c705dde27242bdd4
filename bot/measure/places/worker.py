"""The process that carries out the calls of one channel, one after another."""

import os
import pickle
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import Queue
from typing import Any, NoReturn

from bot.measure.places import (
    commands,
    short_paths,
    strays,
)
from bot.measure.places.process import GRACE_SECONDS
from bot.measure.places.wire import encode_reply

Request = tuple[Callable[..., object], tuple[Any, ...], dict[str, Any]]
#: An abort can overtake the start of its command, so it is repeated for this long.
_ABORT_SECONDS, _PAUSE_SECONDS = 1.0, 0.01


def work(pipe: Connection, channel: bytes) -> NoReturn:
    """An empty message aborts the call that is under way."""
    requests: Queue[bytes] = Queue()
    try:
        strays.adopt_orphans()
        threading.Thread(target=_answer, args=(requests, pipe, channel), daemon=True).start()
        while True:
            if request := pipe.recv_bytes():
                requests.put(request)
            else:
                _abort(requests)
    finally:
        _exit(0)


def _abort(requests: Queue[bytes]) -> None:
    end = time.monotonic() + _ABORT_SECONDS
    while requests.unfinished_tasks and time.monotonic() < end:
        commands.abort()
        time.sleep(_PAUSE_SECONDS)


def _answer(requests: Queue[bytes], pipe: Connection, channel: bytes) -> None:
    try:
        while True:
            request: Request = pickle.loads(requests.get())
            function, args, kwargs = request
            try:
                reply = encode_reply(function(*args, **kwargs))
            except OSError as error:
                reply = encode_reply(error)
            requests.task_done()
            pipe.send_bytes(channel + reply)
    except BrokenPipeError:  # the agent has hung up, and the main thread is cleaning up
        return
    except Exception:  # noqa: BLE001 - the runner shows the end of this as the place's failure
        with suppress(OSError):
            traceback.print_exc()
        _exit(1)


def _exit(status: int) -> NoReturn:
    try:
        strays.end_descendants(GRACE_SECONDS)
        short_paths.remove_links()
    finally:
        os._exit(status)
