"""What was measured: one launch's rows, and the runs that collect them.

Values are finite and in base units. `Run` is the stored format, so a field may be added with a
default but never renamed or removed.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timezone
from operator import not_
from statistics import median
from typing import Literal, NamedTuple

from bot.environments import Environment
from bot.kernel_results import SuiteKernels
from bot.trace_results import Profile
from bot.units import BINARY_SCALES

#: The names are equally long, so that paths and environments, which move a stack, are too.
SideName = Literal["base", "head"]
Better = Literal["lower", "higher"]
#: Where a row came from: what the command printed or wrote, or a file that `sizes` names.
Origin = Literal["output", "sizes"]
#: A number that is no cost. An error is tiny and jitters, a similarity is 1 less such an error,
#: and a score says in any other way how right an answer is. A ratio follows from other rows.
Quality = Literal["error", "similarity", "score", "ratio"]
Stop = Literal["decided", "rounds", "time", "deadline", "interrupt", "failure"]
Verdict = Literal[
    "regressed", "improved", "unchanged", "inconclusive", "new", "missing", "failed", "incomparable"
]
#: The reason of the failure that unfinished work becomes.
CUT_SHORT: dict[Stop, str] = {
    "deadline": "not finished: the deadline came first",
    "interrupt": "not finished: the run was interrupted",
}
#: A field that is stored only when it is set, so that a run keeps its bytes and its file's name.
_IF_SET = {"exclude_if": not_}
_IF_NOT_NONE = {"exclude_if": lambda value: value is None}
_BRAND_OR_BUILD = re.compile(
    r"""^((NVIDIA|GeForce|Tesla|Quadro|GRID)\ )+
    | -.*  # no model has a hyphen: A100-SXM4-40GB, H20-3e, and virtual GPUs such as H100-80C
    | (?<=00)(DX?|X|L|XM)-.*  # a virtual GPU's name may tell the board too: H100L-94C
    | \ (\d+G[B ]|SXM|PCIe|NVL|HBM).*""",
    re.IGNORECASE | re.VERBOSE,
)


class Place(NamedTuple):
    """Where a row was measured. A bare result file may be from anywhere, and has empty text."""

    runner: str = ""
    suite: str = ""
    benchmark: str = ""


class Target(NamedTuple):
    """One command to measure: a benchmark, or one combination of its matrix."""

    suite: str
    benchmark: str
    variant: str = ""

    @property
    def title(self) -> str:
        return f"{self.benchmark} [{self.variant}]" if self.variant else self.benchmark

    @property
    def whole(self) -> "Target":
        """Its benchmark, with no variant."""
        return Target(self.suite, self.benchmark)

    def on(self, runner: str) -> Place:
        return Place(runner, self.suite, self.benchmark)


class RowKey(NamedTuple):
    """A row's identity: its place, its name and its metric."""

    runner: str
    suite: str
    benchmark: str
    name: str
    metric: str

    @property
    def place(self) -> Place:
        return Place(self.runner, self.suite, self.benchmark)

    @property
    def on_any_runner(self) -> "RowKey":
        return RowKey("", self.suite, self.benchmark, self.name, self.metric)


@dataclass(frozen=True, slots=True)
class Machine:
    """Where a run was measured. What is not known is None."""

    gpu: str | None = None
    arch: str | None = None
    gpus: int = 0
    compute_units: int | None = None
    partition: str | None = None
    cpu: str | None = None
    driver: str | None = None
    rocm: str | None = None
    #: How the driver sets the GPU's clocks: `auto`, `high`, `perf_determinism`.
    performance_level: str | None = None
    #: The image as the commit's config names it.
    image: str | None = field(default=None, metadata=_IF_SET)
    #: How many CPUs `pin-cpus` leaves a launch, which depends on `parallel`. 0 without pinning.
    pinned_cpus: int | None = field(default=None, metadata=_IF_NOT_NONE)

    @property
    def gpu_names(self) -> list[str]:
        """What `gpu` in the config is matched against. An `H100 80GB HBM3` is also an `H100`."""
        model = _BRAND_OR_BUILD.sub("", self.gpu or "")
        return list(dict.fromkeys(filter(None, (self.gpu, model, self.arch))))

    def hardware_differences(self, other: "Machine") -> list[str]:
        """Why values from the two cannot be compared. The CPU counts only without a GPU."""
        if not (self.gpus or self.cpu) or not (other.gpus or other.cpu):
            # It names no hardware, so its count of GPUs is unknown and not zero.
            return self._differences(other, "gpu", "arch")
        if self.gpus or other.gpus:
            share = "gpus", "compute_units", "partition", "pinned_cpus"
            return self._differences(other, "gpu", "arch", *share)
        return self._differences(other, "cpu")

    def differences(self, other: "Machine") -> list[str]:
        return self.hardware_differences(other) + self.software_differences(other)

    def software_differences(self, other: "Machine") -> list[str]:
        """A ROCm that came with a commit's new image is that commit's doing."""
        rocm = ["rocm"] if self.image == other.image else []
        return self._differences(other, "driver", *rocm, "performance_level")

    def _differences(self, other: "Machine", *names: str) -> list[str]:
        pairs = ((name, getattr(self, name), getattr(other, name)) for name in names)
        return [
            f"{name.replace('_', ' ')} {ours} → {theirs}"
            for name, ours, theirs in pairs
            if ours != theirs and None not in (ours, theirs)
        ]


