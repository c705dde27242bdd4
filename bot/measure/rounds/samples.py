"""The samples of one benchmark on one side, as the rounds bring them."""

from dataclasses import replace

from bot.measure.rounds.launch import Launch
from bot.results import BenchmarkRun, Failure, Row, Series

_MOST_TEXTS = 3


class SampleLog:
    def __init__(self, run: BenchmarkRun) -> None:
        self.run = run
        self.rows: dict[tuple[str, str], Series] = {}
        #: For each row, the name that the tool's filter knows it by.
        self.cases: dict[tuple[str, str], str] = {}
        self._failed: set[tuple[str | None, str | None, bool]] = set()
        self._warmup: dict[tuple[str, str, str], float] = {}
        self._unwanted = 0

    @property
    def broken(self) -> bool:
        return self.run.stopped == "failure"

    @property
    def failed(self) -> bool:
        """Its own launch crashed, or it has errors and no row. Head's crash only stops base."""
        return bool(self.run.failures and (self.broken or not self.rows))

    def note_warmup(self, launch: Launch) -> None:
        """Remember warm-up values for the first round's rows. They do not count as samples."""
        self._warmup = {(row.name, row.metric, row.unit): row.value for row in launch.rows}

    def add_round(self, launch: Launch, *, filtered: bool) -> None:
        run = self.run
        self._unwanted = max(self._unwanted, launch.unwanted)
        # A command that ignores the filter still makes an unfiltered launch.
        if filtered and len(launch.rows) + launch.unwanted < len(self.rows) + self._unwanted:
            run.narrowed.append(run.rounds)
        run.output = run.output or launch.output
        for series in run.rows:
            series.samples.append(None)
        run.rounds += 1
        for row in launch.rows:
            self._add_sample(row)
        self.add_failures(launch.failures)

    def keep_first(self, rounds: int) -> None:
        """Forget the later rounds' values. A row that only they printed goes too."""
        self.run.rounds, self.run.narrowed = rounds, []
        for series in self.run.rows:
            del series.samples[rounds:]
        self.rows = {k: r for k, r in self.rows.items() if any(s is not None for s in r.samples)}
        self.run.rows = list(self.rows.values())

    def add_failures(self, failures: list[Failure]) -> None:
        for failure in failures:
            self._add_failure(failure)

    def give_up(self, fault: Failure, cases: list[Failure]) -> None:
        self.run.failures.append(fault)
        self.add_failures(cases)
        self.run.stopped = "failure"

    def _add_sample(self, row: Row) -> None:
        key = row.name, row.metric
        series = self.rows.get(key)
        if series is None:
            series = self.rows[key] = replace(Series.of(row), samples=[None] * self.run.rounds)
            series.warmup = None if self.run.rounds > 1 else self._warmup.get((*key, row.unit))
            self.cases[key] = row.case or row.name
            self.run.rows.append(series)
        if series.unit == row.unit:
            series.samples[-1] = row.value
            series.add_work(row)
            if row.labels != series.labels:
                series.labels = _either(series.labels or {}, row.labels or {})
        else:
            reason = f"its unit changed between launches, from {series.unit!r} to {row.unit!r}"
            self._add_failure(Failure(row.name, reason, row.metric))

    def _add_failure(self, failure: Failure) -> None:
        if (key := (failure.name, failure.metric, failure.blank)) not in self._failed:
            self._failed.add(key)
            self.run.add_failure(failure)


def _either(seen: dict[str, str], new: dict[str, str]) -> dict[str, str]:
    """Merge labels. One that varies between launches, like a tuner's choice, becomes `a or b`."""
    labels = new | seen
    for key in seen.keys() & new.keys():
        texts = seen[key].split(" or ")
        if new[key] not in (seen[key], *texts) and len(texts) < _MOST_TEXTS:
            labels[key] = " or ".join(sorted([*texts, new[key]]))
    return labels
