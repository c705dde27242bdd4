"""The rounds of a benchmark, played on recorded values in place of launches."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from bot.config import Rounds
from bot.results import Better
from bot.stats.interleaved import judge_pairs
from bot.stats.judgement import Judgement, Paired
from bot.stats.order import head_goes_first
from bot.stats.schedule import Schedule, Timing
from bot.stats.whole_suite import SuitePart, estimate_part


class Recorded(NamedTuple):
    """Each launch takes the next of `values`, whichever side it is; head's is times `factor`."""

    values: Sequence[float]
    better: Better
    threshold: float
    factor: float = 1.0


class Rehearsed(NamedTuple):
    judgement: Judgement
    rounds: int


class Rehearsal(NamedTuple):
    rows: list[Rehearsed]
    suite: SuitePart | None


def rehearse(
    rows: Sequence[Recorded],
    share: float,
    limits: Rounds,
    rng: random.Random,
    *,
    narrow: bool,
    round_seconds: float = 0,
) -> Rehearsal:
    """Every row needs two values for each of `limits.max` rounds."""
    samples: list[tuple[list[float], list[float]]] = [([], []) for _ in rows]
    pairs = [
        Paired(base, head, row.better, row.threshold)
        for row, (base, head) in zip(rows, samples, strict=True)
    ]
    schedule, unfiltered = Schedule(limits, share), 0
    launched: Sequence[int] = range(len(rows))
    for number, head_first in zip(range(limits.max), head_goes_first(rng), strict=False):
        for index in launched:
            row, (base, head) = rows[index], samples[index]
            first, second = row.values[2 * len(base) : 2 * len(base) + 2]
            base.append(second if head_first else first)
            head.append((first if head_first else second) * row.factor)
        done = number + 1
        unfiltered += unfiltered == number and len(launched) == len(rows)
        step = schedule.after(pairs, done, unfiltered, Timing(done * round_seconds, round_seconds))
        if step.stop:
            break
        launched = step.rows if narrow else launched
    judged = zip(judge_pairs(pairs, share, limits), pairs, strict=True)
    return Rehearsal(
        [Rehearsed(each, len(pair.base)) for each, pair in judged],
        estimate_part(pairs, unfiltered, share),
    )
