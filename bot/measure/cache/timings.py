"""How long a machine last took for each target, so that the longest can start first."""

from contextlib import suppress
from pathlib import Path

import msgspec

from bot.results import Run, Target


def read_timings(file: Path) -> dict[Target, float]:
    """Empty if the file is missing or damaged. That only affects the start order."""
    with suppress(OSError, msgspec.DecodeError):
        return dict(msgspec.json.decode(file.read_bytes(), type=list[tuple[Target, float]]))
    return {}


def timings_of(run: Run) -> dict[Target, float]:
    return {each.target: each.seconds for each in run.benchmarks if each.rounds and not each.fault}


def keep_timings(file: Path, run: Run) -> None:
    with suppress(OSError, UnicodeError):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(msgspec.json.encode(list((read_timings(file) | timings_of(run)).items())))
