"""What to measure: the benchmarks, one recipe for each side, and the deadline.

`Config` is what the user wrote, and is never changed. What a run decides lives here.
"""

import time
from collections.abc import Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from bot.config import Benchmark, Config, Lookup, Rounds, Runner, Suite, Variant, parse_config
from bot.config.experiment import Settings
from bot.config.fields import variables_behind
from bot.config.salvage import built_otherwise
from bot.config.suite import Baseline
from bot.errors import InputError
from bot.git import CommitFiles, Repo
from bot.results import Machine, SideName, Target
from bot.shards import Shard, finds_files, targets_of

#: The scope of the default branch's jobs.
MAIN = "main"


@dataclass(frozen=True)
class Recipe:
    """All that makes one side."""

    commit: str
    #: As the commit's own config has them. The job's config stands in for those that it lacks.
    suites: dict[str, Suite]
    runners: dict[str, Runner]
    #: What the commit's own config has.
    targets: list[Target]
    kernel_checks: list[str]
    #: Why the commit's own config was not used, where it has a bad one.
    config_error: str | None = None
    #: The suites that such a config builds in another way than the one that stood in, or may.
    unknown_builds: Set[str] = frozenset()
    #: The commit comes before the one that added the config.
    before_config: bool = field(default=False, compare=False)
    #: `suites` and `targets` were read from the commit.
    own_config: bool = field(default=False, compare=False)
    #: Lay the working tree's changes over the commit.
    working_tree: bool = False
    #: Variables from the command line, which override the config's.
    overrides: dict[str, str] = field(default_factory=dict)
    #: An image from the command line, which overrides the runner's.
    image: str | None = None
    #: A folder of prebuilt files, which the side finds in `$BENCHBOT_INPUT`.
    prebuilt: Path | None = None

    @cached_property
    def benchmarks(self) -> set[tuple[str, str]]:
        return {(each.suite, each.benchmark) for each in self.targets}

    def has(self, target: Target) -> bool:
        """Head's matrix is run on both sides, so the variant does not count."""
        return (target.suite, target.benchmark) in self.benchmarks

    def benchmark(self, target: Target) -> Benchmark | None:
        return self.suites[target.suite].benchmarks.get(target.benchmark)

    def env(self, runner: str, suite: str) -> dict[str, str]:
        """The variables that are the side's own, as written."""
        return self.runners[runner].env | self.suites[suite].env

    def variants(self, target: Target) -> list[Variant]:
        """Those that its own config lists for the target's benchmark."""
        own = self.benchmark(target) if self.has(target) else None
        return own.variants() if own else []

    def declares(self, suite: str) -> bool:
        return self.has_suite(suite) and not self.before_config

    def has_suite(self, suite: str) -> bool:
        return suite in self.kernel_checks or any(each.suite == suite for each in self.targets)

    def with_settings(self, settings: Settings) -> "Recipe":
        return replace(self, overrides=dict(settings.env), image=settings.image)

    def running(self, targets: Sequence[Target]) -> "Recipe":
        """With benchmarks that were written after its commit."""
        return replace(self, targets=[*self.targets, *(t for t in targets if not self.has(t))])


def make_recipe(repo: Repo, commit: str, config: Config, own_path: str | None = None) -> Recipe:
    """A commit is built as its own config says, which it keeps at `own_path`.

    `config` stands in where it has none, as before the change that adopts benchbot. Without
    `own_path`, `config` is the commit's own.
    """
    own, error, unknown = config, None, set[str]()
    data = repo.read(commit, own_path) if own_path else None
    if own_path and data is not None:
        try:
            own = parse_config(data, own_path, CommitFiles(repo, commit))
        except InputError as problem:
            error = str(problem)
            unknown = built_otherwise(data, own_path, CommitFiles(repo, commit), config)
    # A config outside the repository was added by no commit.
    before = data is None and own_path is not None and not Path(own_path).is_absolute()
    targets = [target for suite in own.suites for target in targets_of(own, suite)]
    checks = [name for name, suite in own.suites.items() if not suite.benchmarks]
    suites, runners = config.suites | own.suites, config.runners | own.runners
    gone, added = own.runners.keys() - config.runners, config.runners.keys() - own.runners
    if len(gone) == len(added) == 1:  # a renamed runner keeps the commit's own `env` and `image`
        runners[added.pop()] = own.runners[gone.pop()]
    return Recipe(
        commit, suites, runners, targets, checks, error, unknown, before, own is not config
    )


