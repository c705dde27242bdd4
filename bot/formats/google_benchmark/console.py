"""Entries from Google Benchmark's console table."""

import re
from collections.abc import Iterator
from itertools import pairwise

from bot.formats.google_benchmark.console_counters import counters
from bot.formats.google_benchmark.entries import Entry, damaged
from bot.formats.reading import NUMBER, Source

_HEADER = re.compile(r"(\s*Benchmark\s+Time)\s+CPU\s+Iterations(.*)", re.IGNORECASE)
_PROGRAM = re.compile(r"\s?Running (\S+)\s*")
_TIMES = re.compile(rf"\s({NUMBER}) ([num]?s)\s+{NUMBER} [num]?s\s+(\d{{1,20}})(?!\S)")
# A truncated row: a padded name and at most the two times. A spread has percentages in their place.
_BEGUN = re.compile(rf"\S[^%]*\s\s{NUMBER}(?: [num]?s| [num])?\s*|\S+\s{{2,}}")
_ERROR = re.compile(r"\sERROR OCCURRED: '(.*)")
#: Two cells of a row, with the padding that a log does not have.
_PART = re.compile(r"(?<!\S)[num]?s\s\s+\d|\d [num]?s\s\s+[num]?s\s|\s\s\d[\d.e+]* [num]?s\s\s+\S")
_TIME_WIDTH = 10


def tables(source: Source) -> Iterator[tuple[str, list[Entry]]]:
    """Each table's program, if the text names it, and its entries."""
    if not source.mentions("iterations"):
        return
    lines = source.lines
    worded = sorted({*source.lines_with("cpuiterations"), *source.lines_with("\titerations")})
    headers = [(i, header) for i in worded if (header := _HEADER.match(lines[i]))]
    program, above = "", 0
    for index, line in enumerate(lines[: headers[0][0]] if headers else ()):
        if _PART.search(line) and _TIMES.search(line):
            yield "", [damaged(line, index + 1)]  # its header is lost
    for (start, header), (end, _) in pairwise([*headers, (len(lines), None)]):
        assert header
        named = [each[1] for each in map(_PROGRAM.fullmatch, lines[above:start]) if each]
        program, above = named[-1] if named else program, start
        entries = _entries(lines, range(start + 1, end), header)
        if end == len(lines):
            _refuse_cut_row(source, entries)
        yield program, entries


def _entries(lines: list[str], body: range, header: re.Match[str]) -> list[Entry]:
    columns, edge = header[2].rstrip(), header.end(1)
    found: list[Entry] = []
    aligned, shifted = False, []
    for index in body:
        line = lines[index]
        if "ERROR" in line and (error := _ERROR.search(line)):
            name = line[: error.start()].strip() or "a benchmark"
            found.append(Entry(name, error=error[1].rstrip().removesuffix("'")))
        elif (times := _TIMES.search(line)) and (name := line[: times.start()].strip()):
            entry = Entry(name, int(times[3]), float(times[1]), times[2], line=index + 1)
            if (rest := line[times.end() :]) or columns:
                entry.counters = list(counters(rest, columns))
                entry.label = "" if entry.counters else rest
            found.append(entry)
            shift = times.end(2) - edge + len(times[2]) % 2
            aligned |= not shift
            if shift and _has_room(name, times):
                shifted.append(damaged(line, index + 1))
        elif _PART.search(line):
            found.append(damaged(line, index + 1))
    # Names are padded to one width, so a misaligned row is damaged.
    return found + shifted if aligned else found


def _has_room(name: str, times: re.Match[str]) -> bool:
    """A very long name or time pushes the rest of its row aside, too."""
    return len(times[1]) <= _TIME_WIDTH and len(name) < times.end(1) - _TIME_WIDTH - 1


def _refuse_cut_row(source: Source, entries: list[Entry]) -> None:
    last = entries[-1] if entries else None
    if last and last.line == len(source.lines) and last.error is None:
        return
    source.refuse_cut_row(_BEGUN)
    if last and last.name and not _ERROR.search(source.lines[-1]) and "%" not in source.lines[-1]:
        # Treat a last word as a truncated name only if it starts like the name above.
        source.refuse_cut_row(re.compile(rf"{re.escape(last.name[:3])}\S*\s?"))
