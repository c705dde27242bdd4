"""The `suites:` section."""

import math
import re
from dataclasses import dataclass, field
from itertools import product
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, model_validator

from bot.config.fields import (
    Duration,
    Env,
    Name,
    Percent,
    Rounds,
    Section,
    Several,
    Text,
    Variable,
    lower_case,
)
from bot.config.format import FormatSpec

FailOn = Literal[
    "regression",
    "budget",
    "failure",
    "unconfirmed",
    "missing",
    "incomparable",
    "suspect",
    "geomean",
    "kernel",
]
Gate = Several[Annotated[FailOn, BeforeValidator(lower_case)]]
Baseline = Literal["measure", "stored", "none"]

MAX_VARIANTS = 1000


@dataclass(frozen=True)
class Variant:
    """One combination of a benchmark's matrix."""

    label: str = ""
    env: dict[str, str] = field(default_factory=dict)
    #: For each part of the label: its own value, and the values that other variants have there.
    parts: dict[str, tuple[str, frozenset[str]]] = field(default_factory=dict)

    def qualify(self, name: str) -> str:
        """A row's name, plus the parts of the label that it does not already tell.

        A part is left out only if the name holds this variant's value and no other variant's,
        so two variants never give one name.
        """
        untold = [
            part
            for part, (own, others) in self.parts.items()
            if not _holds(name, own) or any(_holds(name, other) for other in others)
        ]
        return f"{name} [{' '.join(untold)}]" if untold else name


def _holds(name: str, value: str) -> bool:
    return value in name and bool(re.search(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", name))


class Benchmark(Section):
    """One command that prints or writes results."""

    run: Text | None = None
    """A shell command, started in the root of each side's checkout."""
    results: Several[str] = []
    """Globs for the files or folders that hold the results. Default: standard output."""
    format: FormatSpec | None = None
    """A format's name, `time`, `{regex: …}` or `{csv: …}`. Default: detected."""
    sizes: Several[str] = []
    """Globs for files whose sizes are rows."""
    matrix: dict[Variable, Annotated[Several[Text], Field(min_length=1)]] | list[Env] = {}
    """Variables and their values, to run every combination; or a list of the combinations."""
    env: Env = {}
    """Variables for `run`."""
    timeout: Duration = 3600.0
    """The limit for one launch."""
    retries: Annotated[int, Field(ge=0, le=100)] = 0
    """How often a failed launch is tried again."""
    rounds: Rounds = Rounds()
    """Overrides parts of the top-level `rounds`."""
    narrow: bool = True
    """Whether later launches get a `BENCHMARK_FILTER` of the undecided cases."""
    artifacts: Several[str] = []
    """Globs for files that are kept from each side's last launch."""
    profile: bool = True
    """Trace a confirmed regression, where rocprofv3 is installed."""
    threshold: Percent | None = None
    """Overrides the suite's threshold."""
    fail_threshold: Percent | None = None
    """Overrides the suite's `fail-threshold`."""

    @model_validator(mode="after")
    def _measures_something(self) -> "Benchmark":
        if not (self.run or self.results or self.sizes):
            raise ValueError("a benchmark needs `run`, `results` or `sizes`")
        if self.format == "time" and (self.results or not self.run):
            raise ValueError("`format: time` times `run`, and reads no `results`")
        matrix = self.matrix
        count = len(matrix) if isinstance(matrix, list) else math.prod(map(len, matrix.values()))
        if count > MAX_VARIANTS:
            raise ValueError(f"the matrix has {count} combinations; the limit is {MAX_VARIANTS}")
        labels = [variant.label for variant in self.variants()]
        if len(set(labels)) < len(labels):
            raise ValueError("the matrix has one combination twice; remove one")
        return self

    def variant(self, label: str) -> Variant:
        return next(each for each in self.variants() if each.label == label)

    def variants(self) -> list[Variant]:
        """The matrix's combinations. In a list of them, `name` stands for the rest in reports."""
        if isinstance(self.matrix, list):
            combinations = self.matrix or [{}]
            shown = [{"": each["name"]} if "name" in each else each for each in combinations]
        else:
            values = product(*self.matrix.values())
            shown = combinations = [dict(zip(self.matrix, each, strict=True)) for each in values]
        keys = {key for each in shown for key in each}
        choices = {key: frozenset(each[key] for each in shown if key in each) for key in keys}
        variants = []
        for env, told in zip(combinations, shown, strict=True):
            parts = {
                f"{key}={value}" if key else value: (value, choices[key] - {value})
                for key, value in told.items()
            }
            variants.append(Variant(" ".join(parts), env, parts))
        return variants


class Suite(Section):
    """One build and the benchmarks that use it."""

    benchmarks: Annotated[dict[str, Benchmark], Field(min_length=1)]
    """The benchmarks, by name."""
    setup: Text | None = None
    """A command that runs once for both sides, and fills `$BENCHBOT_SHARED`."""
    build: Text | None = None
    """A command that builds one side. Each side is built with its own commit's."""
    cache: bool = False
    """Keep builds and compiler caches on the runner, for later runs."""
    kernels: bool | Several[str] | None = None
    """Globs for the files with GPU kernels, or `false`. Default: all that the suite leaves."""
    paths: Several[str] = []
    """A pull request that touches these globs runs the suite unasked."""
    runners: Several[Name] = []
    """The runners that it runs on. Default: all."""
    env: Env = {}
    """Variables for `setup`, `build` and every `run`."""
    python: bool = False
    """Give each side a virtual environment of its own that sees the machine's packages."""
    baseline: Annotated[Baseline, BeforeValidator(lower_case)] = "measure"
    """`measure` base, use its `stored` run, or `none` to check budgets only."""
    shards: Annotated[int, Field(ge=1, le=256)] = 1
    """The number of jobs that its benchmarks are split over, on each runner."""
    threshold: Percent | None = None
    """Overrides the runner's threshold."""
    fail_threshold: Percent | None = None
    """Overrides the runner's `fail-threshold`."""
    fail_on: Gate | None = None
    """Overrides the top-level `fail-on`."""
