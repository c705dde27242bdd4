"""Narrowing a range of commits to the one that slowed a row.

Each probe is interleaved with the good commit, so the machine's drift cannot mislead the search.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Literal

from bot.compare.result import ComparedRow, Comparison
from bot.compare.runs import compare_measurements
from bot.config import Selector
from bot.errors import InputError
from bot.execute import Executor
from bot.filters import case_filter, row_filter
from bot.git import Repo
from bot.job import Job
from bot.report.changes import row_label, signed_percent
from bot.report.ratios import size_of_change
from bot.results import Machine

ProbeResult = Literal["good", "bad", "skipped"]
End = Literal["found", "not-slower", "gradual", "skipped", "time", "interrupt"]

_CONCLUSIONS: dict[End, str] = {
    "found": "The guilty commit is",
    "not-slower": "There is no slowdown to find.",
    "gradual": "No single commit is guilty: the slowdown builds up, and passes its half at",
    "skipped": "Skipped commits hide which of these is guilty:",
    "time": "The time ran out. The guilty commit is one of:",
    "interrupt": "Interrupted. The guilty commit is one of:",
}


@dataclass(frozen=True)
class Probe:
    commit: str
    result: ProbeResult
    #: The change against the good commit, or why the commit was skipped. Plain, foreign text.
    note: str


@dataclass
class Bisection:
    end: End
    #: The commits that may still be guilty, oldest first. With `found`, there is one.
    suspects: list[str]
    #: The row that was followed. With `found`, as the guilty commit changed it.
    row: ComparedRow | None = None
    #: The comparison that `row` is from.
    comparison: Comparison | None = None
    probes: list[Probe] = field(default_factory=list)

    @property
    def conclusion(self) -> str:
        """The end in words, which lead up to the suspects."""
        return _CONCLUSIONS[self.end]

    @property
    def culprit(self) -> str | None:
        return self.suspects[0] if self.end == "found" else None


class _StoppedError(Exception):
    def __init__(self, why: End) -> None:
        self.why = why


def bisect(job: Job, executor: Executor, rows: Selector, output: Path) -> Bisection:
    """Search from the job's base, which is good, to its head, which is bad.

    Of the rows that `rows` selects, the one that regressed most is followed.
    """
    search = _Search(job, executor, rows, output)
    try:
        search.run()
    except _StoppedError as stopped:
        search.result.end = stopped.why
    except KeyboardInterrupt:
        search.result.end = "interrupt"
    return search.result


def commits_between(repo: Repo, good: str, bad: str) -> list[str]:
    """After `good`, up to `bad`. A merge stands for its branch, as it does for its pull request."""
    if good == bad or repo.ask("merge-base", "--is-ancestor", good, bad) is None:
        cure = "; the clone is shallow, so try `git fetch --unshallow`" if repo.shallow else ""
        raise InputError(f"the good commit {good[:7]} must come before the bad {bad[:7]}{cure}")
    return repo.run("rev-list", "--first-parent", "--reverse", f"{good}..{bad}").split()


class _Search:
    def __init__(self, job: Job, executor: Executor, rows: Selector, output: Path) -> None:
        self._job = replace(job.of_rows_only(), filter=_name_filter(rows.row))
        self._executor, self._repo, self._progress = executor, executor.repo, executor.progress
        self._rows, self._output = rows, output
        self._good = self._last_good = job.sides["base"].commit
        self.result = Bisection("found", commits_between(self._repo, self._good, job.head.commit))
        self._before = {new: old for old, new in pairwise([self._good, *self.result.suspects])}

    def run(self) -> None:
        row = self._find_row()
        # A probe is bad if it shows more than half of the regression.
        half = math.expm1(size / 2) if (size := size_of_change(row)) < math.inf else row.threshold
        while len(self.result.suspects) > 1:
            self._probe(self._next_commit(), half)
        if self._last_good != self._good:
            self._confirm()

    def _find_row(self) -> ComparedRow:
        """Measure the two ends, and narrow the job to the benchmark that holds the worst row."""
        bad = self.result.suspects[-1]
        comparison = self.result.comparison = self._measure(self._good, bad)
        rows = [row for row in comparison.rows if self._rows.selects(row.key, Machine())]
        judged = [row for row in rows if row.method]
        if not judged:
            raise InputError(f"the two ends cannot be compared: {_obstacle(comparison, rows)}")
        row = max(judged, key=lambda each: (each.verdict == "regressed", size_of_change(each)))
        self.result.row = row
        if row.verdict != "regressed":
            raise _StoppedError("not-slower")
        self._progress.say(f"following {row_label(row.key)}")
        self._note(Probe(bad, "bad", signed_percent(row.change)))
        wanted = row_filter([row.key.name])
        self._job = replace(
            self._job, targets=[row.target], chosen=[row.target.title], share=1.0, filter=wanted
        )
        return row

    def _next_commit(self) -> str:
        """The one nearest to the middle that has not been skipped."""
        suspects = self.result.suspects
        tried = {probe.commit for probe in self.result.probes}
        untried = [index for index, commit in enumerate(suspects) if commit not in tried]
        if not untried:
            raise _StoppedError("skipped")
        return suspects[min(untried, key=lambda index: abs(index + 1 - len(suspects) / 2))]

    def _probe(self, commit: str, threshold: float) -> None:
        comparison = self._measure(self._good, commit, threshold)
        rows = self._followed(comparison)
        verdict = rows[0].verdict if rows else None
        suspects = self.result.suspects
        if verdict == "regressed":
            del suspects[suspects.index(commit) + 1 :]
            self.result.row, self.result.comparison = rows[0], comparison
            self._note(Probe(commit, "bad", signed_percent(rows[0].change)))
        elif verdict in ("unchanged", "improved"):
            del suspects[: suspects.index(commit) + 1]
            self._last_good = commit
            self._note(Probe(commit, "good", signed_percent(rows[0].change)))
        else:
            self._note(Probe(commit, "skipped", _obstacle(comparison, rows)))

    def _confirm(self) -> None:
        """Where many commits each add a little, the one that tips the scale is not guilty."""
        comparison = self._measure(self._last_good, self.result.suspects[0])
        rows = self._followed(comparison)
        verdict = rows[0].verdict if rows else None
        if verdict in ("unchanged", "improved"):
            raise _StoppedError("gradual")
        if verdict == "regressed":
            self.result.row, self.result.comparison = rows[0], comparison

    def _followed(self, comparison: Comparison) -> list[ComparedRow]:
        assert self.result.row
        return [row for row in comparison.rows if row.key == self.result.row.key]

    def _note(self, probe: Probe) -> None:
        self.result.probes.append(probe)
        left = len(self.result.suspects)
        self._progress.say(f"{probe.commit[:10]} is {probe.result} ({probe.note}); {left} left")

    def _measure(self, base: str, head: str, threshold: float | None = None) -> Comparison:
        if self._job.seconds_left <= 0:
            raise _StoppedError("time")
        # Only the step to a commit from the one before it shows what that commit did.
        explain = self._before[head] == base
        job = replace(
            self._job.between(self._repo, base, head), threshold=threshold, explain=explain
        )
        output = self._output / f"{base[:10]}-{head[:10]}"
        measurement = self._executor.execute(job, output)
        stops = {each.stopped for each in measurement.head.benchmarks}
        if stops & {"interrupt", "deadline"}:
            raise _StoppedError("interrupt" if "interrupt" in stops else "time")
        return compare_measurements(
            [measurement],
            job.config,
            head_label=head[:7],
            base_label=base[:7],
            threshold=threshold,
            budgets=False,
        )


def _name_filter(glob: str | None) -> str | None:
    """Rows that nobody asked for should cost no rounds. A glob with a set is left to `rows`."""
    exact = None if not glob or "[" in glob else case_filter([glob])
    return exact and re.sub(r"\\(.)", lambda m: {"*": ".*", "?": "."}.get(m[1], m[0]), exact)


def _obstacle(comparison: Comparison, rows: Sequence[ComparedRow]) -> str:
    """Why a comparison says nothing of the row."""
    reasons = [f"{each.column.label}: {each.failure.reason}" for each in comparison.failures]
    reasons += [row.reason for row in rows if row.reason]
    return reasons[0] if reasons else "no such row was printed"
