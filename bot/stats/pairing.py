"""Which rows of an interleaved benchmark the rule is asked about, and with which samples.

The rounds and the report both ask here, so that they reach the same verdicts.
"""

from statistics import median
from typing import cast

from bot.config import Lookup
from bot.results import BenchmarkRun, Series
from bot.row_names import named_like
from bot.stats.judgement import Paired


def is_exact(row: Series) -> bool:
    """A row that was declared exact and varies all the same is judged as the noisy row it is."""
    return row.exact and len(set(row.samples) - {None}) <= 1


def pair_up(
    base: BenchmarkRun, head: BenchmarkRun, lookup: Lookup
) -> dict[tuple[str, str], Paired]:
    before = {(row.name, row.metric): row for row in named_like(base, head).rows}
    failed = {(each.name, each.metric) for each in head.failures}
    pairs = {}
    for row in head.rows:
        key = row.name, row.metric
        other = before.get(key)
        if not other or other.unit != row.unit or (is_exact(row) and is_exact(other)):
            continue
        if key in failed or (row.name, None) in failed or row.better is None:
            continue
        ours, theirs = _same_rounds(other.samples, row.samples)
        if ours:
            settings = lookup(*key, *row.aliases, *other.aliases)
            typical = median(ours) if settings.min_change else 0
            threshold = settings.threshold_at(typical, row.unit)
            pairs[key] = Paired(ours, theirs, row.better, threshold, row.name)
    return pairs


def _same_rounds(
    base: list[float | None], head: list[float | None]
) -> tuple[list[float], list[float]]:
    """Only samples of one round saw the same filter, and so the same heat and caches."""
    if len(base) == len(head) and all(base) and all(head):  # the usual case, between two launches
        return cast("list[float]", base), cast("list[float]", head)
    rounds = zip(base, head, strict=False)
    both = [(old, new) for old, new in rounds if old is not None and new is not None]
    return [old for old, _ in both], [new for _, new in both]
