"""A sequence of runs, turned into one series of values for each row."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from bot.config import Config, RowSettings
from bot.environments import Difference, Environment, differences, distinct, parts_of
from bot.results import BenchmarkRun, Better, Machine, Quality, RowKey, Run, Series, Target
from bot.row_names import row_successors
from bot.stats.pairing import unequal_work


@dataclass(frozen=True, slots=True)
class Point:
    """A run, without its rows."""

    #: Its commit, else the name of its file, else its date.
    label: str
    commit: str | None
    date: datetime | None
    machine: Machine
    repo_url: str | None = None
    environments: Sequence[Environment] = ()


@dataclass(slots=True, eq=False)
class Track:
    """One row, in the runs that have it. Arrays keep a million values in a few megabytes."""

    key: RowKey
    unit: str
    better: Better | None = None
    exact: bool = False
    quality: Quality | None = None
    binary: bool = False
    aliases: tuple[str, ...] = ()
    #: For each value, the index of its run among the timeline's points.
    runs: "array[int]" = field(default_factory=lambda: array("i"))
    values: "array[float]" = field(default_factory=lambda: array("d"))
    #: The least and the greatest sample, else the tool's own bounds, else the value.
    lows: "array[float]" = field(default_factory=lambda: array("d"))
    highs: "array[float]" = field(default_factory=lambda: array("d"))
    #: By the index of a value, the row that it came from, if that counts its work.
    counted: dict[int, Series] = field(default_factory=dict)

    def add(self, run: int, row: Series, value: float, samples: Sequence[float]) -> None:
        """`samples` are the row's, in ascending order."""
        spread = sorted(row.bounds) if row.bounds and len(samples) == 1 else samples
        self.better, self.exact, self.aliases = row.better, row.exact, row.aliases
        self.quality, self.binary = row.quality, row.binary
        if row.work:
            self.counted[len(self.runs)] = row
        self.runs.append(run)
        self.values.append(value)
        self.lows.append(spread[0])
        self.highs.append(spread[-1])


@dataclass(slots=True, eq=False)
class Timeline:
    """The runs of one name on one runner, oldest first. A new unit starts a new track."""

    name: str
    runner: str
    points: list[Point] = field(default_factory=list)
    tracks: dict[tuple[str, ...], Track] = field(default_factory=dict)
    _latest: dict[Target, BenchmarkRun] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return " on ".join(filter(None, (self.name, self.runner)))

    def add(self, run: Run, label: str | None = None) -> None:
        label = label or run.commit or (run.date.isoformat() if run.date else "")
        for benchmark in run.benchmarks:
            self._add_rows(benchmark)
        # Most runs have the packages of the one before, and a long history must stay small.
        last = self.points[-1].environments if self.points else ()
        environments = last if last == run.environments else run.environments
        self.points.append(
            Point(label, run.commit, run.date, run.machine, run.repo_url, environments)
        )

    def settings(self, track: Track, config: Config) -> RowSettings:
        key = track.key
        lookup = config.row_settings(key.place, self.points[-1].machine)
        settings = lookup(key.name, key.metric, *track.aliases)
        return settings.for_quality(track.quality, track.values[0], exact=track.exact)

    def shown(self, config: Config) -> Iterable[Track]:
        """The tracks that `rows:` does not ignore."""
        return (each for each in self.tracks.values() if not self.settings(each, config).ignore)

    def differences(self, earlier: int, later: int) -> list[str]:
        """What changed in the machine from one run to another."""
        old, new = self.points[earlier].machine, self.points[later].machine
        return [] if old == new else old.differences(new)

    def environment(self, earlier: int, later: int, suites: Iterable[str]) -> list[Difference]:
        """What changed around the code of these suites from one run to another."""
        old, new = self.points[earlier].environments, self.points[later].environments
        found = (differences(parts_of(old, suite), parts_of(new, suite)) for suite in suites)
        return distinct(each for of_suite in found for each in of_suite)

    def other_work(self, track: Track, index: int, config: Config) -> str | None:
        """How the work behind this value of the track differs from that behind the one before."""
        old, new = track.counted.get(index - 1), track.counted.get(index)
        if not (old and new):
            return None
        lookup = config.row_settings(track.key.place, self.points[-1].machine)
        return str(unequal) if (unequal := unequal_work(old, new, lookup)) else None

    def _add_rows(self, benchmark: BenchmarkRun) -> None:
        index = len(self.points)
        before = self._latest.get(benchmark.target)
        if benchmark.rows:
            self._latest[benchmark.target] = benchmark
        for row, value, samples in _measured(benchmark):
            name = benchmark.suite, benchmark.benchmark, row.name, row.metric, row.unit
            if (track := self.tracks.get(name)) is None:
                if before:
                    self._follow_names(before, benchmark)
                    before = None
                key = RowKey(*benchmark.target.on(self.runner), row.name, row.metric)
                track = self.tracks.setdefault(name, Track(key, row.unit))
            track.add(index, row, value, samples)

    def _follow_names(self, before: BenchmarkRun, now: BenchmarkRun) -> None:
        """Keep a row in its track when only a tool setting in its name changed."""
        names = row_successors(before, now)
        for row in before.rows if names else ():
            place, was = (now.suite, now.benchmark), (row.name, row.metric)
            name, metric = names.get(was, was)
            old, new = (*place, *was, row.unit), (*place, name, metric, row.unit)
            if old in self.tracks and new not in self.tracks:
                track = self.tracks[new] = self.tracks.pop(old)
                track.key = track.key._replace(name=name, metric=metric)


def _measured(benchmark: BenchmarkRun) -> Iterator[tuple[Series, float, list[float]]]:
    """Each row that has a value, with its samples in ascending order.

    A long history has millions, so one sort gives both the median and the range.
    """
    for row in benchmark.rows:
        samples = [each for each in row.samples if each is not None]
        samples.sort()
        if benchmark.narrowed or not samples:
            value = benchmark.value(row)
        else:
            middle, odd = divmod(len(samples), 2)
            value = samples[middle] if odd else (samples[middle - 1] + samples[middle]) / 2
        if value is not None:
            yield row, value, samples
