"""A workload directory of rocprofiler-compute, and any table with a row for each dispatch."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from bot.formats import rocprof_stats
from bot.formats.reading import (
    FormatError,
    Results,
    Source,
    Table,
    TableRow,
    Unreadable,
    as_number,
    find_tables,
    gpu_machine,
    table_records,
)
from bot.formats.reading.naming import printable
from bot.units import parse_unit

#: Where a directory has its kernels' times, by the profiler's version. The first with any is used.
TIME_FILES = (
    "timestamps.csv",
    "pmc_perf.csv",
    "results_*.csv",
    "out/*/*/*.db",
    "pmc_kernel_top.csv",
)
_WHOLE = re.compile(r"(\d{1,30})(?:[.,]0)?")
_ROUNDED = re.compile(r"\d[.,]\d{1,9}e\+?\d\d", re.IGNORECASE)
_NO_TIMESTAMPS = Unreadable("its timestamps are missing or rounded", in_damaged_line=False)
_NANOSECONDS = parse_unit("ns")
_GRID = ("gridsize", "grd", "gridsizex", "gridsizey", "gridsizez")


class Dispatch(NamedTuple):
    kernel: str
    #: How many work items it had, or empty.
    grid: str
    nanoseconds: float | Unreadable | None


def read(source: Source, results: Results) -> None:
    for table, start, end in _tables(source):
        add_dispatches(_dispatches(table, start, end), results, set())


def read_times(source: Source, results: Results, known: set[str]) -> None:
    """One file of a directory. `known` is the kernels that an earlier pass has timed."""
    for table, start, end in _tables(source):
        add_dispatches(_dispatches(table, start, end), results, known)
    rocprof_stats.read(source, results)


def add_dispatches(dispatches: Iterable[Dispatch], results: Results, known: set[str]) -> None:
    """Dispatches of a kernel are repetitions if their grids have one size."""
    results.begin(settings=("grid",))
    times: dict[tuple[str, str], list[object]] = defaultdict(list)
    for kernel, grid, nanoseconds in dispatches:
        if kernel not in known:
            times[kernel, grid].append(nanoseconds)
    for (kernel, grid), values in times.items():
        known.add(kernel)
        if name := rocprof_stats.kernel_name(kernel, results):
            results.describe({"grid": grid})
            for value in values:
                results.add_time(name, value, _NANOSECONDS)


def _tables(source: Source) -> Iterator[tuple[Table, str, str]]:
    for start, end in (("starttimestamp", "endtimestamp"), ("beginns", "endns")):
        for table in find_tables(source, (start, end, "kernelname")):
            yield table, start, end


def _dispatches(table: Table, start: str, end: str) -> Iterator[Dispatch]:
    # The long layout repeats a dispatch for each counter, and the program is replayed for each
    # set of counters. The earliest pass counts.
    earliest: dict[tuple[str, ...], tuple[float, float]] = {}
    grid_columns = [column for column in _GRID if column in table.places]
    for record in table.records:
        kernel = record.name("kernelname")
        if "\n" in kernel:  # we cannot tell which kernel it was, so refuse the file
            raise FormatError("other text has landed inside a kernel's name", record.line)
        record.require("kernelname", "dispatchid", "gpuid", *grid_columns)
        grid = _grid(tuple(map(record.label, grid_columns)))
        first, last = _timestamp(record, start), _timestamp(record, end)
        if first is None or last is None:
            yield Dispatch(kernel, grid, record.damage or _NO_TIMESTAMPS)
            continue
        number = record.label("dispatchid") or str(first)
        key = kernel, grid, number, record.label("gpuid"), record.label("pid")
        earliest[key] = min((first, last), earliest.get(key, (first, last)))
    for (kernel, grid, *_), (first, last) in earliest.items():
        yield Dispatch(kernel, grid, as_number(last - first))


@lru_cache(maxsize=1024)
def _grid(sizes: tuple[str, ...]) -> str:
    whole = sizes and all(re.fullmatch(r"[0-9]{1,20}", size) for size in sizes)
    return str(math.prod(map(int, sizes))) if whole else ""


def _timestamp(record: TableRow, column: str) -> int | float | None:
    """An integer where possible, since timestamps pass what a float holds exactly."""
    text = record.text(column)
    if not record.damage and (whole := _WHOLE.fullmatch(text)):
        return int(whole[1])
    value = record.value(column)
    if not isinstance(value, float) or value > 2**53 or _ROUNDED.fullmatch(text):
        return None
    return value


def read_sysinfo(source: Source, results: Results) -> None:
    for record in table_records(source, results, "gpumodel"):
        if machine := gpu_machine(record.text("gpumodel"), record.text("gpuarch")):
            units = re.fullmatch(r"\d{1,5}", record.label("cupergpu"))
            modes = [record.text(key).upper() for key in ("computepartition", "memorypartition")]
            partition = "/".join(mode for mode in modes if mode not in ("", "NA", "N/A"))
            results.machine = replace(
                machine,
                compute_units=int(units[0]) if units else None,
                partition=printable(partition) or None,
                rocm=printable(record.text("rocmversion").partition("-")[0]) or None,
            )