@dataclass(frozen=True, slots=True)
class Count:
    """How much work a value was measured on: the least and the most of any launch."""

    least: float
    most: float
    #: Two runs of the same code give the same count, as with requests but not with tokens.
    exact: bool = True
    #: The share by which it may differ whatever the threshold, if it is only an estimate.
    slack: float = field(default=0.0, metadata=_IF_SET)

    def joined(self, other: "Count") -> "Count":
        least, most = min(self.least, other.least), max(self.most, other.most)
        return Count(least, most, self.exact, self.slack)


@dataclass(slots=True)
class Row:
    """One measured thing in one launch or file."""

    name: str
    metric: str
    unit: str
    better: Better | None
    value: float
    exact: bool = False
    #: The tool's own name for the case, as its filter knows it, where that is not `name`.
    case: str | None = None
    #: What the printed number was multiplied by, so that `rows:` can state another unit.
    scale: float = 1.0
    #: The tool's own low and high values. They are shown, never tested.
    bounds: tuple[float, float] | None = None
    #: Text that explains the value, such as the kernel that was chosen. Shown when it changes.
    labels: dict[str, str] | None = None
    #: What the format had to assume, for the report to say.
    note: str | None = None
    #: Other names that budgets and `rows:` may know it by, such as the one without its `#` tags.
    aliases: tuple[str, ...] = ()
    origin: Origin = "output"
    #: The keys in its name that say how the tool was run, and not what it measured.
    settings: tuple[str, ...] = ()
    #: By the tool's own name for each count.
    work: dict[str, Count] | None = None
    quality: Quality | None = None


@dataclass(frozen=True, slots=True)
class Failure:
    """Something gave no value: a whole benchmark, one case (`name`) or one row (and `metric`)."""

    name: str | None
    reason: str
    metric: str | None = None
    #: The tail of what the command printed.
    output: str = ""
    aliases: tuple[str, ...] = field(default=(), metadata=_IF_SET)
    #: A table's empty cell, as for a back end that lacks the shape. A run keeps it in `blanks`.
    blank: bool = field(default=False, metadata=_IF_SET)


@dataclass(slots=True)
class Reading:
    """What one launch printed, or one file holds. No two rows share a name and metric."""

    format: str
    rows: list[Row]
    failures: list[Failure] = field(default_factory=list)
    #: Set where the file itself names the hardware.
    machine: Machine | None = None


@dataclass(slots=True)
class Series:
    """One row of a run. `samples[i]` is from round i, and None if that round left the row out."""

    name: str
    metric: str
    unit: str
    better: Better | None
    samples: list[float | None]
    exact: bool = False
    bounds: tuple[float, float] | None = None
    labels: dict[str, str] | None = field(default=None, metadata=_IF_SET)
    note: str | None = field(default=None, metadata=_IF_SET)
    aliases: tuple[str, ...] = field(default=(), metadata=_IF_SET)
    origin: Origin = field(default="output", metadata={"exclude_if": "output".__eq__})
    settings: tuple[str, ...] = field(default=(), metadata=_IF_SET)
    work: dict[str, Count] | None = field(default=None, metadata=_IF_SET)
    quality: Quality | None = field(default=None, metadata=_IF_SET)
    #: The tool printed it in MiB or the like, so it is shown that way.
    binary: bool = field(default=False, metadata=_IF_SET)
    #: The value in the warm-up, where that may count towards `unchanged`.
    warmup: float | None = field(default=None, metadata=_IF_NOT_NONE)

    @classmethod
    def of(cls, row: Row) -> "Series":
        return cls(
            row.name,
            row.metric,
            row.unit,
            row.better,
            [row.value],
            row.exact,
            row.bounds,
            row.labels,
            row.note,
            row.aliases,
            row.origin,
            row.settings,
            row.work,
            row.quality,
            row.scale in BINARY_SCALES,
        )

    def add_work(self, row: Row) -> None:
        """Take in the counts of another launch."""
        if row.work and row.work != self.work:
            seen = self.work or {}
            self.work = seen | {
                key: count.joined(seen.get(key, count)) for key, count in row.work.items()
            }


