"""Log lines that predict a benchmark's cost and sensitivity from its first round."""

from collections.abc import Sequence
from statistics import median

from bot.config.fields import Rounds
from bot.stats.interleaved import FEWEST_TO_CALL, Levels
from bot.stats.judgement import Paired
from bot.stats.reach import affordable_rounds, detectable_change
from bot.stats.wording import percent
from bot.text import counted, duration

#: A benchmark that may take longer than this says so as soon as it knows.
LONG_SECONDS = 30
#: One round cannot tell the noise, so the forecast is for a quiet and a noisy benchmark.
_NOISES = (0.01, 0.03)


def forecast_cost(limits: Rounds, seconds: float, *, has_base: bool) -> str | None:
    """None for a benchmark that is soon over."""
    least = limits.min * seconds
    most = affordable_rounds(limits, seconds)[0] * seconds if has_base else least
    if most <= LONG_SECONDS:
        return None
    cost = duration(least) + (f" to {duration(most)}" if most > least else "")
    return f"a round takes {duration(seconds)}; expect {cost}"


def forecast_reach(
    rows: Sequence[Paired], share: float, limits: Rounds, seconds: float
) -> str | None:
    """The smallest change detectable within the limits. None if they are ample and cheap."""
    usual, most = affordable_rounds(limits, seconds)
    if not rows or (usual >= Rounds().max and usual * seconds <= LONG_SECONDS):
        return None
    budget = f"the budget allows {counted(usual, 'round')}"
    if most > usual:
        budget += f", and {most} for a suspect"
    level = Levels.of(len(rows), share, limits).at_limit
    threshold = median(row.threshold for row in rows)
    sizes = [
        f"{percent(change)} at {noise:.0%} noise"
        for noise in _NOISES
        if (change := detectable_change(noise, threshold, level, most))
    ]
    if not sizes:
        return f"{budget}: that cannot show a change of any size, which takes {FEWEST_TO_CALL}"
    return f"{budget}: that can show a change of {', or '.join(sizes)}"
