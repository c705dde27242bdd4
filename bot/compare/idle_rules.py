"""Warns of `rows:` rules that match nothing, if every benchmark that they could match ran."""

from collections.abc import Collection, Iterator, Sequence

from bot.compare.unmeasured import removed
from bot.config import Config
from bot.config.rows import RowRule, Selector
from bot.results import Measurement, Place, RowKey, Run


def of_measurements(config: Config, measurements: Sequence[Measurement]) -> Iterator[str]:
    if not config.rows or any(each.rules is None or each.narrowed for each in measurements):
        return
    runs = [each.head for each in measurements]
    ended = [(b.target.on(run.runner), bool(b.fault)) for run in runs for b in run.benchmarks]
    seen = {place for place, _ in ended} - {place for place, failed in ended if failed}
    unseen = {
        Place(runner, name, benchmark)
        for name, suite in config.suites.items()
        for runner in config.runners_of(name)
        for benchmark in suite.benchmarks
    } - seen
    used = {number for each in measurements for number in each.rules or ()}
    used |= {n for n, rule in enumerate(config.rows) if any(map(rule.selects_place, unseen))}
    used |= {
        number
        for number, rule in enumerate(config.rows)
        if number not in used
        and any(rule.selects(key, m.head.machine) for m in measurements for key in _unlaunched(m))
    }
    yield from of_runs(config, runs, used)


def _unlaunched(measurement: Measurement) -> Iterator[RowKey]:
    """A report also has rows that no launch printed: removed benchmarks, and stored rows."""
    yield from (key for key, _, _ in removed(measurement))
    for stored in measurement.past[-1:]:
        for each in stored.benchmarks:
            place = each.target.on(measurement.head.runner)
            yield from (RowKey(*place, row.name, row.metric) for row in each.rows)


def of_runs(config: Config, runs: Sequence[Run], used: Collection[int]) -> Iterator[str]:
    """Skip rules for another GPU, and rules that match a count of work instead of a row."""
    for number, rule in enumerate(config.rows):
        is_here = any(rule.selects_machine(run.machine) for run in runs)
        if number not in used and is_here and not any(_selects_work(rule, run) for run in runs):
            globs = ((key, getattr(rule, key)) for key in Selector.model_fields if key != "within")
            typed = ", ".join(f"{key}: {glob}" for key, glob in globs if glob)
            if typed:
                yield f"In `rows`, the rule `{{{typed}}}` matches no row; correct or remove it."


def _selects_work(rule: RowRule, run: Run) -> bool:
    return any(
        rule.selects(RowKey(*each.target.on(run.runner), row.name, key), run.machine)
        for each in run.benchmarks
        for row in each.rows
        for key in row.work or ()
    )
