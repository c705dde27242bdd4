"""A workload directory of rocprofiler-compute, and any table with a row for each dispatch."""

import re
from dataclasses import replace
from functools import cache

from bot.formats import rocprof_stats, roofline
from bot.formats.reading import Record, Results, Source, gpu_machine, table_records
from bot.formats.reading.naming import printable
from bot.units import parse_unit

_ROUNDED = re.compile(r"\d[.,]\d{1,9}e\+?\d\d", re.IGNORECASE)


def read(source: Source, results: Results) -> None:
    name_of = cache(lambda kernel: rocprof_stats.kernel_name(kernel, results))
    for start, end in (("starttimestamp", "endtimestamp"), ("beginns", "endns")):
        dispatches: dict[tuple[str, ...], tuple[float, float]] = {}
        for record in table_records(source, start, end, "kernelname"):
            if not (name := name_of(record.name("kernelname"))):
                continue
            first, last = _timestamp(record, start), _timestamp(record, end)
            if first is None or last is None:
                results.fail(name, "its timestamps are missing or rounded", "time")
                continue
            # The long layout repeats a dispatch for each counter, and the program is replayed for
            # each set of counters. The earliest pass counts.
            number = record.label("dispatchid") or str(first)
            key = name, number, record.label("gpuid"), record.label("pid")
            dispatches[key] = min((first, last), dispatches.get(key, (first, last)))
        for (name, *_), (first, last) in dispatches.items():
            results.add_time(name, last - first, parse_unit("ns"))


def _timestamp(record: Record, column: str) -> int | float | None:
    """An integer where possible, since timestamps pass what a float holds exactly."""
    text = record.text(column)
    if whole := re.fullmatch(r"(\d{1,30})(?:[.,]0)?", text):
        return int(whole[1])
    value = record.value(column)
    return None if isinstance(value, str) or value > 2**53 or _ROUNDED.fullmatch(text) else value


def _read_sysinfo(source: Source, results: Results) -> None:
    for record in table_records(source, "gpumodel"):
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


def _read_times(source: Source, results: Results) -> None:
    read(source, results)
    rocprof_stats.read(source, results)


#: A directory's files, and their readers. Of several files, the first that has results is used.
PARTS = (
    (("sysinfo.csv",), _read_sysinfo),
    (("timestamps.csv", "pmc_perf.csv", "pmc_kernel_top.csv"), _read_times),
    (("roofline.csv",), roofline.read),
)
