"""The rounds of a benchmark, played on recorded values in place of launches."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from bot.config import Rounds
from bot.results import Better
from bot.stats.interleaved import judge_pairs
from bot.stats.judgement import Judgement, Paired
from bot.stats.order import head_goes_first


class Recorded(NamedTuple):
    """Each launch takes the next of `values`, whichever side it is; head's is times `factor`."""

    values: Sequence[float]
    better: Better
    threshold: float
    factor: float = 1.0


class Rehearsed(NamedTuple):
    judgement: Judgement
    rounds: int


def rehearse(
    rows: Sequence[Recorded], share: float, limits: Rounds, rng: random.Random, *, narrow: bool
) -> list[Rehearsed]:
    """Every row needs two values for each of `limits.max` rounds."""
    samples: list[tuple[list[float], list[float]]] = [([], []) for _ in rows]
    pairs = [
        Paired(base, head, row.better, row.threshold)
        for row, (base, head) in zip(rows, samples, strict=True)
    ]
    judgements: list[Judgement] = []
    launched: Sequence[int] = range(len(rows))
    for number, head_first in zip(range(limits.max), head_goes_first(rng), strict=False):
        for index in launched:
            row, (base, head) = rows[index], samples[index]
            first, second = row.values[2 * len(base) : 2 * len(base) + 2]
            base.append(second if head_first else first)
            head.append((first if head_first else second) * row.factor)
        if number + 1 >= limits.min:
            judgements = judge_pairs(pairs, share, limits)
            still_open = [index for index, each in enumerate(judgements) if each.wants_more]
            if not still_open:
                break
            launched = still_open if narrow else launched
    return [Rehearsed(each, len(pair.base)) for each, pair in zip(judgements, pairs, strict=True)]
