"""Telling the user what is going on: a live line on a terminal, plain lines in a log."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Protocol

from bot.text import duration, inline

if TYPE_CHECKING:
    from rich.status import Status

#: Seconds. A log that is quiet for longer looks like a job that hangs.
LONGEST_SILENCE = 25


class Progress(Protocol):
    def say(self, line: str) -> None:
        """Print a permanent line."""

    def status(self, text: str) -> None:
        """What is happening now. The next one replaces it, and a log shows it after a silence."""


class Silent:
    def say(self, line: str) -> None:
        pass

    def status(self, text: str) -> None:
        pass


class _Log:
    """Plain lines. When there has been none for a while, it says what is still going on."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._doing = "starting"
        self._doing_since = self._last_line = time.monotonic()

    def say(self, line: str) -> None:
        self.status(f'after "{line}"')
        self._write(line)

    def status(self, text: str) -> None:
        self._doing, self._doing_since = text, time.monotonic()

    def break_silences(self, ended: threading.Event) -> None:
        while not ended.wait(self._last_line + LONGEST_SILENCE - time.monotonic()):
            now = time.monotonic()
            if now - self._last_line >= LONGEST_SILENCE:
                self._write(f"still working: {self._doing} ({duration(now - self._doing_since)})")

    def _write(self, line: str) -> None:
        with self._lock:
            self._last_line = time.monotonic()
            print(f"benchbot: {inline(line)}", file=sys.stderr, flush=True)


class _Terminal:
    def __init__(self, spinner: "Status") -> None:
        self._spinner = spinner

    def say(self, line: str) -> None:
        self._spinner.console.print(inline(line), markup=False, highlight=False, emoji=False)

    def status(self, text: str) -> None:
        from rich.text import Text

        self._spinner.update(Text(inline(text)))


@contextmanager
def open_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        log, ended = _Log(), threading.Event()
        threading.Thread(target=log.break_silences, args=[ended], daemon=True).start()
        try:
            yield log
        finally:
            ended.set()
        return
    from rich.console import Console

    # Few refreshes, since each takes a little CPU from the benchmark.
    with Console(stderr=True).status("", refresh_per_second=4) as spinner:
        yield _Terminal(spinner)
