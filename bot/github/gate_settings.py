"""The settings that judge a result, which a pull request takes from its base branch as it is now.

Budgets are not among them: which one applies depends on the values, so `budgets.behind` decides.
"""

from collections.abc import Sequence
from typing import TypeVar

from bot.config import Benchmark, Config, RowRule, Runner, Selector, Suite
from bot.results import Place

Level = TypeVar("Level", Config, Suite, Benchmark)

_KEYS = frozenset(
    {"threshold", "fail_threshold", "fail_on", "fail_if", "baseline", "min_change", "ignore"}
)


def with_current_gate(own: Config, before: Config, target: Config) -> Config:
    """`own` with what changed from `before` to `target`. The pull request's own changes win."""
    suites = dict(own.suites)
    for name in suites.keys() & before.suites.keys() & target.suites.keys():
        old, new = before.suites[name], target.suites[name]
        benchmarks = dict(suites[name].benchmarks)
        for key in benchmarks.keys() & old.benchmarks.keys() & new.benchmarks.keys():
            benchmarks[key] = _updated(benchmarks[key], old.benchmarks[key], new.benchmarks[key])
        suites[name] = _updated(suites[name], old, new).model_copy(
            update={"benchmarks": benchmarks}
        )
    rows = _rules(own.rows, before.rows, target.rows)
    return _updated(own, before, target).model_copy(update={"suites": suites, "rows": rows})


def gate_settings(config: Config, suite: str) -> list[object]:
    """All that judges the suite's rows, so that a result can lapse when any of it changes."""
    own = config.suites[suite]
    runners = [(name, config.runners[name]) for name in sorted(config.runners_of(suite))]
    levels: list[tuple[str, Config | Runner | Suite | Benchmark]] = [("", config), (suite, own)]
    levels += [*runners, *sorted(own.benchmarks.items())]
    limits = [(name, each.threshold, each.fail_threshold) for name, each in levels]
    places = [Place(suite=suite, benchmark=name) for name in own.benchmarks or [""]]
    rules = [rule for rule in _judging(config.rows) if any(map(rule.selects_place, places))]
    return [
        sorted(config.gate_of(suite)),
        own.baseline == "none",
        own.kernels if config.owes_kernels(suite) else False,
        [(name, each.fail_if) for name, each in sorted(own.benchmarks.items()) if each.fail_if],
        [each for each in limits if each[1:] != (None, None)],
        [rule.model_dump(exclude={"within", "group"}) for rule in rules],
    ]


def _updated(own: Level, old: Level, new: Level) -> Level:
    keys = _KEYS.intersection(type(own).model_fields)
    behind = (key for key in keys if getattr(own, key) == getattr(old, key) != getattr(new, key))
    return own.model_copy(update={key: getattr(new, key) for key in behind})


def _judging(rules: Sequence[RowRule]) -> list[RowRule]:
    return [rule for rule in rules if rule.model_fields_set & _KEYS]


def _rules(own: list[RowRule], old: list[RowRule], new: list[RowRule]) -> list[RowRule]:
    """The later of two rules wins, so the pull request's new ones come last."""
    if _judging(old) == _judging(new):
        return own
    theirs = [rule for rule in _judging(new) if rule in own or rule not in old]
    added = [rule for rule in own if rule not in old and rule not in theirs]
    # The rest of a rule that was dropped, such as its `unit`, still describes this branch's rows.
    rest = (_without_gate(rule) for rule in own if rule in old and rule not in theirs)
    described = [rule for rule in rest if rule.model_fields_set - Selector.model_fields.keys()]
    return [*described, *theirs, *added]


def _without_gate(rule: RowRule) -> RowRule:
    return RowRule.model_validate({k: getattr(rule, k) for k in rule.model_fields_set - _KEYS})
