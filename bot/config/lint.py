"""What in a valid config is probably a mistake. It is only warned of."""

from collections.abc import Iterator

from bot.config.root import Config
from bot.config.rows import glob_matches
from bot.errors import suggest


def unknown_places(config: Config) -> Iterator[str]:
    """A warning for each runner, suite or benchmark in `rows:` that the config lacks.

    It is no error, since an imported history has suites of its own.
    """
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
