"""Applying `rename` of the `rows:` section, to fresh results and to stored ones alike."""

from collections import Counter
from dataclasses import replace
from typing import TypeVar

from bot.config.root import Config
from bot.config.rows import Lookup
from bot.results import BenchmarkRun, Failure, Reading, Row, Run, Series
from bot.row_names import tags_of

Results = TypeVar("Results", Reading, BenchmarkRun)


def rename_rows(results: Results, lookup: Lookup) -> Results:
    """Rows that would share a name are never merged: they keep their own, and fail."""
    renamed = [_renamed(row, lookup) for row in results.rows]
    names = [name for name, _ in renamed]
    counts = Counter(zip(names, (row.metric for row in results.rows), strict=True))
    failures = []
    for failure in results.failures:
        name, aliases = _renamed(failure, lookup) if failure.name else (None, ())
        failures.append(replace(failure, name=name, aliases=aliases))
    rows = []
    for row, (name, aliases) in zip(results.rows, renamed, strict=True):
        if name != row.name and (count := counts[name, row.metric]) > 1:
            reason = f"`rename` would give {count} rows the name {name}; narrow its `row`"
            failures.append(Failure(row.name, reason, row.metric))
        elif name != row.name:
            if isinstance(row, Row):
                row.case = row.case or row.name
            row = replace(row, name=name, aliases=aliases)
        rows.append(row)
    return replace(results, rows=rows, failures=failures)


def _renamed(row: Row | Series | Failure, lookup: Lookup) -> tuple[str, tuple[str, ...]]:
    """The name and its aliases. Namesakes that one rule renames keep the tags that part them."""
    name, metric = row.name or "", row.metric or ""
    if not (given := lookup(name, metric, *row.aliases).rename):
        return name, row.aliases
    if row.aliases and lookup(row.aliases[0], metric).rename == given:
        return given + tags_of(name), (given,)
    return given, ()


def rename_run(run: Run, config: Config) -> Run:
    if not any(rule.rename for rule in config.rows):
        return run
    benchmarks = [
        rename_rows(each, config.row_settings(each.target.on(run.runner), run.machine))
        for each in run.benchmarks
    ]
    return replace(run, benchmarks=benchmarks)
