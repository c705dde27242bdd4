"""Applying `rename` of the `rows:` section, to fresh results and to stored ones alike."""

from collections import Counter
from dataclasses import replace
from typing import TypeVar

from bot.config.root import Config
from bot.config.rows import Lookup
from bot.results import BenchmarkRun, Failure, Reading, Row, Run

Results = TypeVar("Results", Reading, BenchmarkRun)


def rename_rows(results: Results, lookup: Lookup) -> Results:
    """Rows that would share a name are never merged: they keep their own, and fail."""
    names = [lookup(row.name, row.metric).rename or row.name for row in results.rows]
    counts = Counter(zip(names, (row.metric for row in results.rows), strict=True))
    failures = [
        replace(each, name=lookup(each.name, each.metric or "").rename or each.name)
        if each.name
        else each
        for each in results.failures
    ]
    rows = []
    for row, name in zip(results.rows, names, strict=True):
        if name != row.name and (count := counts[name, row.metric]) > 1:
            reason = f"`rename` would give {count} rows the name {name}; narrow its `row`"
            failures.append(Failure(row.name, reason, row.metric))
        elif name != row.name:
            if isinstance(row, Row):
                row.case = row.case or row.name
            row = replace(row, name=name)
        rows.append(row)
    return replace(results, rows=rows, failures=failures)


def rename_run(run: Run, config: Config) -> Run:
    if not any(rule.rename for rule in config.rows):
        return run
    benchmarks = [
        rename_rows(each, config.row_settings(each.target.on(run.runner), run.machine))
        for each in run.benchmarks
    ]
    return replace(run, benchmarks=benchmarks)
