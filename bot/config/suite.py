"""The `suites:` section."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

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
    variables_in,
)
from bot.config.format import FormatSpec
from bot.config.matrix import Matrix, Variant, file_globs, variants_of
from bot.errors import suggest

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


def _with_failure(kinds: list[FailOn]) -> list[FailOn]:
    """A crash hides whatever else the list asks about."""
    return [*kinds, "failure"] if kinds and "failure" not in kinds else kinds


Gate = Annotated[
    Several[Annotated[FailOn, BeforeValidator(lower_case)]], AfterValidator(_with_failure)
]
When = Literal["pull-request", "push", "schedule"]
Baseline = Literal["measure", "stored", "none"]


def _check_pattern(pattern: str) -> str:
    try:
        found = re.search(pattern, "")
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    if found:
        raise ValueError(f"{pattern!r} matches empty output, so every launch would fail")
    return pattern


class Server(Section):
    """A program that a benchmark's `run` talks to. Each side's is started once a round."""

    start: Text
    """A shell command that serves on `$BENCHBOT_PORT`, and stays in the foreground."""
    ready: Text | None = None
    """A command that is tried until it succeeds. Default: wait until the port is open."""
    timeout: Duration = 1200.0
    """How long the server may take to get ready."""
    shared_by: Several[Variable] = []
    """Matrix variables that only `run` reads. Variants that differ only in these share a server."""


class Benchmark(Section):
    """One command that prints or writes results."""

    run: Text | None = None
    """A shell command, started in the root of each side's checkout."""
    results: Several[str] = []
    """Globs for the files or folders that hold the results. Default: standard output."""
    format: FormatSpec | None = None
    """A format's name, `time`, `{regex: …}` or `{csv: …}`. Default: detected."""
    fail_if: Annotated[Text, AfterValidator(_check_pattern)] | None = None
    """A regular expression. A launch that prints a match, on either stream, has failed."""
    sizes: Several[str] = []
    """Globs for files whose sizes are rows."""
    matrix: Matrix = {}
    """Variables with their values or `{files: GLOB}`, in every combination; or the combinations."""
    server: Server | None = None
    """A server that is up while the variants' `run` is launched."""
    paths: Several[str] = []
    """Globs that select the suite, and leave out its benchmarks whose `paths` are untouched."""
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
    """Launch a confirmed regression again, under tracers and profilers."""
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
        if self.server and not self.run:
            raise ValueError("a `server` needs a `run` that talks to it")
        if self.server:
            self._check_sharing(self.server)
        any_file = dict.fromkeys(file_globs(self.matrix), ("",))
        labels = [variant.label for variant in variants_of(self.matrix, any_file)]
        if len(set(labels)) < len(labels):
            raise ValueError("the matrix has one combination twice; remove one")
        return self

    def _check_sharing(self, server: Server) -> None:
        known = self.matrix_variables
        named = variables_in(f"{server.start} {server.ready}")
        for name in server.shared_by:
            if name not in known:
                raise ValueError(
                    f"the matrix has no {name} for `shared-by`; {suggest(name, known)}"
                )
            if name in named:
                raise ValueError(f"the server uses {name}, so take that out of `shared-by`")

    def shareable(self, names: Iterable[str], levels: Iterable[Mapping[str, str]]) -> set[str]:
        """Those of `names` that the server does not name, even through another variable.

        `levels` are the variables around the benchmark's own. A script may read any of them.
        """
        parts = [self.matrix] if isinstance(self.matrix, dict) else self.matrix
        values = [(k, str(v)) for each in (*levels, self.env, *parts) for k, v in each.items()]
        if self.server:
            values.append(("", f"{self.server.start} {self.server.ready}"))
        left = set(names)
        while used := left & variables_in(" ".join(v for k, v in values if k not in left)):
            left -= used
        return left

    @property
    def shared_variables(self) -> list[str]:
        return self.server.shared_by if self.server else []

    @property
    def matrix_variables(self) -> set[str]:
        return set(self.matrix) if isinstance(self.matrix, dict) else set().union(*self.matrix)

    @property
    def finds_files(self) -> bool:
        """Its variants are known only after the build."""
        return bool(file_globs(self.matrix))

    @property
    def texts(self) -> str:
        """Its commands and values, in which it can name variables."""
        server = (self.server.start, self.server.ready) if self.server else ()
        return " ".join(filter(None, (self.run, *server, *self.env.values(), str(self.matrix))))

    def variants(self) -> list[Variant]:
        """With `finds_files`, one variant without a label stands for all."""
        return [Variant()] if self.finds_files else variants_of(self.matrix, {})


class Suite(Section):
    """One build and the benchmarks that use it."""

    benchmarks: dict[str, Benchmark] = {}
    """The benchmarks, by name. A suite with `kernels` may have none, and then needs no GPU."""
    setup: Text | None = None
    """A command that runs once for both sides, and fills `$BENCHBOT_SHARED`."""
    build: Text | None = None
    """A command that builds one side. Each side is built with its own commit's."""
    cache: bool = False
    """Keep builds and compiler caches on the runner, for later runs."""
    kernels: bool | Several[str] | None = Field(None, union_mode="left_to_right")
    """Globs for the files with GPU kernels, or `false`. Default: all that the suite leaves."""
    paths: Several[str] = []
    """A pull request that touches these globs runs the suite unasked."""
    when: Several[Annotated[When, BeforeValidator(lower_case)]] = list(get_args(When))
    """The events that run it unasked. A command, label or trailer always works."""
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

    @model_validator(mode="after")
    def _checks_something(self) -> "Suite":
        if not (self.benchmarks or self.kernels):
            raise ValueError("a suite needs `benchmarks`, or `kernels` to compare only those")
        return self

    @model_validator(mode="after")
    def _builds_without_a_matrix(self) -> "Suite":
        """Otherwise every variant would show the numbers of one build."""
        varied = set[str]().union(*(each.matrix_variables for each in self.benchmarks.values()))
        for name in sorted(variables_in(self.build or "") & varied - self.env.keys()):
            own = rf"""\b((for|read)\s+(-r\s+)?{name}\b|{name}=(?!["']?\$\{{?{name}\b))"""
            if not re.search(own, self.build or ""):
                raise ValueError(
                    f"`build` runs once, and does not get the matrix's {name}; "
                    "make a suite for each value, with it in `env`"
                )
        return self

    @property
    def reads_kernels(self) -> bool:
        return self.kernels is None or bool(self.kernels)

    @property
    def all_paths(self) -> list[str]:
        """Its own, and its benchmarks'."""
        return [*self.paths, *(glob for each in self.benchmarks.values() for glob in each.paths)]
