"""BabelStream's table, its CSV, and what `--triad-only` prints."""

import re

from bot.formats.reading import NUMBER, Results, Source, labelled, table_records
from bot.units import Unit, parse_unit

_KERNEL = "Copy|Mul|Add|Triad|Dot|Nstream"
_HEADER = re.compile(r"\s*Function\s+(?:Max )?([KMGT]i?B(?:ytes)?/s(?:ec)?)\s", re.IGNORECASE)
_ROW = re.compile(rf"\s*([A-Z][A-Za-z]*|(?i:{_KERNEL}))\s+(\S+)(?:\s+{NUMBER}){{3}}\s*")
_BEGUN = re.compile(rf"\s*(?:{_KERNEL})(?:\s+{NUMBER}){{0,3}}\s*")
_PART = re.compile(rf"\s*(?:{_KERNEL})\s+\d|\s*[a-z]*(?:(?:^|\s+)\d+\.\d+){{4}}\s*$")
_TRIAD = re.compile(r"\s*Bandwidth \((Gi?B/s)\):(.*)")
_SETTING = re.compile(
    r"\s*(Precision|Array size|Implementation):\s*([^(]+)"
    r"|\s*Using (?:HIP|CUDA|OpenCL|SYCL) device (.+)",
    re.IGNORECASE,
)
_CSV_RATE = re.compile(r"(?:max)?([kmgt]i?)b(?:ytes)?persec")


def read(source: Source, results: Results) -> None:
    if source.mentions("Function") or source.mentions("Running triad"):
        _read_text(source, results)
    for record in table_records(source, results, "nelements", "function", "sizeof"):
        for rate in filter(None, map(_CSV_RATE.fullmatch, record.table.places)):
            record.require("sizeof", "nelements")
            parameters = {"sizeof": record.label("sizeof"), "elements": record.label("nelements")}
            name = labelled(record.name("function"), parameters)
            results.add(name, "bandwidth", record.value(rate[0]), parse_unit(f"{rate[1]}B/s"))


def _read_text(source: Source, results: Results) -> None:
    """A run starts with its settings. Under MPI several tables follow, which are repetitions."""
    settings: dict[str, str] = {}
    tags: dict[str, str] = {}
    unit: Unit | None = None
    in_settings = False
    triad_only = source.mentions("Running triad")
    for number, line in enumerate(source.lines, 1):
        if setting := _SETTING.match(line):
            if not in_settings:
                results.begin(number, tags := {})
            in_settings = True
            key = (setting[1] or "device").lower()
            settings[key] = tags[key] = (setting[2] or setting[3]).strip()
        elif header := _HEADER.match(line):
            if not settings:
                results.begin(number)
            unit, in_settings = parse_unit(header[1].upper()), False
        elif triad_only and (triad := _TRIAD.match(line)):
            _add("Triad", triad[2], parse_unit(triad[1]), settings, results)
            in_settings = False
        elif unit:
            _read_row(line, unit, settings, results)
    if unit:
        source.refuse_cut_row(_BEGUN)


def _read_row(line: str, unit: Unit, settings: dict[str, str], results: Results) -> None:
    if row := _ROW.fullmatch(line):
        _add(row[1], row[2], unit, settings, results)
    elif _PART.match(line):
        results.unreadable(line)


def _add(kernel: str, rate: str, unit: Unit, settings: dict[str, str], results: Results) -> None:
    results.add(_name(kernel, settings), "bandwidth", rate, unit)
    results.name_gpu(settings.get("device", ""))


def _name(kernel: str, settings: dict[str, str]) -> str:
    return " ".join(filter(None, [kernel, settings.get("precision"), settings.get("array size")]))
