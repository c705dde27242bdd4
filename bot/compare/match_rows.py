"""Matching one benchmark's rows across columns, by name, and finding what cannot be compared."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from statistics import median, quantiles

from bot.compare.result import Column, ComparedRow
from bot.config import Lookup, RowSettings
from bot.results import BenchmarkRun, Failure, RowKey, Series, Verdict
from bot.row_names import changed_settings, named_like
from bot.stats.exact import past_threshold
from bot.stats.pairing import is_exact, unequal_work
from bot.units import format_values

_Name = tuple[str, str]
_LET_IT_PASS = "give this row `fail-on: []` in `rows:`"
MEND_BASE = f"run it again once base works, or {_LET_IT_PASS}"


@dataclass
class Lineup:
    """One benchmark in every column, under the candidate's names. The first is the reference."""

    runner: str
    columns: Sequence[Column]
    runs: list[BenchmarkRun | None]
    candidate: int
    lookup: Lookup
    #: The reason to show if the reference has no run of this benchmark.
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
            if lead.blanks:
                self.runs[self.candidate] = _with_lost_cells(lead, self.runs[0])


def _with_lost_cells(run: BenchmarkRun, reference: BenchmarkRun | None) -> BenchmarkRun:
    """An empty cell is a failure if the reference has a value there, or another launch had."""
    rows = *run.rows, *(reference.rows if reference else ())
    measured = {(row.name, row.metric) for row in rows}
    lost = [
        Failure(name, "its cell is empty or nan, where there was a value", metric)
        for name, metric in run.blanks
        if (name, metric) in measured
    ]
    return replace(run, failures=run.failures + lost)


def match_rows(lineup: Lineup) -> Iterator[tuple[ComparedRow, bool]]:
    """Each row with its values, and whether it is still to be judged."""
    present = [run for run in lineup.runs if run]
    if not present:
        return
    tables = [{(r.name, r.metric): r for r in run.rows} if run else {} for run in lineup.runs]
    _follow_unit_changes(tables[0], tables[lineup.candidate])
    reference, candidate = (_Failures(lineup.runs[index]) for index in (0, lineup.candidate))
    shown = [tables[lineup.candidate], tables[0], *(tables if lineup.extra_rows else ())]
    place, variant = present[0].target.on(lineup.runner), present[0].variant
    for name, cells, values in _by_row(reduce(or_, shown), tables, lineup.runs):
        old, new = cells[0], cells[lineup.candidate]
        aliases = (new.aliases if new else ()) + (old.aliases if old else ())
        settings = lineup.lookup(*name + aliases)
        if settings.ignore:
            continue
        lead = new or old or next(filter(None, cells))
        _keep_unit(lead.unit, cells, values)
        key = RowKey._make(place + name)
        exact = is_exact(lead) and (old is None or is_exact(old))
        # A row that loses its direction must not drop out of the gate with it.
        better = lead.better or (old.better if old and not lead.quality else None)
        row = ComparedRow(
            key, lead.unit, better, exact, values, [], settings.threshold, "inconclusive"
        )
        row.group, row.variant = settings.group, variant
        row.note, row.quality, row.binary = lead.note, lead.quality, lead.binary
        _set_limits(row, settings, lineup.candidate)
        if lead.bounds:
            row.bounds = [cell.bounds if cell else None for cell in cells]
        if len(lead.samples) > 1:
            row.samples = [c.samples if c and c.unit == lead.unit else () for c in cells]
        if lead.labels or (old and (old.labels or old.aliases)):
            row.labels = _labels(cells, lineup.candidate)
        obstacle = _absence(lineup, name, old, new, reference, candidate)
        if old and new and not obstacle:
            obstacle = _mismatch(lineup, old, new, settings)
            row.moved = not (better or new.quality) and _has_moved(row, lineup.candidate)
        if obstacle:
            row.verdict, row.reason = obstacle
        yield row, obstacle is None and None not in (row.values[0], row.values[lineup.candidate])


def _by_row(
    names: Collection[_Name],
    tables: Sequence[dict[_Name, Series]],
    runs: Sequence[BenchmarkRun | None],
) -> Iterator[tuple[_Name, Sequence[Series | None], list[float | None]]]:
    """Each name with its cells and their values. Going column by column is faster."""
    cells = [list(map(table.get, names)) for table in tables]
    values = zip(*map(_values, runs, cells), strict=True)
    return zip(names, zip(*cells, strict=True), map(list, values), strict=True)


def _keep_unit(unit: str, cells: Sequence[Series | None], values: list[float | None]) -> None:
    for column, cell in enumerate(cells):
        if cell and cell.unit != unit:
            values[column] = None


