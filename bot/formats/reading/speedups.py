"""A speedup drops when its baseline gets faster, so judge the two times instead if we have them."""

from collections import defaultdict
from collections.abc import Collection
from decimal import Decimal
from itertools import permutations

from bot.results import Row

#: A script may divide means and print medians.
_SLACK = 0.02
#: With more times than this, some ratio would match any speedup by chance.
_MOST_SPEEDS = 32


def leave_explained_unjudged(rows: Collection[Row], metrics: set[str]) -> None:
    """Clear the direction of each speedup that is the ratio of two rows of its case."""
    speeds, speedups = defaultdict(list), defaultdict(list)
    for row in rows:
        if row.metric in metrics:
            speedups[row.metric].append(row)
        elif row.value > 0 and (row.unit == "s" or row.unit.endswith("/s")):
            speeds[row.name].append(row)
    for column in speedups.values():
        with_speeds = [row for row in column if len(speeds[row.name]) > 1]
        explained = [row for row in with_speeds if _is_quotient(row, speeds[row.name])]
        # A few may fit by chance.
        if 2 * len(explained) > len(with_speeds):
            for row in explained:
                row.better, row.quality = None, "ratio"


def _is_quotient(speedup: Row, speeds: list[Row]) -> bool:
    if speedup.value <= 0:
        return False
    misses = []
    for a, b in permutations(speeds[:_MOST_SPEEDS], 2):
        if a.unit == b.unit:
            if (miss := abs(a.value / b.value / speedup.value - 1)) <= _SLACK:
                return True
            misses.append((miss, a, b))
    return any(miss <= _SLACK + sum(map(_rounding, (speedup, a, b))) for miss, a, b in misses)


def _rounding(row: Row) -> float:
    """Half of the last printed digit, as a share of the value. Zeros at the end are not known."""
    printed = row.value / row.scale
    decimals = -int(Decimal(f"{printed:.12g}").as_tuple().exponent)
    return min(0.5 * 0.1 ** max(decimals, 1) / printed, 0.1)
