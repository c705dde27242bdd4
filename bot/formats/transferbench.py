"""TransferBench: a line for each transfer and one for them all, or a matrix of devices."""

import re

from bot.formats.reading import NUMBER, Results, Source
from bot.results import Count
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
_CORNER = re.compile(r"\s*SRC(?:\+EXE)?\\(?:EXE\+)?DST(?:\+EXE)?((?:\s+[CG]PU \d+)+)(.*)")
_DEVICE = re.compile(r"[CG]PU \d+")
#: With SHOW_ITERATIONS, lines for the spread follow each row.
_MATRIX_ROW = re.compile(r"\s*([CG]PU \d+)(?!\s+(?:min|max|sd)\s)\s+(<->|->|<-)?(.*)")
_CELL = re.compile(rf"{NUMBER}|N/A")
_SIZE = re.compile(r"Bytes Per Direction\W+(\d{1,20})|\[(\d{1,20}) bytes per Transfer\]")
_KIND = re.compile(r"(Unidirectional|Bidirectional|All-To-All)", re.IGNORECASE)
_BORDERS = str.maketrans(",|│", "   ")


def read(source: Source, results: Results) -> None:
    if _has_corner(source.prose):
        _read_matrices(source, results)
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


def _has_corner(text: str) -> bool:
    """`EXE` stands beside the device that copies. With USE_REMOTE_READ, that is the destination."""
    return "\\DST" in text or "\\EXE+DST" in text


def _read_matrices(source: Source, results: Results) -> None:
    """`p2p` and `a2a` have a row for each source, and a column for each destination, in GB/s."""
    kind, work, targets, width = "", None, list[str](), 0
    for number, line in enumerate(source.lines, 1):
        line = line.translate(_BORDERS)
        if size := _SIZE.search(line):
            work = {"bytes": Count(float(size[1] or size[2]), float(size[1] or size[2]))}
        elif title := _KIND.search(line):
            kind, targets = title[1].lower().replace("unidirectional", ""), []
        elif corner := _CORNER.match(line):
            targets = _DEVICE.findall(corner[1])
            width = len(targets) + len(corner[2].split())  # the totals
            results.begin(number)
        elif _has_corner(line) and _DEVICE.search(line):
            results.unreadable(line)
        elif targets and (row := _MATRIX_ROW.match(line)):
            cells = row[3].split()
            if len(cells) != width or not all(map(_CELL.fullmatch, cells)):
                results.unreadable(line)
                continue
            for target, cell in zip(targets, cells, strict=False):
                name = f"{kind} {row[1]} {row[2] or '->'} {target}".strip()
                if not results.is_blank(name, "bandwidth", cell):
                    results.add(name, "bandwidth", cell, parse_unit("GB/s"), work=work)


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
