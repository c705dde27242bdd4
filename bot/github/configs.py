"""The configs that apply to a pull request, and the merged one that it is measured with."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from bot.config import Benchmark, Budget, Config, Selector
from bot.github.additions import added_kernels, additions
from bot.github.gate_settings import with_current_gate
from bot.github.runner_changes import RunnerChanges, is_like_any, runner_changes
from bot.results import Place

S = TypeVar("S", bound=Selector)


@dataclass(frozen=True)
class PullConfigs:
    #: Head's.
    own: Config
    #: The base commit's. None if it has no valid config.
    before: Config | None
    #: The base branch's, as it is now.
    target: Config
    #: The default branch's, which has the runners.
    trusted: Config

    @cached_property
    def borrowed(self) -> list[str]:
        """The suites that the base branch has added since the branch point."""
        known = {*self.own.suites, *(self.before.suites if self.before else ())}
        return [name for name in self.target.suites if name not in known]

    @cached_property
    def grown(self) -> dict[str, dict[str, Benchmark]]:
        """By suite of head's, the benchmarks that the base branch has since added or added to."""
        before, theirs = self.before.suites if self.before else {}, self.target.suites
        return {
            name: found
            for name, own in self.own.suites.items()
            if name in theirs and (found := additions(own, before.get(name), theirs[name]))
        }

    @cached_property
    def grown_kernels(self) -> dict[str, list[str] | bool]:
        """By suite of head's, its `kernels` where the base branch has since gated more files."""
        before, target = self.before.suites if self.before else {}, self.target
        return {
            name: found
            for name, own in self.own.suites.items()
            if name in before and target.owes_kernels(name)
            if (found := added_kernels(own, before[name], target.suites[name]))
        }

    @property
    def lent_to_base(self) -> dict[str, dict[str, Benchmark]]:
        """The borrowed suites and grown benchmarks, without the pull request's own changes."""
        suites = self.target.suites
        lent = {name: suites[name].benchmarks for name in self.borrowed}
        for name, grown in self.grown.items():
            lent[name] = {key: suites[name].benchmarks[key] for key in grown}
        return {name: each for name, each in lent.items() if name in self.combined.suites}

    @property
    def edited(self) -> list[str]:
        """The suites whose own settings, rules or budgets the pull request has changed."""
        own, before = self.own, self.before
        if before is None:  # a first config must not wait for runners that nobody has set up
            return [name for name, suite in own.suites.items() if suite.all_paths]
        return [
            name
            for name in own.suites | before.suites
            if own.suites.get(name) != before.suites.get(name)
            or _rules_for(own, name) != _rules_for(before, name)
        ]

    @cached_property
    def runner_changes(self) -> RunnerChanges:
        before = self.before or self.trusted
        return runner_changes(self.own.runners, before.runners, self.trusted.runners)

    def unapplied(self, runner: str, suite: str) -> str | None:
        """Why the suite's result on this runner says nothing of what the pull request changes."""
        if keys := self.runner_changes.refused.get(runner):
            return (
                f"the change to {', '.join(keys)} of runner {runner} was not measured; "
                "only `env` and an image's tag or digest can be"
            )
        own, before = self.own, self.before
        if not (before and suite in own.suites and suite in before.suites):
            return None
        if runner in own.runners_of(suite) or runner not in before.runners_of(suite):
            return None
        old, known = before.runners[runner], {*before.runners, *self.trusted.runners}
        # A known runner with other labels is another machine, which is no change to measure.
        new = {
            name: own.runners[name]
            for name in own.runners_of(suite)
            if name not in before.runners_of(suite)
            if name not in known or own.runners[name].labels == old.labels
        }
        if not new or is_like_any(old, new.values()):
            return None
        return (
            f"the move from runner {runner} to {', '.join(new)} was not measured; "
            "only a change to one runner's `env`, or to its image's tag or digest, can be"
        )

    @property
    def without_runner(self) -> list[str]:
        return [n for n in (*self.own.suites, *self.borrowed) if n not in self.combined.suites]

    @cached_property
    def combined(self) -> Config:
        """Head's config with its base branch's gate, and what that branch has added."""
        own, target = self.own, self.target
        suites = own.suites | {name: target.suites[name] for name in self.borrowed}
        for name, grown in self.grown.items():
            benchmarks = suites[name].benchmarks | grown
            suites[name] = suites[name].model_copy(update={"benchmarks": benchmarks})
        for name, kernels in self.grown_kernels.items():
            suites[name] = suites[name].model_copy(update={"kernels": kernels})
        own = own.model_copy(update={"suites": suites})
        if self.before:
            own = with_current_gate(own, self.before, target)
        suites = dict(own.suites)
        merged = own.model_copy(
            update={
                "presets": target.presets | own.presets,
                "rows": self._with_borrowed(own.rows, target.rows),
                "budgets": self._with_borrowed(own.budgets, target.budgets),
            }
        )
        usable = merged.under(self.trusted), target.under(self.trusted), self.trusted
        for name, suite in suites.items():
            mine, theirs, mains = (c.runners_of(name) if name in c.suites else [] for c in usable)
            # If the default branch renamed the runner, both may still have the old name.
            if (runners := list(dict.fromkeys(mine + theirs)) or mains) != mine:
                suites[name] = suite.model_copy(update={"runners": runners})
        return merged.model_copy(update={"suites": suites}).under(self.trusted)

    @cached_property
    def current_budgets(self) -> list[Budget]:
        """The base branch's as they are now. The pull request's own changes win."""
        own, before = self.own.budgets, self.before.budgets if self.before else None
        if before is None or before == self.target.budgets:
            return self.combined.budgets
        added = [each for each in own if each not in before]
        edited = [_scope(each) for each in (*added, *(b for b in before if b not in own))]
        theirs = (b for b in self.target.budgets if _scope(b) not in edited or b in own)
        return [*theirs, *(each for each in added if each not in self.target.budgets)]

    def _with_borrowed(self, own: Sequence[S], theirs: Sequence[S]) -> list[S]:
        """Add the rules that name a borrowed suite, or only benchmarks that head lacks."""
        heads = {name: suite.benchmarks for name, suite in self.own.suites.items()}
        of_suites = _naming(theirs, self.borrowed)
        borrowed = (
            rule
            for rule in theirs
            if rule in of_suites
            or (rule.benchmark and _selects_any(rule, self.grown) and not _selects_any(rule, heads))
        )
        return [*own, *(rule for rule in borrowed if rule not in own)]


def _scope(budget: Budget) -> dict[str, object]:
    return budget.model_dump(include={*Selector.model_fields, "partition"})


def _rules_for(config: Config, name: str) -> list[dict[str, object]]:
    """The `rows:` rules and budgets whose change could break the suite."""
    suite = config.suites[name]
    rules: list[Selector] = [*_naming(config.rows, [name]), *_naming(config.budgets, [name])]
    if suite.all_paths:  # any other runs only on request, or where it is named
        # Only a run shows which suite has a budget's row.
        loose: list[Selector] = [*(rule for rule in config.rows if rule.benchmark), *config.budgets]
        rules += (rule for rule in loose if _selects_any(rule, {name: suite.benchmarks}))
    return [rule.model_dump(exclude={"within"}) for rule in rules]


def _naming(rules: Sequence[S], suites: Sequence[str]) -> list[S]:
    named = (rule for rule in rules if rule.suite or rule.within)
    return [rule for rule in named if any(rule.selects_place(Place(suite=name)) for name in suites)]


def _selects_any(rule: Selector, benchmarks: Mapping[str, Iterable[str]]) -> bool:
    places = (Place(suite=s, benchmark=name) for s, names in benchmarks.items() for name in names)
    return any(map(rule.selects_place, places))
