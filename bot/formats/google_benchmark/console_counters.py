"""The counters at the end of a row of Google Benchmark's console table."""

import re
from collections.abc import Iterator
from itertools import takewhile, zip_longest

from bot.formats.google_benchmark.entries import counter_unit
from bot.formats.reading import NUMBER
from bot.units import Unit

_AMOUNT = re.compile(rf"({NUMBER})([kKMGTPEmunpfa]?)(i?)(/s|s|)")
# Before 2018 the two rates had no names.
_OLD_RATE = re.compile(rf"(?<!\S)({NUMBER}[kMGT]?)(B| items)/s")
# A counter's name is right-aligned in ten places or more, and may hold spaces.
_COLUMN = re.compile(r" (.{9,200}?\S)(?=$| (?!.{0,8}\S  ).{10})")
_POWERS = {"": 0, "K": 1} | {p: i for i, p in enumerate("afpnum kMGTPE", -6)}
_RATES = ("bytes_per_second", "items_per_second")


def counters(rest: str, columns: str) -> Iterator[tuple[str, object, Unit]]:
    for amount, kind in _OLD_RATE.findall(rest):
        name = "bytes_per_second" if kind == "B" else "items_per_second"
        yield _counter(name, amount, binary=True)
    words = _OLD_RATE.sub("", rest).split()
    if columns and "usercounters" not in columns.lower():
        amounts = list(takewhile(_AMOUNT.fullmatch, words))
        names = columns.split()
        if len(names) != len(amounts):
            names = [name.strip() for name in _COLUMN.findall(columns)]
        # If a cell is missing, we cannot tell which column the others belong to.
        whole = len(amounts) >= len(names)
        for name, amount in zip_longest(names, amounts[: len(names)] * whole, fillvalue=""):
            yield _counter(name, amount)
        return
    begun: list[str] = []
    for word in words:
        name, _, amount = word.rpartition("=")
        if name and (_AMOUNT.fullmatch(amount) or not amount or name in _RATES):
            yield _counter(" ".join([*begun, name]), amount)
            begun = []
        elif name:
            return  # the label, which comes last, has begun
        else:
            begun.append(word)


def _counter(name: str, amount: str, *, binary: bool = False) -> tuple[str, object, Unit]:
    unit = counter_unit(name)
    if not (match := _AMOUNT.fullmatch(amount)):
        return name, amount, unit
    number, prefix, marked_binary, per = match.groups()
    # Byte rates have binary prefixes, however a version spells them.
    step = 1024.0 if binary or marked_binary or name == "bytes_per_second" else 1000.0
    if per and not unit.base:
        unit = unit._replace(better="higher" if per == "/s" else "lower")
    return name, float(number) * step ** _POWERS[prefix], unit
