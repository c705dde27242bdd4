"""Which rows of an interleaved benchmark the rule is asked about, and with which samples.

The rounds and the report both ask here, so that they reach the same verdicts.
"""

from statistics import median
from typing import NamedTuple, cast

from bot.config import Lookup
from bot.results import BenchmarkRun, Count, Series
from bot.row_names import named_like
from bot.stats.exact import past_threshold
from bot.stats.judgement import Paired


def is_exact(row: Series) -> bool:
    """A row that was declared exact and varies all the same is judged as the noisy row it is."""
    return row.exact and len(set(row.samples) - {None}) <= 1


class UnequalWork(NamedTuple):
    key: str
    before: Count
    after: Count

    def __str__(self) -> str:
        return f"{self.key} {_amount(self.before)} → {_amount(self.after)}"


def _amount(count: Count) -> str:
    return " to ".join(dict.fromkeys(f"{each:.0f}" for each in (count.least, count.most)))


def unequal_work(old: Series, new: Series, lookup: Lookup) -> UnequalWork | None:
    """The first count of work in which the sides differ. `rows:` knows a count as a metric."""
    for key, now in (new.work or {}).items():
        if (before := (old.work or {}).get(key, now)) == now:
            continue
        settings = lookup(new.name, key, *new.aliases, *old.aliases)
        slack = 0 if now.exact else max(settings.threshold, now.slack)
        ends = (before.least, now.least), (before.most, now.most)
        if any(past_threshold(*pair, slack) for pair in ends):
            # Later counts follow from this one, as tokens do from requests.
            return None if settings.ignore else UnequalWork(key, before, now)
    return None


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
        if row.work and unequal_work(other, row, lookup):
            continue
        ours, theirs = _same_rounds(other.samples, row.samples)
        if ours:
            settings = lookup(*key, *row.aliases, *other.aliases)
            typical = median(ours) if settings.min_change else 0
            if row.quality:
                sides = median(ours), median(theirs)
                settings = settings.for_quality(row.quality, *sides, exact=False)
                typical = min(sides) if row.quality == "error" else typical
            threshold = settings.threshold_at(typical, row.unit)
            pairs[key] = Paired(ours, theirs, row.better, threshold, row.name)
            if other.warmup is not None and row.warmup is not None:
                pairs[key].warmup = other.warmup, row.warmup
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
