"""Reports what was never launched: benchmarks that head removed, and files that no job ran."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from bot.compare.result import Column, ComparedRow, ReportedFailure
from bot.config import Config
from bot.results import Failure, Measurement, Place, RowKey, Target, by_target


def removed_rows(
    measurements: Sequence[Measurement], config: Config, columns: int
) -> list[ComparedRow]:
    """One row for each benchmark or variant that head's config no longer has."""
    rows = {}
    for measurement in measurements:
        for key, variant, reason in removed(measurement):
            settings = config.row_settings(key.place, measurement.head.machine)(key.name, "")
            if not settings.ignore:
                rows[key] = ComparedRow(
                    key,
                    "",
                    None,
                    exact=False,
                    values=[None] * columns,
                    changes=[None] * columns,
                    threshold=settings.threshold,
                    verdict="missing",
                    variant=variant,
                    fail_on=settings.fail_on,
                    reason=reason,
                )
    return list(rows.values())


def removed(measurement: Measurement) -> Iterator[tuple[RowKey, str, str]]:
    """The key, variant and reason of each benchmark that head no longer has."""
    runner = measurement.head.runner
    for targets, reason in (
        (measurement.removed, "base's config has this benchmark, and head's does not"),
        (_gone_without_rows(measurement), "head does not have this variant"),
    ):
        yield from ((RowKey(*t.on(runner), t.title, ""), t.variant, reason) for t in targets)
    for suite in measurement.removed_checks:
        reason = "base's config compares this suite's kernels, and head's does not"
        yield RowKey(runner, suite, "", suite, ""), "", reason


def _gone_without_rows(measurement: Measurement) -> list[Target]:
    """The variants that only base has a file for, and whose launch there named no row."""
    if measurement.filter or not measurement.found:
        return []
    head, base = by_target(measurement.head), by_target(measurement.base)
    silent = (each for each in measurement.found if each in base and not base[each].rows)
    return [
        each for each in silent if each in head and not (head[each].rounds or head[each].failures)
    ]


def disagreements(measurements: Sequence[Measurement], column: Column) -> list[ReportedFailure]:
    """Shards split the files by position, so if their lists differ, some may not be run."""
    lists: dict[Place, set[tuple[Target, ...]]] = defaultdict(set)
    for each in measurements:
        for whole, found in groupby(each.found, lambda target: target.whole):
            lists[whole.on(each.head.runner)].add(tuple(found))
    failure = Failure(None, "its jobs found different files, so some may not have been measured")
    return [ReportedFailure(*place, column, failure) for place in lists if len(lists[place]) > 1]
