"""The outcome of a comparison: all that a report shows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from bot.budgets.check import BudgetCheck
from bot.config import FailOn
from bot.environments import SuiteDifferences
from bot.kernel_results import SuiteKernels
from bot.results import (
    BenchmarkRun,
    Better,
    Failure,
    KeptBuild,
    Machine,
    Quality,
    RowKey,
    Target,
    Verdict,
)
from bot.trace_results import Profile

Role = Literal["reference", "candidate", "extra"]
Method = Literal["interleaved", "exact", "history", "single"]
_JUDGED = frozenset({"regressed", "improved", "unchanged", "inconclusive"})


@dataclass(frozen=True, slots=True)
class Column:
    label: str
    role: Role
    commit: str | None = None
    #: The working tree had changes on top of `commit`.
    dirty: bool = False


@dataclass(slots=True)
class ComparedRow:
    key: RowKey
    unit: str
    better: Better | None
    exact: bool
    #: One entry a column, in `unit`. None where the column lacks the row or has another unit.
    values: list[float | None]
    #: Each value over the reference's, minus 1. None for the reference, and against a zero.
    changes: list[float | None]
    threshold: float
    verdict: Verdict
    #: Why, for every verdict other than regressed, improved and unchanged. Not escaped.
    reason: str | None = None
    #: The candidate's entry in `changes`, and its 95% interval.
    change: float | None = None
    interval: tuple[float, float] | None = None
    #: What the verdict rests on. None where there was nothing to compare.
    method: Method | None = None
    rounds: int = 0
    #: The group that `rows:` gives it.
    group: str | None = None
    #: Which combination of the benchmark's matrix printed it.
    variant: str = ""
    #: The tool's own low and high values, one entry a column; empty if it gives none.
    bounds: Sequence[tuple[float, float] | None] = ()
    #: Each column's samples by round; empty where one launch is all there is.
    samples: Sequence[Sequence[float | None]] = ()
    #: The row's latest stored values, oldest first.
    trend: Sequence[float] = ()
    #: A budget covers this exact row, so the budget decides the gate and the verdict does not.
    budgeted: bool = False
    #: What the config says of this row and the gate. Without a `fail_on`, the suite's holds.
    fail_threshold: float = 0.0
    fail_on: Sequence[FailOn] | None = None
    #: A smaller difference is no change. In `unit`.
    least_change: float = 0.0
    #: `min-change` as it was typed.
    min_change: str | None = None
    #: `min-change` raised this row's threshold, so it is left out of the suite's verdict.
    is_small: bool = False
    #: Inconclusive, but probably worse: past the threshold, with an interval that excludes 0.
    suspect: bool = False
    #: Text that explains the values, one entry a column. Not escaped.
    labels: Mapping[str, Sequence[str | None]] | None = None
    #: What the format had to assume.
    note: str | None = None
    #: Set for accuracy and error rows, which stay out of the geomean and the suite's verdict.
    quality: Quality | None = None
    #: It has no direction and so no verdict, but its value is clearly not what it was.
    moved: bool = False
    #: No other row shows the speed of its case, and a move would not have shown.
    unwatched: bool = False
    #: The tool printed it in MiB or the like, so it is shown that way.
    binary: bool = False

    @property
    def target(self) -> Target:
        return Target(self.key.suite, self.key.benchmark, self.variant)

    @property
    def needs_comparing(self) -> bool:
        """Whether it matters if it cannot be compared. A count of iterations does not."""
        return self.better is not None or self.unwatched

    @property
    def confirmed(self) -> bool:
        return self.method in ("interleaved", "exact")

    def changed_labels(self, candidate: int) -> dict[str, tuple[str, str]]:
        """The reference's text and the candidate's, for each label that both have and differs."""
        pairs = ((key, texts[0], texts[candidate]) for key, texts in (self.labels or {}).items())
        return {
            key: (old, new)
            for key, old, new in pairs
            if old is not None and new is not None and old != new
        }

    @property
    def loss(self) -> float | None:
        """The logarithm of the candidate's cost over the reference's, for a row with a ratio."""
        change = self.change
        if change is None or self.better is None or self.quality or self.verdict not in _JUDGED:
            return None
        # Between negative values, the ratio runs against the direction.
        if not -1 < change < math.inf or (self.values[0] or 0) <= 0:
            return None
        return math.log1p(change) if self.better == "lower" else -math.log1p(change)


@dataclass(frozen=True, slots=True)
class ComparedSuite:
    """One suite on one runner, as a whole."""

    runner: str
    suite: str
    verdict: Verdict
    #: The typical case's cost over the reference's, minus 1: above 0 is worse, whatever the unit.
    change: float | None = None
    #: 95%. Only interleaved launches give one.
    interval: tuple[float, float] | None = None
    cases: int = 0


@dataclass(frozen=True, slots=True)
class ReportedFailure:
    runner: str
    suite: str
    #: Empty when a whole job or suite gave nothing.
    benchmark: str
    column: Column
    failure: Failure
    #: The `fail-on` of the row that failed, if it has its own.
    fail_on: Sequence[FailOn] | None = None


@dataclass(frozen=True, slots=True)
class RunnerSummary:
    """One runner, its shards taken together."""

    name: str
    machine: Machine
    seconds: float
    #: The part of `seconds` that went into set-ups and builds.
    build_seconds: float = 0.0
    kept: Sequence[KeptBuild] = ()


@dataclass(frozen=True, slots=True)
class BenchmarkDetail:
    runner: str
    head: BenchmarkRun
    base: BenchmarkRun | None


@dataclass(slots=True)
class Comparison:
    """`check` has one column, the candidate. Otherwise the first column is the reference."""

    columns: list[Column]
    threshold: float
    rows: list[ComparedRow] = field(default_factory=list)
    suites: list[ComparedSuite] = field(default_factory=list)
    failures: list[ReportedFailure] = field(default_factory=list)
    budgets: list[BudgetCheck] = field(default_factory=list)
    #: Every suite that was to run, with what fails its gate. Bare result files are the suite "".
    gates: dict[str, list[FailOn]] = field(default_factory=dict)
    #: The suites whose regressions a maintainer accepted.
    accepted: set[str] = field(default_factory=set)
    runners: list[RunnerSummary] = field(default_factory=list)
    details: list[BenchmarkDetail] = field(default_factory=list)
    kernels: list[SuiteKernels] = field(default_factory=list)
    profiles: list[Profile] = field(default_factory=list)
    #: What differs around the code, between the reference and the candidate.
    environment: list[SuiteDifferences] = field(default_factory=list)
    #: The suites that have no benchmarks, and only compare kernels.
    kernel_checks: set[str] = field(default_factory=set)
    #: The suites whose kernels or budgets were checked without a change that could move them.
    unapplied: set[str] = field(default_factory=set)
    #: Doubts about the measurement, which the report shows near the top. Not escaped.
    warnings: list[str] = field(default_factory=list)
    #: A warning says that a pass may be meaningless, so the headline is not green.
    doubted: bool = False
    #: The user left out rows or benchmarks, so there may be more than these.
    narrowed: bool = False

    @property
    def candidate(self) -> int:
        return next(i for i, column in enumerate(self.columns) if column.role == "candidate")
