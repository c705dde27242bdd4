"""Intel's compute-benchmarks, run with `--csv`."""

import re

from bot.formats.reading import (
    FormatError,
    Results,
    Source,
    TableRow,
    Unreadable,
    default_metric,
    find_tables,
)
from bot.units import parse_unit

_LABEL = "labelunit"
_LEFT_OUT = {"SKIPPED", "FILTERED_OUT", "NOOP"}
_STATUS = re.compile(r"(?!NAN$|INF$|INFINITY$)[A-Z_]{4,}(?: \(API\))?")


def read(source: Source, results: Results) -> None:
    required = ("testcase", "median", "mean")
    for table in find_tables(source, required, unnamed=_LABEL, may_end_at="type"):
        results.begin(table.line)
        for record in table.records:
            results.describe({"type": record.text("type").strip("[]")})
            status = "" if record.damage else record.text("median").upper()
            if status in _LEFT_OUT:
                source.hint("every test was skipped", record.line)
            elif _STATUS.fullmatch(status):
                results.fail(record.name("testcase"), status)
            else:
                _add(record, results, is_last=record.line == len(source.lines))


def _add(record: TableRow, results: Results, *, is_last: bool) -> None:
    description, _, bracketed = record.text(_LABEL).rpartition("[")
    name = record.name("testcase")
    if record.damage or not bracketed.endswith("]") or name.count("(") < name.count(")"):
        if is_last and not record.damage and not bracketed.endswith("]"):
            raise FormatError(
                "this row does not end in a unit like [us]; is it cut short?", record.line
            )
        results.fail(name, record.damage or Unreadable.line(",".join(record.cells)))
        return
    unit = parse_unit(bracketed[:-1].strip())
    if unit.base.lower() in ("count", "clk", "j", "w"):
        unit = unit._replace(better="lower")
    metric = description.strip().lower() or default_metric(unit)
    results.add(name, metric, record.value("median"), unit)
