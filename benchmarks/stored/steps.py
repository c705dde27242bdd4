"""How well steps are found in rows of unchanged code, with known slowdowns put in."""

from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.noise.recordings import read_folder
from bot.trends.segments import Values
from bot.trends.steps import find_steps

THRESHOLD = 0.02
SIMULATED_ROWS, SIMULATED_RUNS = 500, 75
MIN_RUNS = 20
WINDOW = 10

Rule = Callable[[Values], list[int]]


def report(data: Path | None) -> None:
    print(f"\n{'steps':46}{'false':>8}{'+3% placed':>12}{'+5% placed':>12}{'+8% drift':>12}")
    for name, rows in _recorded(data) if data else _simulated():
        print(f"{name}, {len(rows):,} rows")
        for label, rule in RULES.items():
            false, *found = _score(rule, rows)
            print(f"  {label:44}{false:8.1%}" + "".join(f"{share:12.1%}" for share in found))


def _benchbot(costs: Values) -> list[int]:
    return [step.at for step in find_steps(costs.tolist(), THRESHOLD, "lower")]


def _run_to_run(costs: Values) -> list[int]:
    return [int(at) + 1 for at in np.flatnonzero(np.abs(costs[1:] / costs[:-1] - 1) > THRESHOLD)]


def _two_windows(costs: Values) -> list[int]:
    """Where the means of two neighbouring windows differ most, if by more than the threshold."""
    means = sliding_window_view(costs, WINDOW).mean(axis=1)
    moves = np.abs(means[WINDOW:] / means[:-WINDOW] - 1)
    peaks = sliding_window_view(np.pad(moves, WINDOW), 2 * WINDOW + 1).max(axis=1)
    return [int(at) + WINDOW for at in np.flatnonzero((moves > THRESHOLD) & (moves == peaks))]


RULES: dict[str, Rule] = {
    "benchbot": _benchbot,
    "2% from the run before": _run_to_run,
    "2% between the means of ten runs and ten": _two_windows,
}


def _score(rule: Rule, rows: list[Values]) -> list[float]:
    """The share of rows with a false step, with a step placed within two runs, and with drift."""

    def placed(costs: Values, slowdown: float) -> bool:
        at = round(0.56 * len(costs))
        slowed = costs * np.where(np.arange(len(costs)) >= at, 1 + slowdown, 1)
        return any(abs(found - at) <= 2 for found in rule(slowed))

    return [
        fmean(bool(rule(costs)) for costs in rows),
        *(fmean(placed(costs, slowdown) for costs in rows) for slowdown in (0.03, 0.05)),
        fmean(bool(rule(costs * np.linspace(1, 1.08, len(costs)))) for costs in rows),
    ]


def _recorded(folder: Path) -> Iterator[tuple[str, list[Values]]]:
    """Nightly histories are left out: their code does change."""
    for name, groups in read_folder(folder).items():
        rows = [
            np.array(values) ** (1 if row.better == "lower" else -1)
            for group in groups
            if not group.unchanged
            for row in group.rows.values()
            if len(values := [each for each in row.values if each]) >= MIN_RUNS
        ]
        if rows:
            yield name, rows


def _simulated() -> Iterator[tuple[str, list[Values]]]:
    random, shape = np.random.default_rng(0), (SIMULATED_ROWS, SIMULATED_RUNS)
    wandering = random.normal(0, 0.01, shape)
    for run in range(1, SIMULATED_RUNS):
        wandering[:, run] += 0.7 * wandering[:, run - 1]
    noises = {
        "normal, 2%": random.normal(0, 0.02, shape),
        "1% with outliers": 0.01 * random.standard_t(2, shape),
        "two modes, 10% apart": random.normal(0.1 * (random.random(shape) < 0.2), 0.005),
        "wandering, 1.4%": wandering,
    }
    for name, logs in noises.items():
        yield name, list(np.exp(logs))
