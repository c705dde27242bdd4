"""The process that works for the runner inside a place. All of a side's processes descend from it.

When the pipe closes, as it does if the runner is killed, it ends them and exits.
"""

import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, BinaryIO, NoReturn

from bot.measure.places import commands, short_paths, strays
from bot.measure.places.process import GRACE_SECONDS
from bot.measure.places.wire import encode_reply

Request = tuple[Callable[..., object], tuple[Any, ...], dict[str, Any]]


def serve() -> NoReturn:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    strays.adopt_orphans()
    strays.refuse_tracing()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    requests: SimpleQueue[Request] = SimpleQueue()
    threading.Thread(target=_answer, args=(requests, replies), daemon=True).start()
    with suppress(EOFError, pickle.UnpicklingError, KeyboardInterrupt):
        while True:
            if request := pickle.load(sys.stdin.buffer):
                requests.put(request)
            else:
                commands.abort()
    _exit(0)


def _answer(requests: SimpleQueue[Request], replies: BinaryIO) -> None:
    try:
        while True:
            function, args, kwargs = requests.get()
            try:
                reply = encode_reply(function(*args, **kwargs))
            except OSError as error:
                reply = encode_reply(error)
            replies.write(reply)
            replies.flush()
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
