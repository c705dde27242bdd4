"""Stored runs as CSV: one line for each row of each run."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import IO

from bot.results import Run

COLUMNS = (
    *("stored_as", "runner", "date", "commit", "suite", "benchmark", "name", "metric"),
    *("value", "unit", "better", "samples", "gpu", "driver", "rocm"),
)
# What makes a spreadsheet run a cell. One that splits at `;` or a tab starts a new cell there.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@])""")


def write_csv(runs: Iterable[Run], file: IO[str]) -> None:
    writer = csv.writer(file)
    writer.writerow(COLUMNS)
    for run in runs:
        writer.writerows(_lines(run))


def _lines(run: Run) -> Iterator[list[object]]:
    date = run.date.isoformat(timespec="seconds") if run.date else None
    about = _as_text(run.name, run.runner, date, run.commit)
    machine = _as_text(run.machine.gpu or run.machine.arch, run.machine.driver, run.machine.rocm)
    for each in run.benchmarks:
        place = _as_text(each.suite, each.benchmark)
        for row in each.rows:
            if (value := each.value(row)) is not None:
                name, metric, unit = _as_text(row.name, row.metric, row.unit)
                samples = sum(sample is not None for sample in row.samples)
                yield [*about, *place, name, metric, value, unit, row.better, samples, *machine]


def _as_text(*cells: str | None) -> list[str]:
    return [_FORMULA.sub(r"\1'", cell or "") for cell in cells]
