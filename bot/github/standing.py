"""Where one pull request stands against one base branch, as a pure function of its records.

docs/gate.md states the rules. The order of the records is the order in which GitHub got them.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from bot.compare.gate import UNACCEPTABLE
from bot.github.commands import COMMAND
from bot.github.records import Accepted, Ended, Owed, Queued, Record, Result, Work, run_of

MAX_DESCRIPTION = 140
NOT_STARTED = f"Not measured yet; {COMMAND} --changed runs what is owed"

State = Literal["success", "pending", "failure", "error"]


@dataclass(frozen=True)
class Status:
    state: State
    description: str
    url: str
    #: The record that caused it.
    cause: Record | None = field(default=None, compare=False)

    @classmethod
    def of(cls, state: State, cause: Record, text: str) -> "Status":
        return cls(state, as_description(text), cause.run_url, cause)

    @property
    def red(self) -> bool:
        return self.state in ("failure", "error")

    @property
    def run(self) -> int:
        return run_of(self.url)

    @property
    def severity(self) -> tuple[bool, bool, bool]:
        acceptable = isinstance(self.cause, Result) and _is_acceptable(self.cause)
        return self.red, self.red and not acceptable, self.state == "pending"


def as_description(text: str) -> str:
    # GitHub refuses a description with characters beyond the Basic Multilingual Plane.
    line = " ".join("".join(each for each in text if each <= "\uffff").split())
    return line if len(line) <= MAX_DESCRIPTION else line[: MAX_DESCRIPTION - 1] + "…"


@dataclass
class Run:
    """The latest plan of a workflow run. `start` and `end` are indexes into the records."""

    queued: Queued
    start: int
    ended: Ended | None = None
    end: int = 0


class Standing:
    def __init__(self, records: Sequence[Record] = (), owed: Owed | None = None) -> None:
        """`owed` is None for the default branch, and for a `results` step on its own."""
        self.owed, self._records = owed, records
        self._owed_work = {each.suite: each for each in owed.work} if owed else {}
        self.runs: dict[int, Run] = {}
        self._results: dict[str, list[Result]] = {}
        self._acceptances: dict[tuple[str, int], Accepted] = {}
        self._planned = 0
        for place, record in enumerate(records):
            match record:
                case Owed():
                    self._planned = place
                case Queued():
                    self.runs[record.run] = Run(record, place)
                case Ended() if run := self.runs.get(record.run):
                    run.ended, run.end = record, place
                case Result() if not record.planned or (owed and record.work.suite in owed.missing):
                    self._results.setdefault(record.work.suite, []).append(record)
                case Accepted():
                    self._acceptances |= {(record.suite, each): record for each in record.covers}

    @cached_property
    def suites(self) -> dict[str, Status]:
        queued = (work.suite for run in self.runs.values() for work in run.queued.work)
        names = dict.fromkeys([*self._owed_work, *queued, *self._results])
        return {name: status for name in names if (status := self._status(name))}

    @property
    def error(self) -> Owed | None:
        return self.owed if self.owed and self.owed.state == "error" else None

    @property
    def overall(self) -> Status | None:
        if self.error:
            return Status.of("error", self.error, self.error.text)
        summed = summed_up(self.suites, "suites")
        if self.owed and self.owed.state == "unknown" and not (summed and summed.red):
            return Status.of("pending", self.owed, NOT_STARTED)
        return summed or (Status.of("success", self.owed, self.owed.text) if self.owed else None)

    @property
    def under_way(self) -> list[Queued]:
        return [run.queued for run in self.runs.values() if not run.ended]

    @property
    def has_loss(self) -> bool:
        return any(isinstance(status.cause, Ended) for status in self.suites.values())

    def measured(self, *, but: int = 0) -> list[Work]:
        """The work that has a result, leaving out one run's."""
        return [r.work for suite in self._results for r in self._standing(suite) if r.run != but]

    def coming(self, owed: Sequence[Work], *, but: int) -> list[Work]:
        """The queued work that is worth waiting for, leaving out one run's.

        A suite's result waits for all its runners, and one that is no longer owed may be offline.
        """
        runners = {each.suite: set(each.runners) for each in owed}
        return [
            work
            for queued in self.under_way
            for work in queued.work
            if queued.run != but and work.extent != "narrowed"
            if queued.commanded or set(work.runners) <= runners.get(work.suite, set(work.runners))
        ]

    def acceptable(self, suite: str) -> list[Result]:
        """The results that stand, and are red only for what a maintainer may accept."""
        return list(filter(_is_acceptable, self._red(suite)))

    def accepted(self, suite: str) -> list[Result]:
        return [result for result in self._standing(suite) if self._acceptance(result)]

    def has_ended(self, run: int) -> bool:
        return run in self.runs and self.runs[run].ended is not None

    def is_needless(self, run: int) -> bool:
        """Whether an event started the run, and none of its suites is owed any more."""
        if run not in self.runs or not (self.owed and self.owed.state == "known"):
            return False
        queued = self.runs[run].queued
        return not (queued.commanded or any(each.suite in self._owed_work for each in queued.work))

    def _status(self, suite: str) -> Status | None:
        red = [Status.of("failure", each, each.text) for each in self._red(suite)]
        results, owed = self._standing(suite), self._owed_work.get(suite)
        done = [each.work for each in results]
        awaited = list(self._awaited(suite))
        if waiting := [(run, work) for run, work in awaited if self._is_waiting(run, work)]:
            # A red result shows as pending while a later run is queued to replace it.
            for run, work in waiting:
                before = self._records[: run.start]
                replaced = [r for r in results if work.replaces(r.work) and r in before]
                red = [status for status in red if status.cause not in replaced]
            return _worst(red) or Status.of("pending", waiting[-1][0].queued, "Queued")
        lacking = owed is not None and not owed.is_within(owed.same_basis(done))
        for run, work in awaited:
            # A command's lost run stops counting at the next plan, unless part of it was red.
            lapsed = run.end < self._planned and not any(each.blockers for each in results)
            counts = lacking or (run.queued.commanded and not lapsed)
            if run.ended and counts and not work.is_within(done):
                text = run.ended.reasons.get(suite, run.ended.text)
                red.append(Status.of(run.ended.state, run.ended, text))
        if red:
            return _worst(red)
        if lacking and self.owed:
            return Status.of("pending", self.owed, NOT_STARTED)
        if not results:
            return None
        latest = max(results, key=lambda result: (bool(result.blockers), result.measured))
        if acceptance := self._acceptance(latest):
            return Status("success", acceptance.text, latest.run_url, acceptance)
        return Status.of("success", latest, latest.text)

    def _awaited(self, suite: str) -> Iterator[tuple[Run, Work]]:
        """The suite's queued work that a command asked for, or that is still owed."""
        owed = self._owed_work.get(suite)
        for run in sorted(self.runs.values(), key=lambda each: each.start):
            for work in run.queued.work:
                if work.suite == suite and work.extent != "narrowed":
                    left = owed.runners_left_by(owed.same_basis([work])) if owed else []
                    serves = owed and len(left) < len(owed.runners)
                    if run.queued.commanded or serves:
                        yield run, work

    def _is_waiting(self, run: Run, work: Work) -> bool:
        """A run that never reports is overtaken by the results of later ones."""
        later = {number for number, each in self.runs.items() if each.start > run.start}
        results = (each.work for each in self._results.get(work.suite, ()) if each.run in later)
        return not run.ended and not work.is_within(results)

    def _standing(self, suite: str) -> list[Result]:
        """The results that no later measurement replaces."""
        standing: list[Result] = []
        results = self._results.get(suite, ())
        for result in sorted(results, key=lambda r: (r.measured, r.work.extent != "narrowed")):
            standing = [*(r for r in standing if not result.work.replaces(r.work)), result]
        return standing

    def _red(self, suite: str) -> list[Result]:
        return [r for r in self._standing(suite) if r.blockers and not self._acceptance(r)]

    def _acceptance(self, result: Result) -> Accepted | None:
        found = self._acceptances.get((result.work.suite, result.measured))
        return found if _is_acceptable(result) else None


def _is_acceptable(result: Result) -> bool:
    return bool(result.blockers) and UNACCEPTABLE.isdisjoint(result.blockers)


def _worst(statuses: Sequence[Status]) -> Status | None:
    return max(reversed(statuses), key=lambda status: status.severity, default=None)


def summed_up(statuses: Mapping[str, Status], plural: str) -> Status | None:
    """The worst of the statuses, with its name put before its description."""
    if not statuses:
        return None
    name, worst = max(statuses.items(), key=lambda each: (each[1].severity, each[1].run))
    alike = sum(status.severity == worst.severity for status in statuses.values())
    more = f" and {alike - 1} more" if alike > 1 else ""
    text = f"{name}{more}: {worst.description}"
    if worst.state == "success" and alike > 1:
        text = f"{alike} {plural} passed"
    return Status(worst.state, as_description(text), worst.url, worst.cause)
