"""Choosing stored runs: those that lead up to a commit, and those of a name."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from statistics import median

from bot.history.layout import MAIN, StoredFile
from bot.history.reading import MAX_ANCESTORS, History
from bot.results import BenchmarkRun, Machine, Run, Series, Target

#: How many runs are read in search of ones from the same hardware.
MAX_SEARCHED = 288


def leading_up_to(history: History, commit: str, runner: str | None) -> list[StoredFile]:
    """Main's runs of `commit` and its ancestors, nearest first."""
    entries = history.select(MAIN, runner)[::-1]
    if not entries:
        return []
    distance = {sha: index for index, sha in enumerate(history.ancestors(commit))}
    related = [entry for entry in entries if entry.commit in distance]
    related.sort(key=lambda entry: distance[entry.commit or ""])
    if not related or len(distance) < MAX_ANCESTORS:
        return related
    # Ancestors were followed only so far. Beyond that, the date has to tell.
    oldest = min(entry.stamp for entry in related)
    return related + [entry for entry in entries if entry.stamp < oldest]


def in_commit_order(history: History, entries: Sequence[StoredFile], tip: str) -> list[StoredFile]:
    """Jobs end in any order. Runs of `tip`'s ancestors trade places to follow their commits."""
    distance = {sha: index for index, sha in enumerate(history.ancestors(tip))}
    known = [entry for entry in entries if entry.commit in distance]
    ordered = iter(sorted(known, key=lambda entry: -distance[entry.commit or ""]))
    return [next(ordered) if entry.commit in distance else entry for entry in entries]


def latest(entries: Sequence[StoredFile], count: int | None) -> list[StoredFile]:
    """The last `count` of each name and runner, oldest first."""
    seen: Counter[tuple[str, str]] = Counter()
    kept = []
    for entry in reversed(entries):
        seen[entry.name, entry.runner] += 1
        if count is None or seen[entry.name, entry.runner] <= count:
            kept.append(entry)
    return kept[::-1]


def comparable(history: History, entries: Iterable[StoredFile], machine: Machine) -> Iterator[Run]:
    """Those of the runs that are of a commit as it is, on the same hardware."""
    return (
        run
        for run in history.read(islice(entries, MAX_SEARCHED))
        if not run.dirty
        and bool(run.machine.gpus) == bool(machine.gpus)
        and not run.machine.hardware_differences(machine)
    )


def has_values(run: Run) -> bool:
    return any(each.value(row) is not None for each in run.benchmarks for row in each.rows)


def median_run(runs: Sequence[Run]) -> Run:
    """Each row's median over `runs`, which are newest first. Rows are matched by name and unit."""
    newest = runs[0]
    if len(runs) == 1:
        return newest
    found: dict[Target, dict[tuple[str, str], tuple[Series, list[float]]]]
    found = defaultdict(dict)
    for run in runs:
        for each in run.benchmarks:
            for row in each.rows:
                if (value := each.value(row)) is not None:
                    model, values = found[each.target].setdefault((row.name, row.metric), (row, []))
                    if row.unit == model.unit:
                        values.append(value)
    benchmarks = [
        BenchmarkRun(
            *target,
            rows=[replace(row, samples=[median(seen)], bounds=None) for row, seen in rows.values()],
        )
        for target, rows in found.items()
    ]
    one_commit = all(run.commit == newest.commit for run in runs)
    return replace(newest, benchmarks=benchmarks, commit=newest.commit if one_commit else None)
