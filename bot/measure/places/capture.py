"""What is kept of a process's output, however much it prints."""

import os
import re

from bot.text import colourless

#: Of output that holds no results, this much of the start and of the end is kept.
KEPT_BYTES = 32 << 10
#: The readers search this much of it for signs of failure, and its end.
SEARCHED_BYTES = 4 << 20

_CHUNK = 1 << 16
_LONGEST_LINE = 1 << 20
#: The last lines are searched again with the next, for a pattern that spans several.
_OVERLAP = 4096
_SHOWN = 1000


class _Search:
    """Looks for a pattern in all of one stream, as whole lines arrive."""

    def __init__(self, pattern: str) -> None:
        #: The line of the first match.
        self.found: str | None = None
        self._pattern, self._pending = re.compile(pattern, re.MULTILINE), b""

    def feed(self, chunk: bytes, *, last: bool = False) -> None:
        if self.found is not None:
            return
        data = self._pending + chunk
        end = len(data) if last or len(data) > _LONGEST_LINE else data.rfind(b"\n") + 1
        again = (data.find(b"\n", end - _OVERLAP, end) + 1 or end) if end > _OVERLAP else 0
        self._pending = data[again:]
        text = colourless(data[:end].decode(errors="replace")).replace("\r\n", "\n")
        if match := self._pattern.search(text):
            start = text.rfind("\n", 0, match.start()) + 1
            self.found = text[start:].partition("\n")[0].strip()


class Capture:
    def __init__(self, fail_if: str | None = None) -> None:
        self.stdout = bytearray()
        self.aside = bytearray()
        self._fail_if = fail_if
        self._searches: dict[int, _Search] = {}
        self._start = bytearray()
        self._end = bytearray()
        self._size = 0

    def take(self, descriptor: int, *, whole: bool) -> bool:
        """Read once. False at the end of the stream."""
        chunk = os.read(descriptor, _CHUNK)
        if self._fail_if:
            self._searches.setdefault(descriptor, _Search(self._fail_if)).feed(chunk)
        if whole:
            self.stdout += chunk
        else:
            self.aside += chunk
            del self.aside[SEARCHED_BYTES:-KEPT_BYTES]
        self._size += len(chunk)
        room = KEPT_BYTES - len(self._start)
        self._start += chunk[:room]
        self._end += chunk[room:]
        del self._end[:-KEPT_BYTES]
        return bool(chunk)

    def failure(self) -> str | None:
        """What `fail_if` matched. Call at the end, whose last line may lack its line break."""
        for search in self._searches.values():
            search.feed(b"", last=True)
            if search.found is not None:
                return f"`fail-if` matches {search.found[:_SHOWN]}"
        return None

    def log(self) -> str:
        dropped = self._size - len(self._start) - len(self._end)
        gap = f"\n[{dropped:,} bytes left out]\n".encode() if dropped else b""
        return (self._start + gap + self._end).decode(errors="replace")
