"""Telling the user what is going on: a live line on a terminal, plain lines in a log."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Protocol

from bot.report.text import inline

if TYPE_CHECKING:
    from rich.status import Status


class Progress(Protocol):
    def say(self, line: str) -> None:
        """A line that stays."""

    def status(self, text: str) -> None:
        """What is happening now. The next one replaces it, and a log leaves it out."""


class Silent:
    def say(self, line: str) -> None:
        pass

    def status(self, text: str) -> None:
        pass


class _Log(Silent):
    def say(self, line: str) -> None:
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
        yield _Log()
        return
    from rich.console import Console

    # Few refreshes, since each takes a little CPU from the benchmark.
    with Console(stderr=True).status("", refresh_per_second=4) as spinner:
        yield _Terminal(spinner)
