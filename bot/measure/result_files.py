"""The files that hold a benchmark's results: finding those of one launch, and reading them."""

import glob
import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.config import FormatSpec
from bot.errors import InputError
from bot.formats import MAX_BYTES, read_path
from bot.results import Failure, Reading, Row

Stamp = tuple[int, int, int]


class ResultFiles:
    """A file outside the `temporary` folders is the user's, and is never removed."""

    def __init__(
        self,
        checkout: Path,
        patterns: Sequence[str],
        spec: FormatSpec | None,
        temporary: Sequence[Path],
    ) -> None:
        self._checkout = checkout
        self._patterns = patterns
        self._spec = spec
        self._temporary = temporary
        self._before: dict[Path, Stamp] = {}
        #: The size and digest of what the user's files held before the launch.
        self._earlier: dict[Path, tuple[int, bytes]] = {}

    @contextmanager
    def of_one_launch(self) -> Iterator[None]:
        """Inside, only what is written from now on counts; afterwards that is removed.

        So no result is read twice, even from a file that the tool appends to.
        """
        self._before = self._stamps()
        named = (path for path in self._matches() if path.is_file() and not self._is_ours(path))
        self._earlier = {path: _start_of(path) for path in named}
        try:
            yield
        finally:
            for path, stamp in self._stamps().items():
                if self._before.get(path) != stamp and self._is_ours(path):
                    path.unlink(missing_ok=True)

    def read(self, printed: str) -> Reading:
        """`printed` is what the launch wrote on both streams, where it may say that it failed."""
        found: dict[str, Path] = {}
        for pattern in self._patterns:
            fresh = {n: p for n, p in matches(self._checkout, pattern).items() if self._is_fresh(p)}
            if not fresh:
                raise InputError(f"no new file matches {pattern}")
            found |= fresh
        return _merged(
            {name: self._read_new_part(path, name, printed) for name, path in found.items()}
        )

    def _read_new_part(self, path: Path, name: str, printed: str) -> Reading:
        size, digest = self._earlier.get(path, (0, b""))
        if not 0 < size < path.stat().st_size or _start_of(path, size) != (size, digest):
            return read_path(path, self._spec, name, printed=printed)
        with path.open("rb") as file, TemporaryDirectory(dir=self._temporary[0]) as folder:
            file.seek(size)
            appended = Path(folder, path.name)
            appended.write_bytes(file.read(MAX_BYTES + 1))
            return read_path(appended, self._spec, f"what was added to {name}", printed=printed)

    def _is_ours(self, path: Path) -> bool:
        return any(map(path.resolve().is_relative_to, self._temporary))

    def _matches(self) -> list[Path]:
        return [p for pattern in self._patterns for p in matches(self._checkout, pattern).values()]

    def _is_fresh(self, path: Path) -> bool:
        return any(self._before.get(file) != stamp_of(file) for file in files_in(path))

    def _stamps(self) -> dict[Path, Stamp]:
        return {file: stamp_of(file) for path in self._matches() for file in files_in(path)}


def sizes(checkout: Path, patterns: Sequence[str]) -> Reading:
    rows: dict[str, Row] = {}
    failures = []
    for pattern in patterns:
        files = {name: path for name, path in matches(checkout, pattern).items() if path.is_file()}
        if not files:
            failures.append(Failure(pattern, "no such file", "size"))
        for name, path in files.items():
            rows[name] = Row(name, "size", "B", "lower", float(path.stat().st_size), exact=True)
    return Reading("sizes", list(rows.values()), failures)


def matches(checkout: Path, pattern: str) -> dict[str, Path]:
    # pathlib's glob takes no absolute pattern, and `$BENCHBOT_INPUT/…` expands to one.
    names = glob.glob(pattern, root_dir=checkout, recursive=True)  # noqa: PTH207
    # A name becomes a row's, which has to be text even if the file's is not UTF-8.
    return {os.fsencode(n).decode(errors="backslashreplace"): checkout / n for n in sorted(names)}


def files_in(path: Path) -> list[Path]:
    return [each for each in (path.rglob("*") if path.is_dir() else [path]) if each.is_file()]


def _start_of(path: Path, size: int = MAX_BYTES) -> tuple[int, bytes]:
    with path.open("rb") as file:
        data = file.read(size)
    return len(data), hashlib.sha256(data).digest()


def stamp_of(path: Path) -> Stamp:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns


def _merged(readings: dict[str, Reading]) -> Reading:
    """One reading. A row that several files hold is told apart by the file's name."""
    counts = Counter((row.name, row.metric) for each in readings.values() for row in each.rows)
    labels: Counter[str] = Counter()
    merged = Reading("files", [])
    for name, reading in readings.items():
        # rocprofv3 starts a file's name with the process id, which no two launches share.
        label = re.sub(r"(?<![^/])\d+_", "", name)
        labels[label] += 1
        if labels[label] > 1:
            label = f"{label} {labels[label]}"
        for row in reading.rows:
            if counts[row.name, row.metric] > 1:
                row.name, row.case = f"{row.name} [{label}]", row.case or row.name
                row.aliases = tuple(f"{alias} [{label}]" for alias in row.aliases)
        merged.rows += reading.rows
        merged.failures += reading.failures
    return merged
