"""What is kept of a process's output, however much it prints."""

import os
import re
from collections.abc import Mapping

from bot.masking import longest_secret, mask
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
#: The longest secret that is recognised by its shape, which is a private key.
_LONGEST_TOKEN = 4096
_LEFT_OUT = " bytes left out]\n"


def is_cut(text: str) -> bool:
    """Whether the middle of this captured text was left out."""
    return _LEFT_OUT in text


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


class _Ends:
    """The start and the end of some streams. They are masked before the middle is cut out."""

    def __init__(self, start_bytes: int, env: Mapping[str, str], margin: int) -> None:
        """`margin` is kept beyond the cut, so that a secret which lies across it is still whole."""
        self._env, self._size, self._margin = env, 0, margin
        self._kept = bytearray()
        self._start_bytes, self._end_bytes = start_bytes + self._margin, KEPT_BYTES + self._margin
        #: By stream. A line waits for its end, so that the other stream cannot land inside it.
        self._unfinished: dict[int, bytes] = {}

    def add(self, stream: int, chunk: bytes) -> None:
        data = self._unfinished.get(stream, b"") + chunk
        end = len(data) if len(data) > _LONGEST_LINE else data.rfind(b"\n") + 1
        lines, self._unfinished[stream] = data[:end], data[end:]
        self._size += len(chunk)
        self._kept += lines
        del self._kept[self._start_bytes : -self._end_bytes]

    def text(self) -> str:
        kept = self._kept + b"".join(self._unfinished.values())
        left_out = self._size - self._start_bytes - self._end_bytes
        if left_out <= 0:
            return kept.decode(errors="replace")
        start = self._masked(kept[: self._start_bytes])[: -self._margin]
        end = self._masked(kept[-self._end_bytes :])[self._margin :]
        gap = f"\n[{left_out + 2 * self._margin:,}{_LEFT_OUT}".encode()
        return (start + gap + end).decode(errors="replace")

    def _masked(self, data: bytearray) -> bytes:
        text = mask(data.decode(errors="surrogateescape"), self._env)
        return text.encode(errors="surrogateescape")


class Capture:
    def __init__(self, env: Mapping[str, str], fail_if: str | None = None) -> None:
        """`env` holds the secrets. Truncating the output must not leave part of one visible."""
        self.stdout = bytearray()
        self._env, self._fail_if = env, fail_if
        self._searches: dict[int, _Search] = {}
        margin = max(_LONGEST_TOKEN, longest_secret(env))
        self._log, self._aside = _Ends(KEPT_BYTES, env, margin), _Ends(SEARCHED_BYTES, env, margin)

    def take(self, descriptor: int, *, whole: bool) -> bool:
        """Read once. False at the end of the stream."""
        chunk = os.read(descriptor, _CHUNK)
        if self._fail_if:
            self._searches.setdefault(descriptor, _Search(self._fail_if)).feed(chunk)
        if whole:
            self.stdout += chunk
        else:
            self._aside.add(descriptor, chunk)
        self._log.add(descriptor, chunk)
        return bool(chunk)

    def failure(self) -> str | None:
        """What `fail_if` matched. Call at the end, whose last line may lack its line break."""
        for search in self._searches.values():
            search.feed(b"", last=True)
            if search.found is not None:
                return f"`fail-if` matches {mask(search.found, self._env)[:_SHOWN]}"
        return None

    def log(self) -> str:
        return self._log.text()

    def aside(self) -> str:
        return self._aside.text()
