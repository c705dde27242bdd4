"""Globs in the config that seem misspelt, and so would select nothing without a word.

They are only warned of: a chip may be new, and an imported history has suites of its own.
"""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from bot.config import Config
from bot.config.rows import glob_matches
from bot.errors import suggest
from bot.results import Machine
from bot.rocm.chips import CHIPS, TARGETS, chip_named


def misspelt_gpus(config: Config, machines: Sequence[Machine]) -> Iterator[str]:
    """A warning for each `gpu` that fits neither a known chip nor one of `machines`."""
    names = [name for each in machines for name in (each.gpu, each.arch) if name]
    names += [*(chip.model for chip in CHIPS), *TARGETS]
    for section, entries in ("budgets", config.budgets), ("rows", config.rows):
        for glob in dict.fromkeys(each.gpu for each in entries if each.gpu):
            if not any(glob_matches(glob.lower(), name.lower()) for name in names):
                yield (
                    f"In {section}, gpu {glob!r} fits no known GPU and none that is here, so it "
                    f"selects nothing; the nearest are {', '.join(_nearest(glob, names))}"
                )


def misspelt_places(config: Config) -> Iterator[str]:
    """A warning for each runner, suite or benchmark in `rows:` that the config lacks."""
    if not config.suites:
        return
    declared = {
        "runner": list(config.runners),
        "suite": list(config.suites),
        "benchmark": [name for suite in config.suites.values() for name in suite.benchmarks],
    }
    for place, names in declared.items():
        for glob in dict.fromkeys(getattr(rule, place) for rule in config.rows):
            if glob and not any(glob_matches(glob, name) for name in names):
                yield f"In rows, {place} {glob!r} fits none in the config; {suggest(glob, names)}"


def _nearest(glob: str, names: list[str]) -> list[str]:
    """Several, since chips' names differ in one character: MI30X is as near to three."""
    spelt = {name.lower(): name for name in names}
    chip = chip_named(glob)
    typed = (chip.model if chip else glob).lower()
    return [spelt[name] for name in get_close_matches(typed, spelt, n=3, cutoff=0)]
