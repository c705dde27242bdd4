"""What rocprofv3 writes: a database, or before ROCm 7 a CSV file of kernels and one of copies."""

import csv
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from bot.formats import rocpd
from bot.formats.reading import FormatError
from bot.traces.events import Event, Events, Progress, collect
from bot.traces.limits import TraceError

_NANOSECOND = 1e-9
_KERNELS, _COPIES = "kernel_trace.csv", "memory_copy_trace.csv"
_MAX_LINE = 1 << 17


def recognises(path: Path) -> bool:
    return path.name.endswith(_KERNELS) or rocpd.is_database(path)


def read(path: Path, on_progress: Progress) -> Events:
    """A file is one process. Its GPUs share a timeline, since a copy belongs to two devices."""
    if rocpd.is_database(path):
        events = ((name, 0, start, end - start) for name, start, end in rocpd.intervals(path))
        try:
            return collect(events, _NANOSECOND, on_progress)
        except FormatError as error:
            raise TraceError(str(error)) from None
    copies = path.with_name(path.name.removesuffix(_KERNELS) + _COPIES)
    lines = chain(_lines(path, "kernel_name"), _lines(copies, None) if copies.is_file() else ())
    return collect(lines, _NANOSECOND, on_progress)


def _lines(path: Path, name_column: str | None) -> Iterator[Event]:
    """It can take gigabytes, so it is never held whole."""
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        lines = csv.reader(iter(lambda: file.readline(_MAX_LINE), ""))
        try:
            if not (header := [each.lower() for each in next(lines, [])]):
                return
            start, end = header.index("start_timestamp"), header.index("end_timestamp")
            name = header.index(name_column) if name_column else None
            for cells in filter(None, lines):
                first, last = int(cells[start]), int(cells[end])
                if len(cells) != len(header) or not 0 <= first <= last < 1 << 64:
                    raise ValueError
                yield None if name is None else cells[name], 0, first, last - first
        except (csv.Error, ValueError, IndexError):
            raise TraceError(f"line {lines.line_num} cannot be read") from None
