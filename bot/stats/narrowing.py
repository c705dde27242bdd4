"""Whether narrowed launches measure what whole ones do. One case can slow another."""

import math
from collections.abc import Sequence
from statistics import fmean

from bot.stats.judgement import Paired
from bot.stats.student import t_quantile

#: The risk, at one look, of going back to whole launches for nothing. That only costs time.
RISK = 0.005
#: A GPU is a little faster in a short launch. Only this many thresholds would blur a verdict.
LEVEL_THRESHOLDS = 5
#: Narrowed rounds would outvote whole ones that looked bad, so less is asked of such a row.
SUSPECT_RISK = 0.05
#: It was worse by so many thresholds in each whole round, and on their average.
SUSPECT_EACH, SUSPECT_MEAN = 2, 3


def kinds_disagree(rows: Sequence[Paired], whole: int) -> bool:
    """The first `whole` samples of each row are from whole launches, and the rest from narrowed."""
    both = [row for row in rows if len(row.head) > whole > 1 and min(*row.base, *row.head) > 0]
    for row in both:
        base, head = ([math.log(value) for value in side] for side in (row.base, row.head))
        changes = [new - old for old, new in zip(base, head, strict=True)]
        least, risk = math.log1p(row.threshold), RISK / len(both)
        losses = changes if row.better == "lower" else [-each for each in changes]
        if (
            _steps(changes, whole, least, risk)
            or _steps(head, whole, LEVEL_THRESHOLDS * least, risk)
            or (_faded(losses, whole, least) and _steps(losses, whole, least, SUSPECT_RISK))
        ):
            return True
    return False


def _faded(losses: Sequence[float], whole: int, least: float) -> bool:
    """The whole rounds were clearly worse, and the narrowed ones are much less so."""
    first, later = losses[:whole], losses[whole:]
    looked_bad = min(first) > SUSPECT_EACH * least and fmean(first) > SUSPECT_MEAN * least
    return looked_bad and fmean(later) < fmean(first) / 2


def is_blurring(gap: float, threshold: float) -> bool:
    """For a gap between the logarithms of two single launches, whose noise is not known."""
    return gap > LEVEL_THRESHOLDS * math.log1p(threshold)


def _steps(values: Sequence[float], at: int, least: float, risk: float) -> bool:
    """Student's test of the values before `at` against the others, for a gap above `least`."""
    parts = values[:at], values[at:]
    means = [fmean(part) for part in parts]
    if (gap := abs(means[0] - means[1])) <= least:
        return False
    degrees = len(values) - 2
    squares = sum((v - mean) ** 2 for part, mean in zip(parts, means, strict=True) for v in part)
    error = math.sqrt(squares / degrees * sum(1 / len(part) for part in parts))
    return gap > t_quantile(risk, degrees) * error
