"""What a commit that was measured against itself says of the runs to come."""

import math
import random
from dataclasses import dataclass, replace
from statistics import median_high

from bot.config import Lookup, Rounds
from bot.results import BenchmarkRun, Series
from bot.stats.estimate import Estimate, estimate_changes
from bot.stats.exact import judge_exact
from bot.stats.interleaved import Levels, judge_pairs
from bot.stats.judgement import Judgement, Paired
from bot.stats.pairing import is_exact, pair_up
from bot.stats.reach import affordable_rounds, detectable_change
from bot.stats.rehearsal import Recorded, rehearse

#: One pair of builds is one draw, so a threshold should be this many times the gap between them.
HEADROOM = 1.5
REHEARSALS = 9


@dataclass(frozen=True, slots=True)
class RowNoise:
    """`noise`, `detectable` and `build_gap` are logarithms of ratios."""

    name: str
    metric: str
    unit: str
    value: float
    threshold: float
    exact: bool
    #: The spread between launches of one build. None, like the next, where it is not known.
    noise: float | None = None
    detectable: float | None = None
    #: How far apart the builds are, where that endangers the threshold. Infinite against a zero.
    build_gap: float | None = None

    @property
    def safe_threshold(self) -> float | None:
        """In whole percent. None where no threshold would do, or none is needed."""
        if self.build_gap is None or self.build_gap > math.log(100):
            return None
        return math.ceil(round(HEADROOM * math.expm1(self.build_gap) * 100, 6)) / 100


@dataclass(frozen=True, slots=True)
class BenchmarkNoise:
    run: BenchmarkRun
    rows: list[RowNoise]
    round_seconds: float
    #: Warm-up included: what a run without a change takes as a rule, and what any takes at most.
    usual_rounds: int
    most_rounds: int


def calibrate_benchmark(
    base: BenchmarkRun, head: BenchmarkRun, lookup: Lookup, share: float, limits: Rounds
) -> BenchmarkNoise:
    """`limits` are those of the runs to come. Both sides have at least one round."""
    warmup = limits.warmup if head.command else 0
    round_seconds = head.seconds / (head.rounds + warmup)
    _, most = affordable_rounds(limits, round_seconds)
    pairs = pair_up(base, head, lookup)
    noisy = _noisy_rows(pairs, share, limits, most)
    others = {(row.name, row.metric): base.value(row) for row in base.rows}
    rows = []
    for series in head.rows:
        key, value = (series.name, series.metric), head.value(series)
        if value is None:
            continue
        row = RowNoise(*key, series.unit, value, lookup(*key).threshold, key not in pairs)
        if key in noisy:
            noise, detectable, gap = noisy[key]
            rows.append(replace(row, noise=noise, detectable=detectable, build_gap=gap))
        else:
            rows.append(_without_pairs(row, series, others.get(key)))
    if pairs:
        usual = min(_usual_rounds(list(pairs.values()), share, limits), most)
    else:
        usual = most = min(head.rounds, limits.min)
    return BenchmarkNoise(head, rows, round_seconds, usual + warmup, most + warmup)


def _noisy_rows(
    pairs: dict[tuple[str, str], Paired], share: float, limits: Rounds, most: int
) -> dict[tuple[str, str], tuple[float | None, float | None, float | None]]:
    """Each row's noise, detectable change and build gap."""
    if not pairs:
        return {}
    rows = list(pairs.values())
    level = Levels.of(len(rows), share, limits).at_limit
    measured = max(len(row.base) for row in rows)
    strict = [replace(row, threshold=row.threshold / HEADROOM) for row in rows]
    verdicts = judge_pairs(strict, share, Rounds(min=measured, max=measured))
    found = {}
    for key, estimate, judgement in zip(pairs, estimate_changes(rows), verdicts, strict=True):
        noise = _noise(estimate)
        threshold = pairs[key].threshold
        detectable = None if noise is None else detectable_change(noise, threshold, level, most)
        found[key] = noise, detectable, _gap(judgement)
    return found


def _without_pairs(row: RowNoise, series: Series, other: float | None) -> RowNoise:
    if other is None or series.better is None or not is_exact(series):
        return replace(row, exact=False)
    gap = _gap(judge_exact(other, row.value, series.better, row.threshold / HEADROOM))
    return replace(row, noise=0, detectable=math.log1p(row.threshold), build_gap=gap)


def _noise(estimate: Estimate) -> float | None:
    return estimate.error * math.sqrt(estimate.rounds / 2) if estimate.rounds > 1 else None


def _gap(judgement: Judgement) -> float | None:
    if judgement.verdict not in ("regressed", "improved"):
        return None
    one, other = judgement.reference, judgement.value
    if min(one, other) <= 0 <= max(one, other):
        return math.inf
    return abs(math.log(abs(one)) - math.log(abs(other)))


def _usual_rounds(rows: list[Paired], share: float, limits: Rounds) -> int:
    """Play the real rule on draws from one build's launches."""
    rng, rounds = random.Random(0), []
    for _ in range(REHEARSALS):
        recorded = [
            Recorded(rng.choices(row.head, k=2 * (limits.max + 1)), row.better, row.threshold)
            for row in rows
        ]
        played = rehearse(recorded, share, limits, rng, narrow=True)
        rounds.append(max(row.rounds for row in played.rows))
    return median_high(rounds)
