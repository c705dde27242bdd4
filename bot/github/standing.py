"""Where a commit stands: its statuses, as one pure function of its records.

docs/gate.md states the rules. The order of the records is the order in which GitHub got them.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from bot.compare.gate import UNACCEPTABLE
from bot.github.records import PART, WHOLE, Record, run_of

MAX_DESCRIPTION = 140

State = Literal["success", "pending", "failure", "error"]


@dataclass(frozen=True)
class Status:
    state: State
    description: str
    url: str
    #: The record that it rests on.
    cause: Record | None = field(default=None, compare=False)

    @classmethod
    def of(cls, state: State, cause: Record, text: str | None = None) -> "Status":
        return cls(state, as_description(text or cause.text), cause.run_url, cause)

    @property
    def red(self) -> bool:
        return self.state in ("failure", "error")

    @property
    def run(self) -> int:
        return run_of(self.url)

    @property
    def severity(self) -> tuple[bool, bool, bool]:
        acceptable = self.cause is not None and _is_acceptable(self.cause)
        return self.red, self.red and not acceptable, self.state == "pending"


def as_description(text: str) -> str:
    # GitHub refuses a description with characters beyond the Basic Multilingual Plane.
    line = " ".join("".join(each for each in text if each <= "\uffff").split())
    return line if len(line) <= MAX_DESCRIPTION else line[: MAX_DESCRIPTION - 1] + "…"


class Standing:
    def __init__(self, records: Sequence[Record]) -> None:
        #: The set-up errors that are not mended, by scope.
        self.errors: dict[str, Record] = {}
        self._own = [record for record in records if not record.suite]
        for record in self._own:
            if record.kind == "error":
                self.errors[record.scope] = record
            elif record.kind == "mended":
                self.errors.pop(record.scope, None)
        by_suite = defaultdict(list)
        for record in dict.fromkeys(records):  # a request that was sent again may arrive twice
            if record.suite:
                by_suite[record.suite].append(record)
        self._histories = {suite: _SuiteHistory(each) for suite, each in by_suite.items()}
        planned = any(record.kind in ("queued", "unmeasured") for record in records)
        statuses = {name: each.status(planned=planned) for name, each in self._histories.items()}
        self.suites = {name: status for name, status in statuses.items() if status}

    @property
    def overall(self) -> Status | None:
        """The status `benchbot`."""
        if error := next(iter(self.errors.values()), None):
            return Status.of("error", error)
        if self.suites:
            return _summed_up(self.suites)
        if unmeasured := [record for record in self._own if record.kind == "unmeasured"]:
            return Status.of("success", unmeasured[-1])
        return Status.of("pending", self._own[-1], "Nothing has run yet") if self._own else None

    def acceptable(self, suite: str) -> list[Record]:
        """The results that stand, and are red only for what a maintainer may accept."""
        return list(filter(_is_acceptable, self._histories[suite].red_results))

    def has_ended(self, run: int) -> bool:
        last = [each.last_of[run] for each in self._histories.values() if run in each.last_of]
        return bool(last) and all(record.kind != "queued" for record in last)

    def needs(self, record: Record) -> bool:
        """Whether adding the record can ever make a difference."""
        error = self.errors.get(record.scope)
        if record.kind == "mended":
            return error is not None
        if record.kind == "error":
            return error is None or as_description(error.text) != as_description(record.text)
        if not record.suite:
            return record not in self._own
        history = self._histories.get(record.suite)
        return history is None or history.needs(record)


class _SuiteHistory:
    """The records of one suite."""

    def __init__(self, records: list[Record]) -> None:
        self._records = records
        self._of_runs = [record for record in records if record.kind != "accepted"]
        self.last_of = {record.run: record for record in self._of_runs}
        #: For each run, the place of the record that it last started with.
        self._start: dict[int, int] = {}
        for place, record in enumerate(records):
            if record.kind == "queued" or record.run not in self._start:
                self._start[record.run] = place
        self._acceptances = {named: record for record in records for named in record.covers}
        self._results = self._standing_results()
        self.red_results = [
            result for result in self._results if result.blockers and not self._acceptance(result)
        ]
        # The run that was planned last says on which runners the suite is owed.
        deciding = [record for record in reversed(self._of_runs) if record.scope != PART]
        self._owed = max(deciding, key=self._started, default=None)
        enough = (WHOLE, self._owed.scope) if self._owed else ()
        self._shown = [r for r in records if r.kind == "result" and r.scope in enough]
        overtaken = max(map(self._started, self._shown), default=-1)
        self._waiting = [
            record
            for record in self.last_of.values()
            if record.kind == "queued" and record.scope in enough
            if self._started(record) >= overtaken
        ]

    def status(self, *, planned: bool) -> Status | None:
        """`planned` is whether any run has said what the commit owes."""
        red = [Status.of("failure", result) for result in self.red_results]
        if queued := max(self._waiting, key=self._started, default=None):
            if queued.scope == WHOLE:  # it is about to replace what was found before it
                before = self._records[: self._started(queued)]
                red = [status for status in red if status.cause not in before]
            if not red:
                return Status.of("pending", queued)
        elif self._owed and not self._shown:
            red.append(
                Status.of("error" if self._owed.kind == "no-report" else "failure", self._owed)
            )
        if red:
            return max(reversed(red), key=lambda status: status.severity)
        if not self._results:
            return None
        latest = max(self._results, key=lambda result: (bool(result.blockers), result.measured))
        if not (self._shown or planned):
            return Status.of("pending", latest, "Only a part was measured; /benchmark runs it all")
        if acceptance := self._acceptance(latest):
            return Status("success", as_description(acceptance.text), latest.run_url, acceptance)
        return Status.of("success", latest)

    def needs(self, record: Record) -> bool:
        if record in self._records:
            return False
        awaited = any(record.run == each.run for each in self._waiting)
        has_whole = any(result.scope == WHOLE for result in self._results)
        return record.kind not in ("no-result", "no-report") or awaited or not has_whole

    def _standing_results(self) -> list[Record]:
        """The whole result that was measured last, and the narrower ones measured after it."""
        results = [record for record in self._records if record.kind == "result"]
        standing: list[Record] = []
        for result in sorted(results, key=lambda each: (each.measured, each.scope == WHOLE)):
            if result.scope == WHOLE:
                standing.clear()
            elif result.scope != PART:  # a re-run replaces its own earlier result
                standing = [r for r in standing if r.run != result.run or r.scope == WHOLE]
            standing.append(result)
        return standing

    def _acceptance(self, result: Record) -> Record | None:
        return self._acceptances.get(result.measured) if _is_acceptable(result) else None

    def _started(self, record: Record) -> int:
        return self._start[record.run]


def _is_acceptable(record: Record) -> bool:
    return bool(record.blockers) and UNACCEPTABLE.isdisjoint(record.blockers)


def _summed_up(suites: dict[str, Status]) -> Status:
    name, worst = max(suites.items(), key=lambda each: (each[1].severity, each[1].run))
    alike = sum(status.severity == worst.severity for status in suites.values())
    more = f" and {alike - 1} more" if alike > 1 else ""
    text = f"{name}{more}: {worst.description}"
    if worst.state == "success" and alike > 1:
        text = f"{alike} suites passed"
    return Status(worst.state, as_description(text), worst.url, worst.cause)