@dataclass(frozen=True, kw_only=True)
class Job(Shard):
    """A shard, with all that it takes to measure it."""

    config: Config
    #: Where a commit keeps its own config.
    config_path: str
    head: Recipe
    #: With None, only head is measured.
    base: Recipe | None
    #: Whose `setup` runs, and whose checkout is `$BENCHBOT_HEAD`, if that is not head's.
    #: An earlier job of the same executor must have had it as head.
    workload: Recipe | None = None
    #: When the job stops, in seconds since the epoch.
    deadline: float
    #: A regular expression for the rows that the user wants.
    filter: str | None = None
    #: Who shares caches and a `$BENCHBOT_SHARED`: "main", one pull request ("pr-12"), or "local".
    scope: str = "local"
    #: Base is a commit of the default branch, so its code is trusted.
    base_is_main: bool = False
    #: What suites with `cache` do with kept builds. `rebuild` replaces them.
    cache: Literal["use", "rebuild", "ignore"] = "use"
    #: Names the scheduled run that this is a job of. No build from before that is used again.
    scheduled_run: str = ""
    #: Compare kernels and trace regressions.
    explain: bool = True
    #: Ignore the runner's image, GPUs and launcher.
    in_place: bool = False
    # These override the config's keys of the same names.
    baseline: Baseline | None = None
    threshold: float | None = None
    parallel: int | None = None
    rounds: Rounds = field(default_factory=Rounds)

    @property
    def sides(self) -> dict[SideName, Recipe]:
        return {"head": self.head, "base": self.base} if self.base else {"head": self.head}

    @property
    def cached_suites(self) -> list[str]:
        wanted = (suite for suite in self.suites if self.config.suites[suite].cache)
        return [] if self.cache == "ignore" else list(wanted)

    @property
    def is_pull_request(self) -> bool:
        return self.scope not in (MAIN, "local")

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.time()

    @property
    def runner_settings(self) -> Runner:
        runner = self.config.runner_for(self.runner, self.suites)
        runner = runner.model_copy(update={"parallel": self.parallel or runner.parallel})
        return runner.in_place() if self.in_place else runner

    def runner_of(self, side: SideName) -> Runner:
        """With the side's own `env` and `image`. All else is the job's.

        A runner without an image says nothing of containers, so a side's own config does then.
        """
        recipe = self.sides[side]
        runner, own = self.runner_settings, recipe.runners[self.runner]
        if own.image and not runner.image:
            of_container = {"engine": own.engine, "mounts": own.mounts, "options": own.options}
            runner = runner.model_copy(update=of_container)
        image = None if self.in_place else recipe.image or own.image
        return runner.model_copy(update={"env": own.env, "image": image})

    def check_images(self) -> None:
        """Refuse an image from the command line that would not be used."""
        if self.in_place and any(each.image for each in self.sides.values()):
            raise InputError("--in-place uses no image; leave out one of the two")

    @property
    def removed(self) -> list[Target]:
        """What base's config has and head's lacks, in this job's suites or in one that is gone."""
        if self.base is None or self.filter or self.chosen:
            return []
        kept = set(self.head.targets)
        others = {*(each.suite for each in kept), *self.head.kernel_checks} - set(self.suites)
        gone = (each for each in self.base.targets if each not in kept and each.suite not in others)
        return [each for each in gone if not (self._is_told_by_files(each) or self._goes_on(each))]

    def is_new(self, target: Target) -> bool:
        """Base's config does not ask for it, so base need not be able to run it."""
        base, own = self.sides["base"], self.benchmark(target).variants()
        new = next((each for each in own if each.label == target.variant), None)
        known = (new is None or new.extends(old) for old in base.variants(target))
        return base.before_config or not any(known)

    def _goes_on(self, target: Target) -> bool:
        """One of head's variants extends this one of base's."""
        olds = (
            each for each in self.sides["base"].variants(target) if each.label == target.variant
        )
        return any(new.extends(old) for old in olds for new in self.head.variants(target))

    def _is_told_by_files(self, target: Target) -> bool:
        """Which files a side has, where its matrix has a glob, is known only after its build."""
        own = self.sides["base"].benchmark(target)
        by_base = own is not None and own.finds_files and self.head.has(target)
        return by_base or finds_files(self.config, target)

    @property
    def removed_checks(self) -> list[str]:
        """A suite that only compared kernels loses nothing when it gains benchmarks."""
        if self.base is None or self.filter or self.chosen:
            return []
        return [suite for suite in self.base.kernel_checks if not self.head.has_suite(suite)]

    def benchmark(self, target: Target) -> Benchmark:
        return self.config.suites[target.suite].benchmarks[target.benchmark]

    def benchmark_env(self, side: SideName, target: Target) -> dict[str, str]:
        """Head's, and what the side needs of those that head keeps in its suite or runner.

        A variable that head has moved there keeps the value that the side's benchmark gave it.
        A commit from before the benchmark gets head's value of those that the benchmark names.
        """
        recipe, benchmark = self.sides[side], self.benchmark(target)
        own, heads = (
            e.env(self.runner, target.suite) for e in (recipe, self.workload or self.head)
        )
        if old := recipe.benchmark(target):
            moved = {name for name, _ in heads.items() - own.items()}
            needed = {name: value for name, value in old.env.items() if name in moved}
        else:
            named = variables_behind(benchmark.texts, heads) - own.keys()
            needed = {name: value for name, value in heads.items() if name in named}
        return {k: v for k, v in needed.items() if k not in benchmark.env} | benchmark.env

    def baseline_of(self, suite: str) -> Baseline:
        own = self.config.suites[suite].baseline
        # No kernels are stored, and no run with the command line's settings.
        has_settings = self.base is not None and bool(self.base.overrides or self.base.image)
        needs_base = own == "stored" and (has_settings or self.config.owes_kernels(suite))
        return self.baseline or ("measure" if needs_base else own)

    def of_rows_only(self) -> "Job":
        """Without the suites that only compare kernels, and with no explaining."""
        if self.targets:
            return replace(self, kernel_checks=(), explain=False)
        raise InputError(f"{self.suites[0]} has no benchmarks, so there is no row to measure")

    def rounds_of(self, target: Target) -> Rounds:
        return self.config.rounds_of(target.suite, target.benchmark).overridden_by(self.rounds)

    def row_settings(
        self, target: Target, machine: Machine, used: set[int] | None = None
    ) -> Lookup:
        return self.config.row_settings(target.on(self.runner), machine, self.threshold, used)

    def between(self, repo: Repo, good: str, bad: str) -> "Job":
        """The same work on two other commits, both measured and each built its own way."""
        base, head = (self.recipe_of(repo, commit) for commit in (good, bad))
        return replace(self, base=base, head=head, baseline="measure")

    def recipe_of(self, repo: Repo, commit: str) -> Recipe:
        known = {recipe.commit: recipe for recipe in self.sides.values()}
        return known.get(commit) or make_recipe(repo, commit, self.config, self.config_path)

    def within(self, seconds: float) -> "Job":
        return replace(self, deadline=min(self.deadline, time.time() + seconds))