def _set_limits(row: ComparedRow, settings: RowSettings, candidate: int) -> None:
    row.fail_threshold, row.fail_on = settings.fail_threshold, settings.fail_on
    reference, value = row.values[0], row.values[candidate]
    if reference is None:
        return
    row.min_change = settings.min_change
    if row.quality and value is not None:
        settings = settings.for_quality(row.quality, reference, value, exact=row.exact)
        row.threshold = settings.threshold
        reference = min(reference, value) if row.quality == "error" else reference
    if settings.min_change:
        row.least_change = settings.least_change(row.unit)
        row.threshold = settings.threshold_at(reference, row.unit)
        row.is_small = row.threshold > settings.threshold


def _has_moved(row: ComparedRow, candidate: int) -> bool:
    """Past its threshold, and with the middle halves of the two sides' launches apart."""
    before, after = row.values[0], row.values[candidate]
    if before is None or after is None or abs(after - before) < row.least_change:
        return False
    if not past_threshold(before, after, row.threshold):
        return False
    if not row.samples:
        return True
    low, high = sorted(_middle_half(row.samples[column]) for column in (0, candidate))
    return low[1] < high[0]


def _middle_half(samples: Sequence[float | None]) -> tuple[float, float]:
    values = [sample for sample in samples if sample is not None]
    ends = quantiles(values, n=4) if len(values) > 3 else values
    return min(ends), max(ends)


def _labels(cells: Sequence[Series | None], candidate: int) -> dict[str, list[str | None]]:
    """Each label in every column. A setting by which a row's name changed counts as one."""
    given = [cell.labels or {} if cell else {} for cell in cells]
    old, new = cells[0], cells[candidate]
    if old and new and old.aliases and old.settings:
        for key, texts in changed_settings(old).items():
            for column, text in zip((0, candidate), texts, strict=True):
                given[column] = {key: text} | given[column]
    return {key: [each.get(key) for each in given] for labels in given for key in labels}


def _follow_unit_changes(before: dict[_Name, Series], after: dict[_Name, Series]) -> None:
    """Some formats name the metric after the unit. Still pair the rows if the unit changes."""
    gone = [name for name in before if name not in after]
    if not gone or not (added := after.keys() - before.keys()):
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
        return "incomparable", f"{before} has no value: {failure.reason}; {MEND_BASE}"
    return "new", f"{before} does not have this row" if lineup.runs[0] else lineup.no_reference


def _mismatch(
    lineup: Lineup, old: Series, new: Series, settings: RowSettings
) -> tuple[Verdict, str] | None:
    """Why the two rows can't be compared, followed by how to fix that."""
    if old.unit != new.unit:
        before, after = (format_values([_median(row)], row.unit)[0] for row in (old, new))
        cause = f"the units do not convert: {before} against {after}"
        mend = f"print one unit on both sides, or {_LET_IT_PASS}"
    elif lineup.hardware:
        cause = f"measured on different hardware: {', '.join(lineup.hardware)}"
        mend = "measure both sides on one GPU, with `benchbot run` and no `baseline: stored`"
    elif new.better is None and new.quality == "ratio":
        cause, mend = "the rows that it follows from are judged", "to judge it too, set `better`"
    elif new.better is None:
        cause, mend = "it is not known which way is better", "set `better` in `rows:`"
    elif old.better not in (None, new.better) and settings.better != new.better:
        cause = f"{old.better} was better before, and {new.better} is now"
        mend = f"confirm it with `better: {new.better}` in `rows:`"
    elif new.work and (unequal := unequal_work(old, new, lineup.lookup)):
        cause = f"the sides did different work: {unequal}"
        mend = f"if that is meant, add `{{metric: {unequal.key}, ignore: true}}` to `rows:`"
        if not unequal.after.exact:
            mend = f"make that count equal (for tokens, with --ignore-eos), or {mend}"
    elif new.work and not old.work and old.aliases and changed_settings(old):
        cause = "the tool was run in another way, and the stored run has no counts of its work"
        mend = "store a new run to compare with"
    else:
        return None
    return "incomparable", f"{cause}; {mend}"


def _values(run: BenchmarkRun | None, cells: Sequence[Series | None]) -> list[float | None]:
    return [_value(run, cell) if run and cell else None for cell in cells]


def _value(run: BenchmarkRun, row: Series) -> float | None:
    if (value := run.value(row)) is not None:
        return value
    return _median(row)


def _median(row: Series) -> float | None:
    samples = [sample for sample in row.samples if sample is not None]
    return median(samples) if samples else None
