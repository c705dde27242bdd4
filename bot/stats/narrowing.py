"""Whether narrowed launches measure what whole ones do. One case can slow another.

A row whose two kinds of launches differ is in doubt. Noise does that too, so further whole launches
settle it before all later ones are made whole.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from bot.results import Better, Verdict
from bot.stats.exact import past_threshold
from bot.stats.judgement import Paired
from bot.stats.student import t_quantile
from bot.stats.warmup import with_warmup

#: The risk of doubting a row for nothing. It is higher where narrowing may have hidden a loss
#: of so many thresholds.
RISK, RISK_FOR_A_LOSS, LOSS_THRESHOLDS = 0.002, 0.015, 3
#: A GPU is a little faster in a short launch. Only this many thresholds would blur a verdict.
LEVEL_THRESHOLDS = 5
#: How many further whole rounds it takes to confirm a doubt.
CHECKS = 4


@dataclass
class Doubt:
    """The means are of logarithms: of head's value over base's, or with `of_level` of head's."""

    whole: float
    narrowed: float
    of_level: bool = False
    _checks: list[float] = field(default_factory=list)

    def check(self, base: float, head: float) -> bool | None:
        """Take in one more whole round. True confirms the doubt, and None asks for another."""
        if min(base, head) <= 0:
            return True
        value = math.log(head) - (0 if self.of_level else math.log(base))
        share = (value - self.narrowed) / (self.whole - self.narrowed)
        self._checks.append(min(share, 1))  # so that one outlier confirms nothing
        # The more of them there are, the nearer they must lie to the first whole rounds.
        if fmean(self._checks) < 0.2 + 0.1 * len(self._checks):
            return False
        return len(self._checks) >= CHECKS or None


def doubt_of(row: Paired, unfiltered: int, verdict: Verdict) -> Doubt | None:
    """For a row that is done. Its first `unfiltered` samples are from whole launches."""
    row, whole = (with_warmup(row), unfiltered + 1) if _was_warm(row) else (row, unfiltered)
    if not len(row.head) > whole > 1 or min(*row.base, *row.head) <= 0:
        return None
    base, head = ([math.log(value) for value in side] for side in (row.base, row.head))
    changes = [new - old for old, new in zip(base, head, strict=True)]
    least = math.log1p(row.threshold)
    losses = [each if row.better == "lower" else -each for each in changes[:whole]]
    if verdict != "regressed" and min(losses) > least:
        is_large = fmean(losses) > LOSS_THRESHOLDS * least
        doubt = _step(changes, whole, least, RISK_FOR_A_LOSS if is_large else RISK)
        # A row that jumps as far in narrowed launches is only noisy.
        return doubt if fmean(losses) > max(map(abs, changes[whole:])) else None
    if verdict not in ("regressed", "improved"):
        return None
    level = _step(head, whole, LEVEL_THRESHOLDS * least, RISK)
    of_level = level and Doubt(level.whole, level.narrowed, of_level=True)
    return _step(changes, whole, 2 * least, RISK) or of_level


def lacks_whole_rounds(row: Paired) -> bool:
    """After one round: it looked worse, and no warm-up can tell whether narrowing hides that."""
    return _is_worse(row, row.base[0], row.head[0], LOSS_THRESHOLDS) and not _was_warm(row)


def is_plain_loss(base: float, head: float, better: Better | None, threshold: float) -> bool:
    """For two single launches, whose noise is not known."""
    is_far = past_threshold(base, head, LEVEL_THRESHOLDS * threshold)
    return is_far and better == ("lower" if head > base else "higher")


def _was_warm(row: Paired) -> bool:
    """Neither side's warm-up was much slower than its next launch."""
    sides = zip((row.base[0], row.head[0]), row.warmup or (), strict=False)
    return bool(row.warmup) and not any(_is_worse(row, *each, LEVEL_THRESHOLDS) for each in sides)


def _is_worse(row: Paired, old: float, new: float, thresholds: int) -> bool:
    is_far = past_threshold(old, new, thresholds * row.threshold)
    return is_far and (new > old) == (row.better == "lower")


def _step(values: Sequence[float], at: int, least: float, risk: float) -> Doubt | None:
    """Student's test of the values before `at` against the others, for a gap above `least`."""
    parts = values[:at], values[at:]
    means = [fmean(part) for part in parts]
    degrees = len(values) - 2
    squares = sum((v - mean) ** 2 for part, mean in zip(parts, means, strict=True) for v in part)
    error = math.sqrt(squares / degrees * sum(1 / len(part) for part in parts))
    is_clear = abs(means[0] - means[1]) > max(least, t_quantile(risk, degrees) * error)
    return Doubt(means[0], means[1]) if is_clear else None
