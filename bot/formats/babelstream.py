"""BabelStream's table, or its CSV."""

import re

from bot.formats.reading import NUMBER, Results, Source, gpu_machine, labelled, table_records
from bot.units import Unit, parse_unit

_HEADER = re.compile(r"\s*Function\s+(?:Max )?([KMGT]i?B(?:ytes)?/s(?:ec)?)\s", re.IGNORECASE)
_ROW = re.compile(rf"\s*([A-Za-z]+)\s+(\S+)(?:\s+{NUMBER}){{3}}\s*")
_BEGUN = re.compile(rf"\s*(?:Copy|Mul|Add|Triad|Dot|Nstream)(?:\s+{NUMBER}){{0,3}}\s*")
_SETTING = re.compile(r"\s*(Precision|Array size):\s*([^(]+)", re.IGNORECASE)
_DEVICE = re.compile(r"Using (?:HIP|CUDA|OpenCL|SYCL) device (.+)")
_CSV_RATE = re.compile(r"max([kmgt]i?)b(?:ytes)?persec")


def read(source: Source, results: Results) -> None:
    if source.mentions("Function"):
        _read_table(source, results)
    for record in table_records(source, "nelements", "function", "sizeof"):
        for rate in filter(None, map(_CSV_RATE.fullmatch, record.table.places)):
            parameters = {"sizeof": record.label("sizeof"), "elements": record.label("nelements")}
            name = labelled(record.name("function"), parameters)
            results.add(name, "bandwidth", record.value(rate[0]), parse_unit(f"{rate[1]}B/s"))


def _read_table(source: Source, results: Results) -> None:
    settings = {"precision": "", "array size": ""}
    unit: Unit | None = None
    model = ""
    for line in source.lines:
        if setting := _SETTING.match(line):
            settings[setting[1].lower()] = setting[2].strip()
        elif device := _DEVICE.match(line):
            model = device[1].strip()
        elif header := _HEADER.match(line):
            unit = parse_unit(header[1].upper())
        elif unit and (row := _ROW.fullmatch(line)):
            name = " ".join(filter(None, [row[1], *settings.values()]))
            results.add(name, "bandwidth", row[2], unit)
            results.machine = gpu_machine(model)
    if unit:
        source.refuse_cut_row(_BEGUN)
