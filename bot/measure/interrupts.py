"""The deadline, and clean shutdown on a signal."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class DeadlineError(Exception):
    """The job's deadline has come."""


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    @property
    def seconds_left(self) -> float:
        return self._end - time.monotonic()

    def check(self) -> None:
        if self.seconds_left <= 0:
            raise DeadlineError

    def allow(self, seconds: float) -> float:
        """`seconds`, capped at the time left. Raises DeadlineError if time is up."""
        self.check()
        return min(seconds, self.seconds_left)


@contextmanager
def _on_interrupt(handler: Callable[[], None]) -> Iterator[None]:
    """Call `handler` on any signal that asks us to end. Only the main thread gets signals."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    # Under nohup a hang-up is ignored on purpose.
    wanted = [s for s in _SIGNALS if s != signal.SIGHUP or signal.getsignal(s) != signal.SIG_IGN]
    previous = {number: signal.signal(number, lambda *_: handler()) for number in wanted}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


def interruptible() -> AbstractContextManager[None]:
    """Turn the first signal into KeyboardInterrupt, and let no later one cut the clean-up short.

    Actions cancels a job with SIGINT and follows it with SIGTERM.
    """
    interrupted = False

    def interrupt() -> None:
        nonlocal interrupted
        if not interrupted:
            interrupted = True
            raise KeyboardInterrupt

    return _on_interrupt(interrupt)
