"""Sizes of change, as the reasons for a verdict state them."""

import math

#: The logarithm of a ratio past which its exact size says nothing more.
HUGE = math.log(1000)


def percent(log_ratio: float) -> str:
    """`4.5%` or `120%`, tiny ones rounded up; a factor where a percentage is hard to read."""
    if log_ratio >= HUGE:
        return "over 1000×"
    change = max(math.expm1(log_ratio), 0.0001) if log_ratio else 0
    if change >= 9:
        return f"{1 + change:.0f}×"
    return f"{change:.0%}" if change >= 0.0995 else f"{change * 100:.2g}%"
