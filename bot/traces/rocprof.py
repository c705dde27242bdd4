"""What rocprofv3 writes: a database, or before ROCm 7 a CSV file of kernels and one of copies."""

import csv
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from bot.formats import rocpd
from bot.formats.reading import FormatError
from bot.traces.agents import Record, on_gpus
from bot.traces.events import Events, Progress, collect
from bot.traces.limits import TraceError

_NANOSECOND = 1e-9
_KERNELS, _COPIES = "kernel_trace.csv", "memory_copy_trace.csv"
_MAX_LINE = 1 << 17
_OF_KERNEL, _OF_COPY = ("agent_id", "agent_id"), ("destination_agent_id", "source_agent_id")


def recognises(path: Path) -> bool:
    return path.name.endswith(_KERNELS) or rocpd.is_database(path)


def read(path: Path, on_progress: Progress) -> Events:
    """A file is one process."""
    if rocpd.is_database(path):
        try:
            return collect(on_gpus(rocpd.intervals(path)), _NANOSECOND, on_progress)
        except FormatError as error:
            raise TraceError(str(error)) from None
    copies = path.with_name(path.name.removesuffix(_KERNELS) + _COPIES)
    lines = chain(_lines(path, "kernel_name"), _lines(copies, None) if copies.is_file() else ())
    return collect(on_gpus(lines), _NANOSECOND, on_progress)


def _lines(path: Path, name_column: str | None) -> Iterator[Record]:
    """It can take gigabytes, so it is never held whole."""
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        lines = csv.reader(iter(lambda: file.readline(_MAX_LINE), ""))
        try:
            if not (header := [each.lower() for each in next(lines, [])]):
                return
            start, end = header.index("start_timestamp"), header.index("end_timestamp")
            name = header.index(name_column) if name_column else None
            columns = _OF_KERNEL if name_column else _OF_COPY
            agents = [header.index(each) for each in columns if each in header]
            for cells in filter(None, lines):
                first, last = int(cells[start]), int(cells[end])
                if len(cells) != len(header) or not 0 <= first <= last < 1 << 64:
                    raise ValueError
                agent, source = (cells[agents[0]], cells[agents[-1]]) if agents else (None, None)
                yield None if name is None else cells[name], agent, source, first, last - first
        except (csv.Error, ValueError, IndexError):
            raise TraceError(f"line {lines.line_num} cannot be read") from None
