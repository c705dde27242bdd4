"""Time by kernel: rocprofv3's `--stats` or `--summary`, rocprof, or pmc_kernel_top.csv."""

import re

from bot.formats.reading import Record, Results, Source, find_tables, table_records
from bot.units import parse_unit

#: What differs between two builds of one kernel: the descriptor's suffix, the inode of an OpenMP
#: kernel's source file, and the namespaces that hold a library's version.
_UNSTABLE = re.compile(
    r"(?:\.kd| \[clone \.kd\]| \(\.kd\))$"
    r"|(?<=^__omp_offloading)_[0-9a-f]+_[0-9a-f]+"
    r"|\b(?:ROCPRIM|HIPCUB|THRUST|CUB)_\d\w*_NS::"
)


def read(source: Source, results: Results) -> None:
    for record in table_records(source, results, "averagens", "name", "calls"):
        _add(record, "name", "averagens", "ns", results)
    for unit in ("ns", "us", "ms", "s"):
        for record in table_records(source, results, f"median{unit}", "kernelname", "count"):
            _add(record, "kernelname", f"median{unit}", unit, results)
    for unit in ("nsec", "usec", "msec", "sec"):
        _add_summaries(source, unit, results)


def _add_summaries(source: Source, unit: str, results: Results) -> None:
    """A run may have a summary for each domain and one for all, which repeats their rows."""
    titles: set[str] = set()
    seen: set[tuple[str, ...]] = set()
    for table in find_tables(source, (f"average{unit}", "name", "calls")):
        above = source.folded_lines[max(table.line - 4, 0) : table.line - 1]
        title = next((line for line in reversed(above) if line.endswith("summary")), "")
        if title in titles:  # another run
            titles, seen = set(), set()
        titles.add(title)
        results.begin(table.line)
        for record in table.records:
            row = tuple(map(record.text, ("name", "calls", f"duration{unit}", f"average{unit}")))
            if row not in seen:
                seen.add(row)
                _add(record, "name", f"average{unit}", unit, results)


def _add(record: Record, name_column: str, column: str, unit: str, results: Results) -> None:
    """Each row is already an average. Two of one name are kernels whose names were truncated."""
    if name := kernel_name(record.name(name_column), results):
        results.separate({"domain": record.text("domain")})
        results.add_time(name, record.value(column), parse_unit(unit))


def kernel_name(printed: str, results: Results) -> str | None:
    """The row's name, or None for the runtime's own copy and fill kernels."""
    if printed.startswith("__amd_rocclr_"):
        return None
    may_differ = ".kd" in printed or "_NS::" in printed or printed.startswith("__omp")
    return results.distinct(_UNSTABLE.sub("", printed) if may_differ else printed, printed)
