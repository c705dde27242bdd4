"""How much of each of a row's steps is left, and which steps only take a regression back."""

from collections.abc import Sequence
from statistics import median

from bot.results import Better
from bot.trends.screen import TUNED, RowHistory
from bot.trends.steps import Step

#: A noisy row's level is the median of at most this many latest values.
LEVEL_RUNS = 9


def latest_level(row: RowHistory, steps: Sequence[Step]) -> float:
    if row.exact:
        return row.values[-1]
    since = steps[-1].at if steps else 0
    return median(row.values[since:][-LEVEL_RUNS:])


def standing_levels(steps: Sequence[Step], now: float, threshold: float) -> list[float | None]:
    """For each step, the nearest that the row has come back to its old level. None: it was undone.

    A step that was undone stays so, though a later one may take the row up again.
    """
    levels: list[float | None] = []
    lowest = highest = now
    for step in reversed(steps):
        lowest, highest = min(lowest, step.after), max(highest, step.after)
        kept = lowest if step.after > step.before else highest
        share = (kept - step.before) / (step.after - step.before)
        visible = Step(step.at, step.before, kept).exceeds(threshold + TUNED.margin * step.error)
        levels.append(kept if share > 0.5 or (share > 0 and visible) else None)
    return levels[::-1]


def recoveries(steps: Sequence[Step], better: Better | None, threshold: float) -> list[bool]:
    """For each step, whether it gets better only by giving back what earlier ones lost."""
    if better is None:
        return [False] * len(steps)
    sign = 1 if better == "lower" else -1
    found = []
    # The first of the regressions that the row has not yet come back from.
    lost: Step | None = None
    for step in steps:
        if sign * step.after > sign * step.before:
            lost = lost or step
            found.append(False)
        elif lost is None:
            found.append(False)
        else:
            doubt = threshold + TUNED.margin * max(lost.error, step.error)
            differs = Step(step.at, lost.before, step.after).exceeds(doubt)
            ahead = sign * step.after < sign * lost.before
            found.append(not (ahead and differs))
            if ahead or not differs:
                lost = None
    return found
