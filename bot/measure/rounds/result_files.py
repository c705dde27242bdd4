"""The files that hold a benchmark's results: finding those of one launch, and reading them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.config.format import FormatSpec
from bot.errors import InputError
from bot.formats import MAX_BYTES, read_path
from bot.measure.places import files
from bot.measure.places.files import File, Match
from bot.measure.places.place import Place
from bot.measure.rounds.masked_reading import read_masked
from bot.measure.sides.folders import Folders
from bot.results import Failure, Reading, Row

#: The most that a container hands back for one match. A profiler's database can be large.
MAX_FETCHED_BYTES = 4 << 30
MAX_FETCHED_FILES = 10_000


class ResultFiles:
    """A file outside the side's folder is the user's, and is never removed."""

    def __init__(
        self, place: Place, folders: Folders, patterns: Sequence[str], spec: FormatSpec | None
    ) -> None:
        self._place, self._folders, self._patterns, self._spec = place, folders, patterns, spec
        self._before: set[File] = set()
        #: The size and digest of what the user's files held before the launch.
        self._earlier: dict[Path, tuple[int, bytes]] = {}

    @contextmanager
    def of_one_launch(self) -> Iterator[None]:
        """Only files written inside this block are read, and they are removed afterwards.

        So no result is read twice, even from a file that the tool appends to.
        """
        matches = [match for found in self._find() for match in found]
        self._before = {file for match in matches for file in match.files}
        users = (m for m in matches if m.is_file and not m.real.is_relative_to(self._folders.root))
        sizes = {file.path: min(file.size, MAX_BYTES) for match in users for file in match.files}
        self._earlier = {p: (n, self._place.call(files.digest, p, n)) for p, n in sizes.items()}
        yield
        written = {file for found in self._find() for match in found for file in match.files}
        if paths := [file.path for file in written - self._before]:
            self._place.call(files.remove_within, paths, self._folders.root)

    def read(self, printed: str, secrets: Mapping[str, str]) -> Reading:
        """`printed` is what the launch wrote on both streams, where it may say that it failed."""
        found: dict[str, Match] = {}
        for pattern, matches in zip(self._patterns, self._find(), strict=True):
            fresh = {m.name: m for m in matches if not self._before.issuperset(m.files)}
            if not fresh:
                raise InputError(f"no new file matches {pattern}")
            found |= fresh
        try:
            return _merged(
                {name: self._read(each, printed, secrets) for name, each in found.items()}
            )
        except OSError as error:
            raise InputError(f"a file of `results` could not be read: {error.strerror}") from None

    def _read(self, match: Match, printed: str, secrets: Mapping[str, str]) -> Reading:
        start = self._appended_at(match)
        name = f"what was added to {match.name}" if start else match.name
        read = partial(read_masked, source=name, spec=self._spec, printed=printed, secrets=secrets)
        if self._place.is_here and not start:
            return read_path(match.path, self._spec, name, read=read)
        sizes = [max(file.size, 0) for file in match.files]
        if len(sizes) > MAX_FETCHED_FILES or sum(sizes) - start > MAX_FETCHED_BYTES:
            limits = f"{MAX_FETCHED_BYTES >> 30} GiB or {MAX_FETCHED_FILES:,} files"
            raise InputError(f"{name} has more than {limits}; name fewer in `results`")
        with TemporaryDirectory(prefix="benchbot-results-") as temporary:
            copy = Path(temporary, _inside(match.path.parts[-1:]) if match.is_file else "folder")
            for file in match.files:
                inner = _inside(file.path.parts[len(match.path.parts) :])
                self._place.fetch(file.path, copy / inner, file.size - start, start)
            return read_path(copy, self._spec, name, read=read)

    def _appended_at(self, match: Match) -> int:
        """Where the new part of one of the user's files begins."""
        size, digest = self._earlier.get(match.path, (0, b""))
        grew = 0 < size < match.files[0].size
        return size if grew and self._place.call(files.digest, match.path, size) == digest else 0

    def _find(self) -> list[list[Match]]:
        if not self._patterns:
            return []
        return self._place.call(files.find, self._folders.checkout, self._patterns, within=True)


def _inside(parts: Sequence[str]) -> Path:
    """A path that cannot leave its folder."""
    return Path(*(part for part in parts if part not in ("..", "/", "//")))


def sizes(place: Place, checkout: Path, owed: Sequence[str], others: Sequence[str]) -> Reading:
    """Each of the globs in `owed` must match a file."""
    patterns, reading = list(dict.fromkeys([*owed, *others])), Reading("sizes", [])
    found = place.call(files.find, checkout, patterns) if patterns else []
    named = {m.name: float(file.size) for matches in found for m in matches for file in m.files}
    for name, size in named.items():
        reading.rows.append(Row(name, "size", "B", "lower", size, exact=True, origin="sizes"))
    for pattern, matches in zip(patterns, found, strict=False):
        if pattern in owed and not any(match.files for match in matches):
            reading.failures.append(Failure(pattern, "no such file", "size"))
    return reading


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
