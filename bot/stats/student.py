"""Student's t distribution, without SciPy's import time for those who never need it."""

from functools import cache


@cache
def t_quantile(tail: float, degrees: int) -> float:
    """The value that t exceeds with the probability `tail`."""
    from scipy.special import stdtrit

    return -float(stdtrit(degrees, tail))
