"""Where to draw a row's samples: the reference's and the candidate's, round by round."""

from collections.abc import Sequence
from math import isfinite
from typing import NamedTuple

from bot.compare.result import ComparedRow
from bot.units import format_values

#: The plot's size in pixels, and the room that a dot needs at its edge.
WIDTH, HEIGHT, EDGE = 220, 56, 4


class Dot(NamedTuple):
    x: float
    y: float
    #: Its round and its value.
    title: str


class SamplePlot(NamedTuple):
    """Both sides share the axes, so that one round's two samples stand above each other."""

    highest: str
    lowest: str
    reference: list[Dot]
    candidate: list[Dot]
    width: int = WIDTH
    height: int = HEIGHT


def sample_plot(row: ComparedRow, candidate: int) -> SamplePlot | None:
    """None where there is no spread or order to see."""
    if not row.samples or row.exact:
        return None
    sides = row.samples[0], row.samples[candidate]
    known = [sample for side in sides for sample in side if sample is not None]
    rounds = max(map(len, sides))
    if not known or rounds < 2 or not isfinite(max(known) - min(known)):
        return None
    low, high = min(known), max(known)
    texts = dict(zip(known, format_values(known, row.unit, binary=row.binary), strict=True))

    def dots(samples: Sequence[float | None]) -> list[Dot]:
        return [
            Dot(
                round(EDGE + (WIDTH - 2 * EDGE) * index / (rounds - 1), 1),
                round(EDGE + (HEIGHT - 2 * EDGE) * (high - sample) / (high - low or 1), 1),
                f"round {index + 1}: {texts[sample]}",
            )
            for index, sample in enumerate(samples)
            if sample is not None
        ]

    return SamplePlot(texts[high], texts[low], dots(sides[0]), dots(sides[1]))
