"""Differences in image, variables and packages between the sides, for each suite."""

from collections.abc import Iterator, Sequence

from bot.environments import SuiteDifferences, differences, of_suites, parts_of, side_labels
from bot.results import Measurement, Run


def between(base: Run, head: Run, suites: Sequence[str]) -> Iterator[SuiteDifferences]:
    for suite in suites:
        sides = (parts_of(run.environments, suite) for run in (base, head))
        if found := list(differences(*sides)):
            yield SuiteDifferences(head.runner, suite, found)


def of_measurement(measurement: Measurement) -> Iterator[SuiteDifferences]:
    """Compare head with base, or with the stored run if that was used instead."""
    base, stored = measurement.base, measurement.past[-1:]
    launched = {each.suite for each in base.benchmarks if each.rounds} if base else set()
    in_store = {each.suite for run in stored for each in run.benchmarks}
    for suite in measurement.suites:
        if reference := stored[0] if suite in in_store - launched else base:
            yield from between(reference, measurement.head, [suite])


def settings_compared(measurements: Sequence[Measurement]) -> tuple[str, str] | None:
    """Labels for base and head, if they are one commit in two settings."""
    for each in measurements:
        base, head = each.base, each.head
        if not base or (base.commit, base.dirty) != (head.commit, head.dirty):
            return None
    pairs = ((each.base, each) for each in measurements if each.base)
    return side_labels(of_suites(d for base, m in pairs for d in between(base, m.head, m.suites)))
