"""Matching one benchmark's rows across columns, by name, and finding what cannot be compared."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from bot.compare.result import Column, ComparedRow
from bot.config import Lookup
from bot.results import BenchmarkRun, Failure, RowKey, Series, Verdict
from bot.row_names import changed_settings, named_like
from bot.stats.pairing import is_exact
from bot.units import format_values

_Name = tuple[str, str]


@dataclass
class Lineup:
    """One benchmark in every column, under the candidate's names. The first is the reference."""

    runner: str
    columns: Sequence[Column]
    runs: Sequence[BenchmarkRun | None]
    candidate: int
    lookup: Lookup
    #: Why the reference has no run of this benchmark, should it have none.
    no_reference: str
    #: How the reference's hardware differs from the candidate's.
    hardware: Sequence[str] = ()
    #: Whether a row that only an extra column has is shown.
    extra_rows: bool = False

    def __post_init__(self) -> None:
        if lead := self.runs[self.candidate]:
            self.runs = [
                named_like(run, lead) if run and run is not lead else run for run in self.runs
            ]


def match_rows(lineup: Lineup) -> Iterator[tuple[ComparedRow, bool]]:
    """Each row with its values, and whether it is still to be judged."""
    present = [run for run in lineup.runs if run]
    if not present:
        return
    tables = [{(r.name, r.metric): r for r in run.rows} if run else {} for run in lineup.runs]
    _follow_unit_changes(tables[0], tables[lineup.candidate])
    reference, candidate = (_Failures(lineup.runs[index]) for index in (0, lineup.candidate))
    shown = [tables[lineup.candidate], tables[0], *(tables if lineup.extra_rows else ())]
    suite, benchmark, variant = present[0].target
    for name in dict.fromkeys(name for table in shown for name in table):
        cells = [table.get(name) for table in tables]
        old, new = cells[0], cells[lineup.candidate]
        settings = lineup.lookup(
            *name, *(new.aliases if new else ()), *(old.aliases if old else ())
        )
        if settings.ignore:
            continue
        lead = new or old or next(filter(None, cells))
        row = ComparedRow(
            key=RowKey(lineup.runner, suite, benchmark, *name),
            unit=lead.unit,
            better=lead.better,
            exact=is_exact(lead) and (old is None or is_exact(old)),
            values=[
                _value(run, cell) if run and cell and cell.unit == lead.unit else None
                for run, cell in zip(lineup.runs, cells, strict=True)
            ],
            changes=[],
            threshold=settings.threshold,
            verdict="inconclusive",
            group=settings.group,
            variant=variant,
        )
        row.fail_threshold, row.fail_on = settings.fail_threshold, settings.fail_on
        if settings.min_change and row.values[0] is not None:
            row.least_change = settings.least_change(row.unit)
            row.threshold = settings.threshold_at(row.values[0], row.unit)
            row.min_change, row.is_small = settings.min_change, row.threshold > settings.threshold
        if lead.bounds:
            row.bounds = [cell.bounds if cell else None for cell in cells]
        if len(lead.samples) > 1:
            row.samples = [c.samples if c and c.unit == lead.unit else () for c in cells]
        row.note = lead.note
        if lead.labels or (old and (old.labels or old.aliases)):
            row.labels = _labels(cells, lineup.candidate)
        obstacle = _absence(lineup, name, old, new, reference, candidate)
        if old and new and not obstacle:
            obstacle = _mismatch(lineup, old, new)
        if obstacle:
            row.verdict, row.reason = obstacle
        yield row, obstacle is None and None not in (row.values[0], row.values[lineup.candidate])


def _labels(cells: Sequence[Series | None], candidate: int) -> dict[str, list[str | None]]:
    """Each label in every column. A setting by which a row's name changed counts as one."""
    given = [cell.labels or {} if cell else {} for cell in cells]
    old, new = cells[0], cells[candidate]
    if old and new and old.aliases:
        for key, texts in changed_settings(old.aliases[-1], new.name).items():
            for column, text in zip((0, candidate), texts, strict=True):
                given[column] = {key: text} | given[column]
    return {key: [each.get(key) for each in given] for labels in given for key in labels}


def _follow_unit_changes(before: dict[_Name, Series], after: dict[_Name, Series]) -> None:
    """Where a format names the metric by the unit, a new unit must not pass for a new row."""
    gone, added = before.keys() - after.keys(), after.keys() - before.keys()
    if not (gone and added):
        return
    rows_named = Counter(name for name, _ in (*before, *after))
    successors = {name: (name, metric) for name, metric in added if rows_named[name] == 2}
    for name, metric in gone:
        successor = successors.get(name)
        if successor and before[name, metric].unit != after[successor].unit:
            before[successor] = before.pop((name, metric))


class _Failures:
    """One column's failures, by the rows that they concern."""

    def __init__(self, run: BenchmarkRun | None) -> None:
        failures = run.failures if run else []
        self._by_name = {(each.name, each.metric): each for each in failures}
        label = run.variant or None if run else None
        self.whole = self._by_name.get((label, None)) or self._by_name.get((None, None))

    def of(self, name: _Name) -> Failure | None:
        if not self._by_name:
            return None
        case, _metric = name
        return self._by_name.get(name) or self._by_name.get((case, None))


def _absence(
    lineup: Lineup,
    name: _Name,
    old: Series | None,
    new: Series | None,
    reference: _Failures,
    candidate: _Failures,
) -> tuple[Verdict, str] | None:
    failure = candidate.of(name) or (None if new else candidate.whole)
    if failure:
        return "failed", failure.reason
    if old and new:
        return None
    before, after = lineup.columns[0].label, lineup.columns[lineup.candidate].label
    if old:
        return "missing", f"{before} has this row and {after} does not"
    if not new:
        return "incomparable", f"neither {before} nor {after} has this row"
    if failure := reference.of(name) or reference.whole:
        return "incomparable", f"{before} has no value: {failure.reason}"
    return "new", f"{before} does not have this row" if lineup.runs[0] else lineup.no_reference


def _mismatch(lineup: Lineup, old: Series, new: Series) -> tuple[Verdict, str] | None:
    if old.unit != new.unit:
        before, after = (format_values([_median(row)], row.unit)[0] for row in (old, new))
        return "incomparable", f"the units do not convert: {before} against {after}"
    if lineup.hardware:
        return "incomparable", f"measured on different hardware: {', '.join(lineup.hardware)}"
    if new.better is None:
        return "incomparable", "it is not known which way is better; set `better` in `rows:`"
    if old.better not in (None, new.better):
        return "incomparable", f"{old.better} was better before, and {new.better} is now"
    return None


def _value(run: BenchmarkRun, row: Series) -> float | None:
    if (value := run.value(row)) is not None:
        return value
    return _median(row)


def _median(row: Series) -> float | None:
    samples = [sample for sample in row.samples if sample is not None]
    return median(samples) if samples else None
