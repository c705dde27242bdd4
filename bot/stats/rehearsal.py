"""The rounds of a benchmark, played on recorded values in place of launches."""

import random
from collections.abc import Mapping, Sequence
from itertools import chain, cycle
from typing import NamedTuple

from bot.config import Rounds
from bot.results import Better
from bot.stats.interleaved import judge_pairs
from bot.stats.judgement import Judgement, Paired
from bot.stats.narrowing import Doubt
from bot.stats.order import head_goes_first
from bot.stats.schedule import Schedule, Timing
from bot.stats.whole_suite import SuitePart, estimate_part


class Recorded(NamedTuple):
    """Each launch takes the next of `values`, whichever side it is; head's is times `factor`."""

    values: Sequence[float]
    better: Better
    threshold: float
    factor: float = 1.0
    #: Another case slows it, so `factor` holds only in whole launches.
    by_another: bool = False


class Rehearsed(NamedTuple):
    judgement: Judgement
    rounds: int
    #: Of each side, with the warm-up and those that were thrown away.
    launches: int


class Rehearsal(NamedTuple):
    rows: list[Rehearsed]
    suite: SuitePart | None


class _Tape:
    """Plays the recorded values. A row that runs out of them starts again."""

    def __init__(self, rows: Sequence[Recorded], rng: random.Random) -> None:
        self._rows, self._rng = rows, rng
        self._values = [cycle(row.values) for row in rows]
        self.launches = [0] * len(rows)

    def launch(self, index: int, *, head_first: bool, whole: bool) -> tuple[float, float]:
        row, values = self._rows[index], self._values[index]
        first, second = next(values), next(values)
        base, head = (second, first) if head_first else (first, second)
        self.launches[index] += 1
        return base, head * (row.factor if whole or not row.by_another else 1)

    def whole_round(self) -> list[tuple[float, float]]:
        coin = self._rng.random() < 0.5
        return [self.launch(i, head_first=coin, whole=True) for i in range(len(self._rows))]

    def confirms(self, doubts: Mapping[int, Doubt]) -> bool:
        while doubts:
            found = self.whole_round()
            answers = {index: doubt.check(*found[index]) for index, doubt in doubts.items()}
            if any(answers.values()):
                return True
            doubts = {index: doubt for index, doubt in doubts.items() if answers[index] is None}
        return False


def rehearse(
    rows: Sequence[Recorded],
    share: float,
    limits: Rounds,
    rng: random.Random,
    *,
    narrow: bool,
    round_seconds: float = 0,
) -> Rehearsal:
    tape = _Tape(rows, rng)
    samples: list[tuple[list[float], list[float]]] = [([], []) for _ in rows]
    pairs = [
        Paired(base, head, row.better, row.threshold)
        for row, (base, head) in zip(rows, samples, strict=True)
    ]
    for _ in range(limits.warmup):
        for pair, warmup in zip(pairs, tape.whole_round(), strict=True):
            pair.warmup = warmup if limits.warmup_may_count else None
    schedule, done, unfiltered = Schedule(limits, share), 0, 0
    launched: Sequence[int] = range(len(rows))
    for head_first in head_goes_first(rng):
        whole = len(launched) == len(rows)
        for index in launched:
            found = tape.launch(index, head_first=head_first, whole=whole)
            for side, value in zip(samples[index], found, strict=True):
                side.append(value)
        unfiltered += whole and unfiltered == done
        done += 1
        step = schedule.after(pairs, done, unfiltered, Timing(done * round_seconds, round_seconds))
        if step.doubts and (step.stop in ("time", "deadline") or tape.confirms(step.doubts)):
            for side in chain(*samples):
                del side[unfiltered:]
            done, narrow = unfiltered, False
            step = schedule.after(pairs, done, done, Timing(done * round_seconds, round_seconds))
        if step.stop:
            break
        launched = step.rows if narrow else range(len(rows))
    judged = zip(judge_pairs(pairs, share, limits), pairs, tape.launches, strict=True)
    return Rehearsal(
        [Rehearsed(each, len(pair.base), count) for each, pair, count in judged],
        estimate_part(pairs, unfiltered, share),
    )
