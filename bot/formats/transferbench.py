"""TransferBench: for each test, a line for each transfer and one for them all."""

import re

from bot.formats.reading import NUMBER, Results, Source
from bot.units import parse_unit

_TEST = re.compile(r"\s*Test (\d+):")
_STARTS = re.compile(r"[\s|│]*(?:(Transfer) +\d+|Aggregate \(CPU\))\s*[|│]")
_MEASURED = re.compile(
    rf"\s*({NUMBER}) GB/s\s*[|│]\s*({NUMBER}) ms\s*[|│]\s*(\d{{1,20}}) bytes\s*[|│]([^|│]*)"
)
_ROUTE = re.compile(r"\s*(\w+) *-> *(\w+(?:\.\w+)?:\d+|\w+) *-> *(\w+)\s*")
_PART = re.compile(r"GB/s\s*[|│]\s*\S+ ms\s*[|│]\s*\d+ bytes\s*[|│].*(?:->|Overhead)")
#: The time has three decimals, which is too coarse for smaller transfers.
_MIN_BYTES_FOR_TIME = 1 << 24


def read(source: Source, results: Results) -> None:
    if " bytes" not in source.prose or "GB/s" not in source.prose:
        return
    for number, line in enumerate(source.lines, 1):
        if test := _TEST.match(line):
            results.begin(number, {"test": test[1]})
        elif start := _STARTS.match(line):
            results.separate()
            _add(line, start, results)
        elif _PART.search(line):
            results.unreadable(line)


def _add(line: str, start: re.Match[str], results: Results) -> None:
    measured = _MEASURED.match(line, start.end())
    route = _ROUTE.fullmatch(measured[4]) if measured and start[1] else None
    if not measured or (start[1] and not route):
        results.unreadable(line)
        return
    name = f"{' -> '.join(route.groups()) if route else 'aggregate'} {measured[3]} B"
    results.add(name, "bandwidth", measured[1], parse_unit("GB/s"))
    if int(measured[3]) >= _MIN_BYTES_FOR_TIME:
        results.add_time(name, measured[2], parse_unit("ms"))
