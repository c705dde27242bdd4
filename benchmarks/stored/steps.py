"""How well steps are found in rows of unchanged code, with known slowdowns put in.

Each recording is also scored with a tuning that was chosen on the other recordings alone.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple
from itertools import product
from math import inf
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.noise.recordings import read_folder
from bot.trends.screen import TUNED, RowHistory, Screen, Tuning
from bot.trends.segments import Values

THRESHOLD = 0.02
SIMULATED_MACHINES, SIMULATED_ROWS, SIMULATED_RUNS = 20, 50, 75
MIN_RUNS = 20
WINDOW = 10
#: Every so many rows of a machine are slowed.
SLOWED_EVERY = 5
#: Strictest first, and each rule but the margin can be switched off.
TUNINGS = [Tuning(*each) for each in product((3, 2, 1), (3, 0), (10, 0), (4, 2, 0), (0.05, inf))]
#: The share of the planted steps that a tuning may give up for fewer false ones.
AFFORDABLE = 0.04


class Rows:
    """One machine's costs."""

    def __init__(self, costs: Sequence[Values]) -> None:
        self.costs = costs
        self.screen = Screen(
            [RowHistory(each.tolist(), range(len(each)), THRESHOLD, "lower") for each in costs]
        )


#: Where it finds steps, in each row.
Rule = Callable[[Rows], list[list[int]]]


class Score(NamedTuple):
    """Shares of rows. A step is placed if it is found within two runs."""

    false: float
    placed_3: float
    placed_5: float
    drift: float


class Recording:
    def __init__(self, machines: Sequence[Sequence[Values]]) -> None:
        self.size = sum(map(len, machines))

        def slowed(factor: Callable[[int], Values]) -> list[Rows]:
            return [
                Rows([c if n % SLOWED_EVERY else c * factor(len(c)) for n, c in enumerate(rows)])
                for rows in machines
            ]

        self._plain = list(map(Rows, machines))
        self._by_3 = slowed(lambda count: np.where(np.arange(count) < _step_at(count), 1, 1.03))
        self._by_5 = slowed(lambda count: np.where(np.arange(count) < _step_at(count), 1, 1.05))
        self._drifting = slowed(lambda count: np.linspace(1, 1.08, count))

    def score(self, rule: Rule) -> Score:
        def placed(machines: list[Rows]) -> float:
            return fmean(
                any(abs(at - _step_at(len(costs))) <= 2 for at in found)
                for rows in machines
                for costs, found in list(zip(rows.costs, rule(rows), strict=True))[::SLOWED_EVERY]
            )

        return Score(
            fmean(bool(found) for rows in self._plain for found in rule(rows)),
            placed(self._by_3),
            placed(self._by_5),
            fmean(bool(found) for rows in self._drifting for found in rule(rows)[::SLOWED_EVERY]),
        )


def report(data: Path | None) -> None:
    recordings = dict(_recorded(data) if data else _simulated())
    scores = {
        name: {tuning: each.score(_benchbot(tuning)) for tuning in TUNINGS}
        for name, each in recordings.items()
    }
    print(f"\n{'steps':52}{'false':>8}{'+3% placed':>12}{'+5% placed':>12}{'+8% drift':>12}")
    for name, recording in recordings.items():
        print(f"{name}, {recording.size:,} rows")
        lines = {"benchbot": recording.score(_benchbot(TUNED))}
        if others := [each for other, each in scores.items() if other != name]:
            tuning = _tune(others)
            lines[f"tuned on the others: {astuple(tuning)}"] = scores[name][tuning]
        lines |= {label: recording.score(rule) for label, rule in PEERS.items()}
        for label, (false, *found) in lines.items():
            print(f"  {label:50}{false:8.1%}" + "".join(f"{share:12.1%}" for share in found))
    print(f"tuned on all: {_tune(list(scores.values()))}")


def _tune(recordings: Sequence[dict[Tuning, Score]]) -> Tuning:
    """The fewest false steps, among the tunings that place nearly as many true ones as any."""
    placed = {t: fmean(r[t].placed_3 + r[t].placed_5 for r in recordings) / 2 for t in TUNINGS}
    keen = [tuning for tuning in TUNINGS if placed[tuning] >= max(placed.values()) - AFFORDABLE]
    return min(keen, key=lambda tuning: fmean(each[tuning].false for each in recordings))


def _step_at(count: int) -> int:
    return round(0.56 * count)


def _benchbot(tuning: Tuning) -> Rule:
    return lambda rows: [[step.at for step in steps] for steps in rows.screen.steps(tuning)]


def _run_to_run(costs: Values) -> list[int]:
    return [int(at) + 1 for at in np.flatnonzero(np.abs(costs[1:] / costs[:-1] - 1) > THRESHOLD)]


def _two_windows(costs: Values) -> list[int]:
    """Where the means of two neighbouring windows differ most, if by more than the threshold."""
    means = sliding_window_view(costs, WINDOW).mean(axis=1)
    moves = np.abs(means[WINDOW:] / means[:-WINDOW] - 1)
    peaks = sliding_window_view(np.pad(moves, WINDOW), 2 * WINDOW + 1).max(axis=1)
    return [int(at) + WINDOW for at in np.flatnonzero((moves > THRESHOLD) & (moves == peaks))]


PEERS: dict[str, Rule] = {
    "2% from the run before": lambda rows: list(map(_run_to_run, rows.costs)),
    "2% between the means of ten runs and ten": lambda rows: list(map(_two_windows, rows.costs)),
}


def _recorded(folder: Path) -> Iterator[tuple[str, Recording]]:
    """Left out are nightly histories, whose code does change, and machines that really step."""
    for name, groups in read_folder(folder).items():
        machines = [
            [
                np.array(values) ** (1 if row.better == "lower" else -1)
                for row in group.rows.values()
                if len(values := [each for each in row.values if each]) >= MIN_RUNS
            ]
            for group in groups
            if not group.unchanged and not group.machine_shift
        ]
        if any(machines):
            yield name, Recording(machines)


def _simulated() -> Iterator[tuple[str, Recording]]:
    random, shape = np.random.default_rng(0), (SIMULATED_MACHINES, SIMULATED_ROWS, SIMULATED_RUNS)
    wandering = random.normal(0, 0.01, shape)
    for run in range(1, SIMULATED_RUNS):
        wandering[..., run] += 0.7 * wandering[..., run - 1]
    noises = {
        "normal, 2%": random.normal(0, 0.02, shape),
        "1% with outliers": 0.01 * random.standard_t(2, shape),
        "two modes, 10% apart": random.normal(0.1 * (random.random(shape) < 0.2), 0.005),
        "wandering, 1.4%": wandering,
    }
    for name, logs in noises.items():
        yield name, Recording([list(rows) for rows in np.exp(logs)])
