"""Which benchmarks a report measures, and how they are divided among machines."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

from bot.config import Config
from bot.config.matrix import file_globs, variants_of
from bot.errors import InputError, suggest
from bot.results import Target

#: GitHub's limit for one matrix.
MAX_SHARDS = 256
#: Between the `NAME=value` parts of a variant. A value may hold a space.
_PARTS = re.compile(r" (?=\w+=)")


class Turn(NamedTuple):
    """A shard's part of a list that is dealt out: every `step`th entry, from `first`."""

    first: int = 0
    step: int = 1


@dataclass(frozen=True)
class Shard:
    """The part of a report that one machine measures."""

    #: Unique in the report.
    name: str
    runner: str
    #: A benchmark whose variants are found after the build has one target, without a variant.
    targets: list[Target]
    #: Each target's share of the report's false-alarm allowance.
    share: float
    #: By suite, which of the variants that are found after the build are this shard's.
    turns: dict[str, Turn] = field(default_factory=dict)
    #: The user's `--benchmark` globs.
    chosen: Sequence[str] = ()
    #: The suites that have no benchmarks, and only compare kernels.
    kernel_checks: Sequence[str] = ()

    @property
    def suites(self) -> list[str]:
        return list(dict.fromkeys([*(each.suite for each in self.targets), *self.kernel_checks]))

    def own(self, found: Sequence[Target]) -> list[Target]:
        """Its targets, given the variants that were found after the builds."""
        by_benchmark = defaultdict(list)
        for each in found:
            by_benchmark[each.whole].append(each)
        own = []
        for target in self.targets:
            first, step = self.turns.get(target.suite, Turn())
            own += by_benchmark[target][first::step] if target in by_benchmark else [target]
        return own

    def covers(self, target: Target) -> bool:
        """It is one of the targets, or may be found for one."""
        return target in self.targets or (
            target.suite in self.turns and target.whole in self.targets
        )


def choose_suites(
    config: Config, source: str, suites: Collection[str] = (), runners: Collection[str] = ()
) -> dict[str, list[str]]:
    """The runners of each named suite, among the named runners. None named means all."""
    if not config.suites:
        raise InputError(f"{source} has no `suites`; add one to have it measured")
    for kind, names, known in ("suite", suites, config.suites), ("runner", runners, config.runners):
        for name in names:
            if name not in known:
                raise InputError(f"there is no {kind} {name!r}; {suggest(name, known)}")
    chosen = {
        suite: on
        for suite in config.suites
        if not suites or suite in suites
        if (on := [each for each in config.runners_of(suite) if not runners or each in runners])
    }
    if not chosen:
        raise InputError(f"none of the chosen suites runs on {', '.join(runners)}; see `runners:`")
    return chosen


def make_shards(
    config: Config,
    runners_by_suite: Mapping[str, Sequence[str]],
    *,
    split: bool = True,
    chosen: Sequence[str] = (),
    touched: Mapping[str, Collection[str]] | None = None,
) -> list[Shard]:
    """One for each runner, or with `split` as many as the suites' `shards` say.

    `chosen` is the user's `--benchmark` globs. A suite in `touched` runs only those benchmarks.
    """
    wanted = chosen_targets(config, runners_by_suite, chosen)
    checks: dict[str, list[str]] = defaultdict(list)
    for suite in [suite for suite, targets in wanted.items() if not targets]:
        del wanted[suite]
        for runner in runners_by_suite[suite]:
            checks[runner].append(suite)
    # These need no GPU, so they must not wait for one.
    apart = [
        Shard(f"{runner} ({suite})", runner, [], 1.0, kernel_checks=[suite])
        for runner, suites in checks.items()
        for suite in suites
        if split
    ]
    runner_count = len({runner for suite in wanted for runner in runners_by_suite[suite]})
    if (least := runner_count + len(apart)) > MAX_SHARDS:
        raise InputError(f"{least} runners are more than GitHub's {MAX_SHARDS} jobs")
    most = (MAX_SHARDS - len(apart)) // max(runner_count, 1) if split else 1
    shards: dict[str, dict[int, list[Target]]] = defaultdict(lambda: defaultdict(list))
    if not split:
        shards |= {runner: defaultdict(list, {0: []}) for runner in checks}
    counts, total = {}, 0
    for suite, targets in wanted.items():
        count = counts[suite] = min(config.suites[suite].shards, most)
        names = (touched or {}).get(suite, {each.benchmark for each in targets})
        for index, target in enumerate(each for each in targets if each.benchmark in names):
            numbers = range(count) if finds_files(config, target) else [index % count]
            for runner in runners_by_suite[suite]:
                total += 1
                for number in numbers:
                    shards[runner][number].append(target)
    return [
        Shard(
            f"{runner} ({n + 1} of {len(each)})" if len(each) > 1 else runner,
            runner,
            targets,
            1 / max(total, 1),
            {t.suite: Turn(n, counts[t.suite]) for t in targets if finds_files(config, t)},
            list(chosen),
            () if split else checks[runner],
        )
        for runner, each in shards.items()
        for n, targets in sorted(each.items())
    ] + apart


def targets_of(config: Config, suite: str) -> list[Target]:
    return [
        Target(suite, name, variant.label)
        for name, benchmark in config.suites[suite].benchmarks.items()
        for variant in benchmark.variants()
    ]


def chosen_targets(
    config: Config, suites: Iterable[str], globs: Sequence[str]
) -> dict[str, list[Target]]:
    """By suite, what `--benchmark` chooses or may choose after the build. No glob means all.

    A suite that only compares kernels has no targets, and no glob chooses it.
    """
    by_suite = {suite: targets_of(config, suite) for suite in suites}
    if not globs:
        return by_suite
    targets = [target for each in by_suite.values() for target in each]
    names, kept = {each.benchmark for each in targets}, set()
    for glob in globs:
        matched = {t for t in targets if is_chosen(t, [glob]) or _may_find(config, t, glob)}
        if not matched:
            known = dict.fromkeys([*sorted(names), *(each.title for each in targets)])
            raise InputError(f"no benchmark or variant matches {glob!r}; {suggest(glob, known)}")
        kept |= matched
    narrowed = {suite: [t for t in each if t in kept] for suite, each in by_suite.items()}
    return {suite: each for suite, each in narrowed.items() if each}


def _may_find(config: Config, target: Target, glob: str) -> bool:
    """Whether the glob could choose a variant that is known only after the build."""
    benchmark = config.benchmark(target.suite, target.benchmark)
    if not (benchmark and (files := file_globs(benchmark.matrix))):
        return False
    name, bracket, variant = glob.partition(" [")
    if bracket and not is_chosen(target, [name]):
        return False
    if "*" in glob or "?" in glob or any(f"{each}=" in (variant or glob) for each in files):
        return True
    listed = variants_of(benchmark.matrix, dict.fromkeys(files, ("",)))
    return any(is_chosen(target._replace(variant=each.label), [glob]) for each in listed)


def is_chosen(target: Target, globs: Sequence[str]) -> bool:
    """A glob names a benchmark, `benchmark [variant]`, a variant, or one `NAME=value` of it.

    Only `*` and `?` are wildcards, since a variant is written in brackets.
    """
    names = target.benchmark, target.title, target.variant, *_PARTS.split(target.variant)
    patterns = [glob.replace("[", "[[]") for glob in globs]
    return not globs or any(fnmatchcase(name, p) for name in names if name for p in patterns)


def finds_files(config: Config, target: Target) -> bool:
    benchmark = config.benchmark(target.suite, target.benchmark)
    return benchmark is not None and benchmark.finds_files
