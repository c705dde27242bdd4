"""Time by kernel: rocprofv3's `--stats` or `--summary`, rocprof, or pmc_kernel_top.csv."""

import re

from bot.formats.reading import Results, Source, Table, find_tables, fold
from bot.units import parse_unit

#: What differs between two builds of one kernel: the descriptor's suffix, the inode of an OpenMP
#: kernel's source file, and the namespaces that hold a library's version.
_UNSTABLE = re.compile(
    r"(?:\.kd| \[clone \.kd\]| \(\.kd\))$"
    r"|(?<=^__omp_offloading)_[0-9a-f]+_[0-9a-f]+"
    r"|\b(?:ROCPRIM|HIPCUB|THRUST|CUB)_\d\w*_NS::"
)


def read(source: Source, results: Results) -> None:
    for table in find_tables(source, ("averagens", "name", "calls")):
        _add(table, "name", "averagens", "ns", results)
    for unit in ("ns", "us", "ms", "s"):
        for table in find_tables(source, (f"median{unit}", "kernelname", "count")):
            _add(table, "kernelname", f"median{unit}", unit, results)
    for unit in ("nsec", "usec", "msec", "sec"):
        _add_summaries(source, unit, results)


def _add_summaries(source: Source, unit: str, results: Results) -> None:
    """A run may have a summary for each domain and one for all, which repeats their rows."""
    titles: set[str] = set()
    seen: set[tuple[str, ...]] = set()
    for table in find_tables(source, (f"average{unit}", "name", "calls")):
        above = list(map(fold, source.lines[max(table.line - 4, 0) : table.line - 1]))
        title = next((line for line in reversed(above) if line.endswith("summary")), "")
        if title in titles:  # another run
            titles, seen = set(), set()
        titles.add(title)
        keys = "name", "calls", f"duration{unit}", f"average{unit}"
        rows = [tuple(map(record.text, keys)) for record in table.records]
        table.records = [r for r, row in zip(table.records, rows, strict=True) if row not in seen]
        seen.update(rows)
        _add(table, "name", f"average{unit}", unit, results)


def _add(table: Table, name_column: str, column: str, unit_text: str, results: Results) -> None:
    """Each row is already an average. Two of one name are kernels whose names were truncated."""
    results.begin(table.line)
    unit, has_domains = parse_unit(unit_text), "domain" in table.places
    names: set[str] = set()
    for record in table.records:
        if "\n" in (printed := record.text(name_column) or record.name(name_column)):
            results.unreadable(printed)
        elif name := kernel_name(printed, results):
            if has_domains or name in names:
                results.separate({"domain": record.text("domain")})
            names.add(name)
            results.add(name, "time", record.value(column), unit)


def kernel_name(printed: str, results: Results) -> str | None:
    """The row's name, or None for the runtime's own copy and fill kernels."""
    if printed.startswith("__amd_rocclr_"):
        return None
    may_differ = ".kd" in printed or "_NS::" in printed or printed.startswith("__omp")
    return results.distinct(_UNSTABLE.sub("", printed) if may_differ else printed, printed)