@dataclass(slots=True)
class BenchmarkRun:
    """All launches of one command on one side."""

    suite: str
    benchmark: str
    #: Which combination of the benchmark's `matrix`; empty without one.
    variant: str = ""
    rows: list[Series] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    command: str = ""
    #: Only the variables that the config or the command line set.
    env: dict[str, str] = field(default_factory=dict)
    #: The tail of the first launch's output.
    output: str = ""
    rounds: int = 1
    #: The rounds that ran under a narrowed filter, and so with other heat and caches.
    narrowed: list[int] = field(default_factory=list)
    seconds: float = 0.0
    retries: int = 0
    stopped: Stop = "decided"
    #: On the default branch: it may have got worse, which no job could confirm or rule out.
    unsettled: bool = False
    #: The name and metric of each empty cell. One fails only where a value is expected of it.
    blanks: list[tuple[str, str]] = field(default_factory=list, metadata=_IF_SET)
    #: On the default branch: the ranges, as `GOOD..BAD`, in which its job placed every step.
    searched: list[str] | None = field(default=None, metadata=_IF_NOT_NONE)
    #: The GPUs that were held for it, as `doctor` numbers them.
    gpus: list[int] = field(default_factory=list, metadata=_IF_SET)
    #: Its config or a script selects GPUs, so it may have run on others than `gpus`.
    chooses_gpu: bool = field(default=False, metadata=_IF_SET)

    def add_failure(self, failure: Failure) -> None:
        if failure.blank:
            self.blanks.append((failure.name or "", failure.metric or ""))
        else:
            self.failures.append(failure)

    @property
    def target(self) -> Target:
        return Target(self.suite, self.benchmark, self.variant)

    @property
    def fault(self) -> Failure | None:
        """The first failure that is not one row's, such as a crash or a failed build."""
        return next((each for each in self.failures if each.name in (None, self.variant)), None)

    @property
    def unfiltered_rounds(self) -> int:
        """How many rounds ran before the first narrowed one."""
        return min(self.narrowed, default=self.rounds)

    def value(self, row: Series) -> float | None:
        """The row's value for budgets and history: the median of its unfiltered launches."""
        if len(row.samples) == 1 and not self.narrowed:
            return row.samples[0]
        full = [s for i, s in enumerate(row.samples) if s is not None and i not in self.narrowed]
        later = [s for i, s in enumerate(row.samples) if s is not None and i in self.narrowed]
        # The median of two is their mean; add a third to outvote an outlier.
        if len(full) == 2:
            full += later[:1]
        elif full and not full[1:] and later and row.warmup is not None:
            full += [*later, row.warmup][:2]
        return median(full) if full else None


@dataclass(slots=True)
class Run:
    """All rows of one commit on one runner."""

    runner: str
    benchmarks: list[BenchmarkRun]
    commit: str | None = None
    #: The working tree had changes on top of `commit`.
    dirty: bool = False
    date: datetime | None = None
    #: The name it is stored under.
    name: str | None = None
    machine: Machine = field(default_factory=Machine)
    #: For an imported run, the web address of its commit's repository.
    repo_url: str | None = None
    environments: list[Environment] = field(default_factory=list, metadata=_IF_SET)
    version: Literal[1] = 1

    def __post_init__(self) -> None:
        self.date = self.date and in_utc(self.date)

    @classmethod
    def of(cls, reading: Reading) -> "Run":
        """A result file, as a run of one launch."""
        rows = [Series.of(row) for row in reading.rows]
        only = BenchmarkRun("", "", rows=rows)
        for failure in reading.failures:
            only.add_failure(failure)
        return cls("", [only], machine=reading.machine or Machine())

    def values(self) -> dict[RowKey, tuple[Series, float]]:
        """Each row that has a value, with that value."""
        return {
            RowKey(self.runner, each.suite, each.benchmark, row.name, row.metric): (row, value)
            for each in self.benchmarks
            for row in each.rows
            if (value := each.value(row)) is not None
        }


