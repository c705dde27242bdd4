"""Kinds of noise that defeat simple rules. Each function makes the launches of one row."""

import math
from collections.abc import Callable
from itertools import accumulate
from random import Random

from benchmarks.noise.recordings import LAUNCHES


def _normal(rng: Random, noise: float) -> list[float]:
    return [rng.lognormvariate(0, noise) for _ in range(LAUNCHES)]


def _loud(rng: Random) -> list[float]:
    return _normal(rng, rng.uniform(0.2, 0.45))


def _heavy_tails(rng: Random) -> list[float]:
    return [rng.paretovariate(2) for _ in range(LAUNCHES)]


def _two_humps(rng: Random) -> list[float]:
    return [each * rng.choice((1, 1.3)) for each in _normal(rng, 0.003)]


def _drift(rng: Random) -> list[float]:
    return list(accumulate(_normal(rng, 0.03), lambda level, step: level * step))


def _coarse_timer(rng: Random) -> list[float]:
    ticks = rng.uniform(2, 6)
    return [math.floor(ticks + rng.random()) for _ in range(LAUNCHES)]


def _second_launch_slower(rng: Random) -> list[float]:
    return [each * (1.1 if i % 2 else 1) for i, each in enumerate(_normal(rng, 0.003))]


NOISES: dict[str, Callable[[Random], list[float]]] = {
    "20 to 45% noise": _loud,
    "heavy tails": _heavy_tails,
    "two humps": _two_humps,
    "drift": _drift,
    "coarse timer": _coarse_timer,
    "second launch slower": _second_launch_slower,
}
