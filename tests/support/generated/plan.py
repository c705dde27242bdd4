"""What a generated project holds, how it is run, and what the report must say."""

import random
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tests.support.project import CONFIG

SLOWDOWN = 3


@dataclass
class Tree:
    """One commit."""

    files: dict = field(default_factory=dict)
    config: dict = field(default_factory=lambda: {"suites": {}, "rows": []})

    @property
    def contents(self):
        return {CONFIG: yaml.safe_dump(self.config, sort_keys=False), **self.files}


@dataclass
class Plan:
    #: A folder outside the repository, for what is installed on the machine.
    machine: Path
    cache: bool
    #: Another branch was measured before, and has filled the caches.
    warmed: bool
    committed: bool
    base: Tree = field(default_factory=Tree)
    head: Tree = field(default_factory=Tree)
    #: Each row's value on base and on head. None where that side has none.
    truth: dict = field(default_factory=dict)
    #: The machine's files, and what they were when the other branch was measured.
    installed: dict = field(default_factory=dict)
    installed_before: dict = field(default_factory=dict)
    #: Settings of suites that only the other branch has.
    other_branch: dict = field(default_factory=dict)
    #: Folders of the repository that are submodules.
    submodules: list = field(default_factory=list)
    env: dict = field(default_factory=dict)
    options: list = field(default_factory=list)
    #: The `--output` folder, if it is in the repository.
    output: str | None = None


@dataclass
class Part:
    """One kind of benchmark in a project. Its `name` is that of its folder, suite and rows.

    What it draws from `random` must not depend on `worse`, so that base does not either.
    """

    plan: Plan
    name: str
    random: random.Random
    worse: bool

    def cost(self):
        return self.random.randrange(10, 1000)

    def on_head(self, cost):
        return cost * SLOWDOWN if self.worse else cost

    def costs(self, *keys):
        """A cost for each key on base and on head, where one of them may be worse."""
        base = {key: self.cost() for key in keys}
        victim = self.random.choice(keys)
        return {key: (c, self.on_head(c) if key == victim else c) for key, c in base.items()}

    def file(self, path, base, head=...):
        for tree, text in self._sides(base, head):
            if text is not None:
                tree.files[f"{self.name}/{path}"] = f"{text}\n"

    def suite(self, benchmark, *, suffix="", exact=True, head=None, **settings):
        """A suite of one benchmark, given as its command or whole. `head` has head's edits."""
        name = self.name + suffix
        benchmark = {"run": benchmark} if isinstance(benchmark, str) else benchmark
        suite = {"cache": self.plan.cache, "benchmarks": {name: benchmark}, **settings}
        for tree, each in self._sides(suite, suite | (head or {})):
            tree.config["suites"][name] = each
            tree.config["rows"].append({"suite": name, "exact": exact})

    def top(self, key, base, head=...):
        """A top-level setting."""
        for tree, value in self._sides(base, head):
            tree.config[key] = value

    def expect(self, suffix, base, head):
        self.plan.truth[self.name + suffix] = base, head

    def _sides(self, base, head):
        return (self.plan.base, base), (self.plan.head, base if head is ... else head)
