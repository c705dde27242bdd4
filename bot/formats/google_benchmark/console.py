"""Entries from Google Benchmark's console table."""

import re
from collections.abc import Iterator
from itertools import takewhile, zip_longest

from bot.formats.google_benchmark.entries import Entry, counter_unit
from bot.formats.reading import NUMBER, Source
from bot.units import Unit

_HEADER = re.compile(r"\s*Benchmark\s+Time\s+CPU\s+Iterations(.*)", re.IGNORECASE)
_TIMES = re.compile(rf"\s({NUMBER}) ([num]?s)\s+{NUMBER} [num]?s\s+(\d{{1,20}})(?!\S)")
# A name, its padding, and at most the two times. A spread has percentages in their place.
_BEGUN = re.compile(rf"\S[^%]*\s\s{NUMBER}(?: [num]?s| [num])?\s*|\S+\s{{2,}}")
_ERROR = re.compile(r"\sERROR OCCURRED: '(.*)")
_AMOUNT = re.compile(rf"({NUMBER})([kKMGTPEmunpfa]?)(i?)(/s|s|)")
# Before 2018 the two rates had no names.
_OLD_RATE = re.compile(rf"(?<!\S)({NUMBER}[kMGT]?)(B| items)/s")
# A counter's name is right-aligned in ten places or more, and may hold spaces.
_COLUMN = re.compile(r" (.{9,200}?\S)(?=$| (?!.{0,8}\S  ).{10})")
_POWERS = {"": 0, "K": 1} | {p: i for i, p in enumerate("afpnum kMGTPE", -6)}


def entries(source: Source) -> Iterator[Entry]:
    if not source.mentions("iterations"):
        return
    columns, latest = None, ""
    for number, line in enumerate(source.lines, 1):
        if header := _HEADER.match(line):
            columns = header[1].rstrip()
        elif columns is None:
            continue
        elif error := _ERROR.search(line):
            if name := line[: error.start()].strip():
                yield Entry(name, error=error[1].rstrip().removesuffix("'"))
        elif (times := _TIMES.search(line)) and (name := line[: times.start()].strip()):
            counters = list(_counters(line[times.end() :], columns))
            yield Entry(name, int(times[3]), float(times[1]), times[2], counters, line=number)
            latest = name
        elif number == len(source.lines):
            source.refuse_cut_row(_BEGUN)
            if latest:
                # Only its likeness to the name above tells a part of a name from a word of a log.
                source.refuse_cut_row(re.compile(rf"{re.escape(latest[:3])}\S*\s?"))


def _counters(rest: str, columns: str) -> Iterator[tuple[str, object, Unit]]:
    for amount, kind in _OLD_RATE.findall(rest):
        name = "bytes_per_second" if kind == "B" else "items_per_second"
        yield _counter(name, amount, binary=True)
    words = _OLD_RATE.sub("", rest).split()
    if columns and "usercounters" not in columns.lower():
        amounts = list(takewhile(_AMOUNT.fullmatch, words))
        names = columns.split()
        if len(names) != len(amounts):
            names = [name.strip() for name in _COLUMN.findall(columns)]
        for name, amount in zip_longest(names, amounts[: len(names)], fillvalue=""):
            yield _counter(name, amount)
        return
    begun: list[str] = []
    for word in words:
        name, _, amount = word.rpartition("=")
        if name and _AMOUNT.fullmatch(amount):
            yield _counter(" ".join([*begun, name]), amount)
            begun = []
        else:
            begun.append(word)


def _counter(name: str, amount: str, *, binary: bool = False) -> tuple[str, object, Unit]:
    unit = counter_unit(name)
    if not (match := _AMOUNT.fullmatch(amount)):
        return name, amount, unit
    number, prefix, marked_binary, per = match.groups()
    # Byte rates have binary prefixes, however a version spells them.
    step = 1024.0 if binary or marked_binary or name == "bytes_per_second" else 1000.0
    if per and not unit.better:
        unit = unit._replace(better="higher" if per == "/s" else "lower")
    return name, float(number) * step ** _POWERS[prefix], unit
