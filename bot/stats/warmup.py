"""When a warm-up launch is as good as a round. It can only ever speak for `unchanged`."""

from collections.abc import Sequence
from dataclasses import replace

from bot.stats.exact import past_threshold
from bot.stats.judgement import Paired

#: A warm-up agrees with the next launch of its side if it is within so many thresholds of it.
AGREEMENT = 3


def agrees(row: Paired) -> bool:
    return row.warmup is not None and not any(
        past_threshold(first, side[0], AGREEMENT * row.threshold)
        for first, side in zip(row.warmup, (row.base, row.head), strict=True)
    )


def launch_agrees(rows: Sequence[Paired]) -> bool:
    """For a launch as a whole, most of its rows decide."""
    return 2 * sum(map(agrees, rows)) > len(rows)


def with_warmup(row: Paired) -> Paired:
    """As its first round."""
    assert row.warmup
    base, head = row.warmup
    return replace(row, base=[base, *row.base], head=[head, *row.head], warmup=None)