class KeptBuild(NamedTuple):
    """A side of a suite that was not built, since an earlier run had kept its build."""

    side: SideName
    suite: str


class Obstacle(NamedTuple):
    """Why the values that both sides gave for a target say nothing of the change."""

    target: Target
    reason: str


@dataclass(slots=True)
class KernelCheck:
    """A suite without benchmarks. Its sides are built, and their kernels are compared."""

    suite: str
    #: Why that side gave no kernels.
    head_failure: Failure | None = None
    base_failure: Failure | None = None
    interrupted: bool = False


@dataclass(slots=True)
class Measurement:
    """What one job on one runner hands to the report.

    A benchmark that is in both `base` and `head` was interleaved. Any other is held against the
    last of `past`, if that has it.
    """

    head: Run
    base: Run | None = None
    #: Stored runs, oldest first: the baseline of `baseline: stored`, after the runs before it.
    past: list[Run] = field(default_factory=list)
    #: Each benchmark's share of the report's false-alarm allowance.
    share: float = 1.0
    #: The filter that the user asked for, if any.
    filter: str | None = None
    warnings: list[str] = field(default_factory=list)
    #: Warnings that a pass may prove nothing, as when both sides seem to run the same code.
    doubts: list[str] = field(default_factory=list)
    obstacles: list[Obstacle] = field(default_factory=list)
    #: What failed on base, whose config does not have it.
    added: list[Target] = field(default_factory=list)
    #: What base's config has and head's lacks.
    removed: list[Target] = field(default_factory=list)
    removed_checks: list[str] = field(default_factory=list)
    kernel_checks: list[KernelCheck] = field(default_factory=list)
    seconds: float = 0.0
    #: The part of `seconds` that went into set-ups and builds.
    build_seconds: float = 0.0
    kept: list[KeptBuild] = field(default_factory=list)
    #: For each suite that has GPU kernels, and a base to compare them with.
    kernels: list[SuiteKernels] = field(default_factory=list)
    profiles: list[Profile] = field(default_factory=list)
    #: The user's `--benchmark` globs.
    chosen: list[str] = field(default_factory=list)
    #: The variants that were found after the builds, those of other shards included.
    found: list[Target] = field(default_factory=list)
    #: The numbers of the `rows:` rules that selected a row. None if that was not recorded.
    rules: list[int] | None = None
    version: Literal[1] = 1

    @property
    def narrowed(self) -> bool:
        """The user left out rows or benchmarks, so the rest cannot speak for its suite."""
        return bool(self.filter or self.chosen)

    def share_of(self, target: Target) -> float:
        return share_of(target, self.share, self.found)

    @property
    def suites(self) -> list[str]:
        names = [each.suite for each in self.head.benchmarks]
        return list(dict.fromkeys(names + [each.suite for each in self.kernel_checks]))

    @property
    def removed_suites(self) -> list[str]:
        """The suites of which head's config has lost a part, or all."""
        return list(dict.fromkeys([*(each.suite for each in self.removed), *self.removed_checks]))

    @property
    def interrupted(self) -> set[str]:
        """The suites that a cancel left unfinished."""
        cut = {each.suite for each in self.head.benchmarks if each.stopped == "interrupt"}
        return cut | {each.suite for each in self.kernel_checks if each.interrupted}


def by_target(run: Run | None) -> dict[Target, BenchmarkRun]:
    return {each.target: each for each in run.benchmarks} if run else {}


def share_of(target: Target, share: float, found: Iterable[Target]) -> float:
    """Variants that were found after the build divide their benchmark's share among them."""
    alike = (e for e in found if e.suite == target.suite and e.benchmark == target.benchmark)
    return share / max(sum(1 for _ in alike), 1)


def in_utc(date: datetime) -> datetime:
    """A date without a zone is UTC already. Raises ValueError for one that UTC cannot hold."""
    try:
        return date.astimezone(timezone.utc) if date.tzinfo else date.replace(tzinfo=timezone.utc)
    except OverflowError:
        raise ValueError(f"the date {date.isoformat()} is out of range") from None
