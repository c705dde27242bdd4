"""Entries from Google Benchmark's console table."""

import re
from collections.abc import Iterator
from itertools import pairwise

from bot.formats.google_benchmark.console_counters import counters, is_rest_of_counters
from bot.formats.google_benchmark.entries import Entry, damaged
from bot.formats.reading import NUMBER, Source, Unreadable

_HEADER = re.compile(r"(\s*Benchmark\s+Time)\s+CPU\s+Iterations(.*)", re.IGNORECASE)
_PROGRAM = re.compile(r"\s?Running (\S+)\s*")
_TIMES = re.compile(rf"\s({NUMBER}) ([num]?s)\s+{NUMBER} [num]?s\s+(\d{{1,20}})(?!\S)")
# A name, its padding, and at most the two times. A spread has percentages in their place.
_BEGUN = re.compile(rf"\S[^%]*\s\s{NUMBER}(?: [num]?s| [num])?\s*|\S+\s{{2,}}")
_ERROR = re.compile(r"\sERROR OCCURRED: '(.*)")
#: Two cells of a row, with the padding that a log does not have.
_PART = re.compile(r"(?<!\S)[num]?s\s\s+\d|\d [num]?s\s\s+[num]?s\s|\s\s\d[\d.e+]* [num]?s\s\s+\S")
_NAME = re.compile(r"\s?(\S*[^\s\d.]\S*(?: \S+)*?)\s\s+(?:[\d.]|[num]?s\s)")
_ENDS_A_LOG = re.compile(r"[.\s\])>#*=!|-]$")


def tables(source: Source) -> Iterator[tuple[str, list[Entry]]]:
    """Each table's program, if the text names it, and its entries."""
    if not source.mentions("iterations"):
        return
    lines = source.lines
    worded = (
        i for i, line in enumerate(source.folded_lines) if "cpuiterations" in line or "\t" in line
    )
    headers = [(i, header) for i in worded if (header := _HEADER.match(lines[i]))]
    program, above = "", 0
    for index, line in enumerate(lines[: headers[0][0]] if headers else ()):
        if _PART.search(line) and _TIMES.search(line):
            yield "", [damaged("", line, index + 1)]  # its header is lost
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
    #: How far each entry's time stands from where the header puts it.
    shifts: list[tuple[Entry, int]] = []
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
            shifts.append((entry, times.end(2) - edge + len(times[2]) % 2))
        else:
            _note_damage(lines, index, found)
    _mend_names(shifts, {entry.line for entry in found}, lines)
    return found


def _note_damage(lines: list[str], index: int, found: list[Entry]) -> None:
    """A line that is no row may be a part of one."""
    line = lines[index]
    above = found[-1] if found and found[-1].line == index else None
    if above and is_rest_of_counters(line, lines[index - 1]):
        above.error = above.error or Unreadable.line(lines[index - 1])
    elif _PART.search(line) and not (above and above.error):
        named = _NAME.match(line)
        found.append(damaged(named[1] if named else "", line, index + 1))


def _mend_names(shifts: list[tuple[Entry, int]], rows: set[int | None], lines: list[str]) -> None:
    """Names are padded to one width. So a shifted row has text before its name, or lost a part."""
    aligned = any(shift == 0 for _, shift in shifts)
    for entry, shift in shifts:
        line = entry.line or 0
        if aligned and 0 < shift < len(entry.name) and _ENDS_A_LOG.search(entry.name[:shift]):
            entry.name = entry.name[shift:]
        elif entry.name.startswith(".."):
            entry.name = entry.name.lstrip(".") or entry.name
        elif aligned and shift < 0 and line - 1 not in rows and lines[line - 2].strip("- "):
            entry.name, entry.label = "", lines[line - 1]
            entry.error = Unreadable.line(entry.label)


def _refuse_cut_row(source: Source, entries: list[Entry]) -> None:
    last = entries[-1] if entries else None
    if last and last.line == len(source.lines) and last.error is None:
        return
    source.refuse_cut_row(_BEGUN)
    if last and last.name and not _ERROR.search(source.lines[-1]) and "%" not in source.lines[-1]:
        # Only its likeness to the name above tells a part of a name from a word of a log.
        source.refuse_cut_row(re.compile(rf"{re.escape(last.name[:3])}\S*\s?"))
