"""Benchmarks from Catch2's console, where what they print lands inside the table."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from bot.formats.catch2.timing import FAILED_CHECK, CatchTiming, fail_all
from bot.formats.reading import NUMBER, Source, Unreadable

_TIME = rf"({NUMBER}) (ns|us|ms|s|m)"
_HEADER = re.compile(r"\s*(benchmark name\s+)samples\s+iterations\s+(mean)?")
_COUNTS = re.compile(rf"(?<!\S)\d+\s+\d+\s+{_TIME}(?!\S)")
_ESTIMATES = re.compile(rf"(?<!\S){_TIME}\s+{_TIME}\s+{_TIME}\s*$")
_PART = re.compile(rf"(?:^|\s\s){_TIME}(?:\s\s|\s?$)|\s{{9}}\d+\s{{6,}}\d+\s\s")
# A truncated row: the padded name, then only some of the counts and the time.
_BEGUN = re.compile(rf"\S.*\s\s\d+(?:\s+{NUMBER}(?: [nu]?)?)?\s*")
_FAILED = re.compile(r"Benchmark failed \((.*)")
_FAILED_CHECK = re.compile(r"[:(]\d+\)?: FAILED:")
_RULE = re.compile(r"\s?-{40,}\s*")
_DOTS = re.compile(r"\s?\.{40,}\s*")
_CONSOLE_WIDTH = 79


def benchmarks(source: Source) -> Iterator[CatchTiming]:
    if not source.mentions("benchmark name samples iterations"):
        return
    source.refuse_cut_row(_BEGUN)
    for _, sections in groupby(_sections(source.lines), key=lambda each: each[0][:1]):
        found: list[CatchTiming] = []
        failed = False
        for title, parts in sections:
            found += _section(title, parts)
            failed |= any(_FAILED_CHECK.search(line) for part in parts for line in part)
        if failed:
            fail_all(found, FAILED_CHECK)
        yield from found


def _sections(lines: list[str]) -> Iterator[tuple[list[str], list[list[str]]]]:
    """Each title, and the parts below it. Rules divide a title, its place, and each table."""
    parts: list[list[str]] = [[]]
    for line in lines:
        if _RULE.match(line):
            parts.append([])
        else:
            parts[-1].append(line)
    headed = [any(map(_HEADER.match, part)) for part in parts]
    titles = [
        index
        for index in range(1, len(parts) - 1)
        if not headed[index]
        and not headed[index - 1]
        and (headed[index + 1] or any(map(_DOTS.fullmatch, parts[index + 1])))
    ]
    yield [], parts[: titles[0]] if titles else parts
    for index, end in pairwise([*titles, len(parts)]):
        yield [line for line in parts[index] if line.strip()], parts[index + 1 : end]


def _section(title: list[str], parts: list[list[str]]) -> list[CatchTiming]:
    found: list[CatchTiming] = []
    for part, below in pairwise([*parts, []]):
        if header := next(filter(None, map(_HEADER.match, part)), None):
            table = _CatchTable(_joined(title), header.end(1), analysed=not header[2])
            found += table.read(below)
        elif not found and any(map(_COUNTS.search, below)):
            found.append(
                CatchTiming(
                    "", _joined(title) or "a table", error=Unreadable("its header is not whole")
                )
            )
    for above, line in pairwise(title):
        # Sections are indented, so any other line is the rest of a title that wrapped.
        if not line.startswith(" ") and not _wraps(above, line, _CONSOLE_WIDTH):
            fail_all(found, Unreadable("other text has landed in a title"))
    return found


class _CatchTable:
    """A benchmark has a line of counts, one that starts with the mean, and one for the spread.

    A long name wraps, onto the lines before the counts or beside the estimates.
    """

    def __init__(self, title: str, width: int, *, analysed: bool) -> None:
        self._title, self._width, self._analysed = title, width, analysed
        self._found: list[CatchTiming] = []
        #: The lines since the last benchmark.
        self._above: list[str] = []
        self._pieces: list[str] = []
        self._estimates: list[re.Match[str]] | None = None

    def read(self, lines: list[str]) -> list[CatchTiming]:
        for line in lines:
            if failed := _FAILED.search(line):
                start = line[: failed.start()]
                if self._estimates is None or start.strip():
                    self._begin(_COUNTS.sub("", start), line)
                self._end(error=failed[1].rstrip().removesuffix(")"))
            elif (counts := _COUNTS.search(line)) and not self._is_in_name(counts):
                self._begin(line[: counts.start()], line)
                if not self._analysed:
                    whole = not line[counts.end() :].strip()
                    self._end(counts[1], counts[2], None if whole else Unreadable.line(line))
            elif self._estimates is not None:
                self._add_estimates(self._estimates, line)
            elif _PART.search(line) and not self._follows_failure():
                self._begin(line[: self._width] if line[:1].isalpha() else "", line)
                self._end(error=Unreadable.line(line))
            else:
                self._above.append(line)
        self._end_unfinished()
        return self._found

    def _is_in_name(self, counts: re.Match[str]) -> bool:
        """Where a count is blank, a number that ends the name looks like one."""
        before = counts.string[: counts.start()]
        return (
            bool(before.strip())
            and "  " not in before
            and " " * 9 in counts[0]
            and counts.start() < self._width - 9
        )

    def _follows_failure(self) -> bool:
        return bool(self._found and self._found[-1].error and not self._above)

    def _begin(self, last_piece: str, line: str) -> None:
        self._end_unfinished()
        above, pieces = self._above, [last_piece]
        if not last_piece.strip():
            # What the benchmark printed stands after its padded name, and on the lines below.
            padded = [i for i, text in enumerate(above) if self._starts_with_a_name(text)]
            if padded:
                above, pieces = above[: padded[-1]], [above[padded[-1]][: self._width]]
        for text in reversed(above[-20:]):
            # The table pads its lines. Where the padding was trimmed, only a full line wraps.
            is_padded = len(text) > self._width and not text[self._width :].strip()
            is_full = len(text) < self._width and _wraps(text, pieces[0], self._width - 2)
            if not text.strip():
                break
            if is_padded or (is_full and not line.endswith(" ")):
                pieces.insert(0, text)
        self._pieces, self._estimates, self._above = pieces, [], []

    def _starts_with_a_name(self, line: str) -> bool:
        return line[:1].strip() != "" and line[self._width - 2 : self._width] == "  "

    def _add_estimates(self, estimates: list[re.Match[str]], line: str) -> None:
        if found := _ESTIMATES.search(line):
            self._pieces.append(line[: found.start()])
            estimates.append(found)
        if len(estimates) == 2:
            mean, spread = estimates
            parted = mean.start() == 0 < spread.start()
            self._end(mean[1], mean[2], Unreadable.line(mean.string) if parted else None)

    def _end_unfinished(self) -> None:
        if self._estimates is not None:
            self._end(error=Unreadable("a result is cut short, or has other text in it"))

    def _end(self, mean: str = "", unit: str = "ns", error: str | Unreadable | None = None) -> None:
        if not (name := _joined(self._pieces)):
            name, error = "a benchmark", error or Unreadable("a name cannot be read")
        self._found.append(CatchTiming(self._title, name, mean, unit, error))
        self._pieces, self._estimates = [], None


def _wraps(line: str, below: str, width: int) -> bool:
    """Whether the first word of `below` would not have fitted on `line`."""
    words = below.split()
    return bool(words) and len(line.rstrip()) + 1 + len(words[0]) >= width


def _joined(pieces: list[str]) -> str:
    """Wrapped text on one line. The table hyphenates a word that is wider than its column."""
    wrapped = "\n".join(filter(None, map(str.strip, pieces)))
    return " ".join(wrapped.replace("-\n", "").split())
