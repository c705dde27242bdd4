"""The cards to measure a target on, so that it can be compared with its stored run.

Cards of one model differ by some percent, so a faster one would hide a slowdown.
"""

from collections import defaultdict

from bot.results import Run, Target

#: How far beyond an even share of the work a card may be booked, since times vary between runs.
_SLACK = 1.1


def homes_in(stored: Run, width: int) -> dict[Target, list[int]]:
    """Leaves out what overfills a card, or one serial run would make all later ones serial."""
    runs = sorted((e for e in stored.benchmarks if e.gpus), key=lambda each: -each.seconds)
    share = _SLACK * sum(each.seconds for each in runs) / width
    homes, booked = {}, defaultdict[tuple[int, ...], float](float)
    for run in runs:
        if booked[cards := tuple(run.gpus)] <= share:
            homes[run.target] = list(cards)
            booked[cards] += run.seconds
    return homes
