"""Student's t distribution. SciPy has it too, but takes longer to install than a report to make."""

import math
from functools import cache
from itertools import count

_PRECISION = 1e-13


@cache
def t_quantile(tail: float, degrees: int) -> float:
    """The value that t exceeds with the probability `tail`."""
    if tail >= 0.5:
        return -t_quantile(1 - tail, degrees) if tail > 0.5 else 0.0
    # The tail's logarithm is concave in that of t, so Newton's method converges from anywhere.
    t = 2.0
    for _ in range(100):
        log_tail, log_density = _logarithms(t, degrees)
        step = (log_tail - math.log(tail)) * math.exp(log_tail - log_density) / t
        t *= math.exp(min(step, 50))
        if abs(step) < 1e-9:  # and its square is what remains
            break
    return t


def _logarithms(t: float, degrees: int) -> tuple[float, float]:
    """Of the upper tail, which is half an incomplete beta function, and of the density."""
    a, odds = degrees / 2, t * t / degrees
    scale = math.lgamma(a + 0.5) - math.lgamma(a) - math.log(math.pi * degrees) / 2
    log_density = scale - (a + 0.5) * math.log1p(odds)
    if odds * (a + 1) > 1.5:
        rest = _fraction(a, 0.5, 1 / (1 + odds))
        return log_density + math.log(t * rest / degrees), log_density
    middle = t * math.exp(log_density) * _fraction(0.5, a, odds / (1 + odds))
    return math.log(0.5 - middle), log_density


def _fraction(a: float, b: float, x: float) -> float:
    """The incomplete beta function's continued fraction, by Lentz's method."""
    value, upper, lower = 1.0, math.inf, 1.0
    for index in count(1):
        m = index // 2
        factor = -(a + m) * (a + b + m) if index % 2 else m * (b - m)
        term = factor * x / ((a + index - 1) * (a + index))
        upper, lower = 1 + term / upper, 1 / (1 + term * lower)
        value *= upper * lower
        if index % 2 and abs(upper * lower - 1) < _PRECISION:
            break
    return value
