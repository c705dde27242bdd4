"""Time by kernel, from `rocprofv3 --stats`, the older rocprof, or pmc_kernel_top.csv."""

import re

from bot.formats.reading import Results, Source, find_tables, table_records
from bot.units import parse_unit

#: What differs between two builds of one kernel: the descriptor's suffix, the inode of an OpenMP
#: kernel's source file, and the namespaces that hold a library's version.
_UNSTABLE = re.compile(
    r"(?:\.kd| \[clone \.kd\]| \(\.kd\))$"
    r"|(?<=^__omp_offloading)_[0-9a-f]+_[0-9a-f]+"
    r"|\b(?:ROCPRIM|HIPCUB|THRUST|CUB)_\d\w*_NS::"
)


def read(source: Source, results: Results) -> None:
    for record in table_records(source, "averagens", "name", "calls"):
        if name := kernel_name(record.name("name"), results):
            results.add_time(name, record.value("averagens"), parse_unit("ns"))
    for unit in ("ns", "us", "ms", "s"):
        for table in find_tables(source, (f"median{unit}", "kernelname", "count")):
            for record in table.records:
                if name := kernel_name(record.name("kernelname"), results):
                    results.add_time(name, record.value(f"median{unit}"), parse_unit(unit))


def kernel_name(printed: str, results: Results) -> str | None:
    """The row's name, or None for the runtime's own copy and fill kernels."""
    if printed.startswith("__amd_rocclr_"):
        return None
    return results.distinct(_UNSTABLE.sub("", printed), printed)
