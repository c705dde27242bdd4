"""Narrowing a range of commits or versions to the one that slowed a row.

Each probe is interleaved with the good end, so the machine's drift cannot mislead the search.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from bot.blame.candidates import Candidates, Noun, of_submodules, short
from bot.blame.runner_edits import unapplied_edits
from bot.compare.result import ComparedRow, Comparison
from bot.compare.runs import compare_measurements
from bot.config import Rounds, Selector
from bot.errors import BotError, InputError
from bot.filters import case_filter, row_filter
from bot.job import Job
from bot.report.changes import row_label, signed_percent
from bot.report.ratios import size_of_change
from bot.results import Machine, Measurement, RowKey, Target
from bot.text import file_name

if TYPE_CHECKING:  # the report stage lacks the packages that measure
    from bot.execute import Executor

ProbeResult = Literal["good", "bad", "skipped"]
End = Literal["found", "not-slower", "gradual", "skipped", "time", "interrupt"]

_CONCLUSIONS: dict[End, str] = {
    "found": "The guilty {0} is",
    "not-slower": "There is no slowdown to find.",
    "gradual": "No single {0} is guilty: the slowdown builds up, and passes its half at",
    "skipped": "Skipped {0}s hide which of these is guilty:",
    "time": "The time ran out. The guilty {0} is one of:",
    "interrupt": "Interrupted. The guilty {0} is one of:",
}
_NEAREST = 5


@dataclass(frozen=True)
class Probe:
    name: str
    result: ProbeResult
    #: The change against the good end, or why the probe was skipped. Plain, foreign text.
    note: str


@dataclass
class Bisection:
    end: End
    #: The candidates that may still be guilty, oldest first. With `found`, there is one.
    suspects: list[str]
    #: The row that was followed. With `found`, as the guilty commit changed it.
    row: ComparedRow | None = None
    #: The comparison that `row` is from.
    comparison: Comparison | None = None
    probes: list[Probe] = field(default_factory=list)
    noun: Noun = "commit"
    #: By name, the subjects of the commits that the project's own repository lacks.
    subjects: dict[str, str] = field(default_factory=dict)
    #: The search went on in the submodule that the guilty commit moves.
    inside: "Bisection | None" = None

    @property
    def interrupted(self) -> bool:
        return self.end == "interrupt" or bool(self.inside and self.inside.interrupted)

    @property
    def conclusion(self) -> str:
        """The sentence that comes before the list of suspects."""
        if self.end == "not-slower" and self.comparison and self.comparison.doubted:
            return "No slowdown was found, but see the warning."
        return _CONCLUSIONS[self.end].format(self.noun)

    @property
    def culprit(self) -> str | None:
        return self.suspects[0] if self.end == "found" else None


class _StoppedError(Exception):
    def __init__(self, why: End) -> None:
        self.why = why


def bisect(
    job: Job, candidates: Candidates, executor: "Executor", rows: Selector, output: Path
) -> Bisection:
    """Of the rows that `rows` selects, the one that regressed most is followed.

    The last candidate is bad, and has the workload for all.
    """
    job = job.of_rows_only()
    bad = candidates.recipe(candidates.names[-1]).running(job.targets)
    search = _Search(replace(job, head=bad, workload=bad), candidates, executor, output)
    with _ending(search.result):
        search.find_row(rows)
        search.narrow()
    if (guilty := search.result.culprit) and candidates.noun == "commit":
        _look_inside(search, guilty, executor, output)
    return search.result


def _look_inside(outer: "_Search", guilty: str, executor: "Executor", output: Path) -> None:
    """Bisect the submodule that the guilty commit moves, if any. The outer result is kept."""
    ends = map(outer.candidates.recipe, (outer.before[guilty], guilty))
    try:
        inside = of_submodules(executor.repo, *ends)
    except BotError as error:
        executor.progress.say(f"the submodule cannot be searched: {error}")
        return
    if inside:
        executor.progress.say("that commit only moves a submodule; going on inside it")
        search = _Search(outer.job, inside, executor, output / "submodule")
        search.result.row = outer.result.row
        outer.result.inside = search.result
        with _ending(search.result):
            search.narrow()


@contextmanager
def _ending(result: Bisection) -> Iterator[None]:
    try:
        yield
    except _StoppedError as stopped:
        result.end = stopped.why
    except KeyboardInterrupt:
        result.end = "interrupt"


class _Search:
    def __init__(
        self, job: Job, candidates: Candidates, executor: "Executor", output: Path
    ) -> None:
        self.job, self.candidates = job, candidates
        self._executor, self._progress, self._output = executor, executor.progress, output
        self._good = self._last_good = candidates.names[0]
        self.result = Bisection("found", candidates.names[1:], noun=candidates.noun)
        self.result.subjects = candidates.subjects
        self.before = {new: old for old, new in pairwise(candidates.names)}

    def find_row(self, wanted: Selector) -> None:
        """Measure the two ends, and narrow the job to the benchmark that holds the worst row."""
        bad = self.result.suspects[-1]
        if wanted.row or wanted.metric:
            self._narrow_to_printed(wanted)
        comparison = self.result.comparison = self._measure(self._good, bad)
        rows = [row for row in comparison.rows if wanted.selects(row.key, Machine())]
        judged = [row for row in rows if row.method]
        if not judged:
            raise InputError(f"the two ends cannot be compared: {_obstacle(comparison, rows)}")
        row = max(judged, key=lambda each: (each.verdict == "regressed", size_of_change(each)))
        self.result.row = row
        if row.verdict == "incomparable":
            raise InputError(f"the two ends cannot be compared: {row.reason}")
        if row.verdict != "regressed":
            self._refuse_edited_runner(bad, {each.key.suite for each in judged})
            raise _StoppedError("not-slower")
        self._progress.say(f"following {row_label(row.key)}")
        self._note(Probe(bad, "bad", signed_percent(row.change)))
        self._keep_only([row.target], row_filter(row.key.name))
        self.job = replace(self.job, share=1.0)

    def _refuse_edited_runner(self, bad: str, suites: set[str]) -> None:
        """Both ends had one runner's settings, so a slowdown that lies in those cannot show."""
        old, new = map(self.candidates.recipe, (self._good, bad))
        if old.runners == new.runners:
            return
        reasons = unapplied_edits(replace(self.job, base=old, head=new), self._executor.repo)
        for suite in sorted(suites & reasons.keys()):
            raise InputError(f"the two ends cannot be compared: {reasons[suite]}")

    def narrow(self) -> None:
        row = self.result.row
        assert row
        # A probe is bad if it shows more than half of the regression.
        half = math.expm1(size / 2) if (size := size_of_change(row)) < math.inf else row.threshold
        while len(self.result.suspects) > 1:
            self._probe(self._next_candidate(), half)
        if self._last_good != self._good:
            self._confirm(size)

    def _narrow_to_printed(self, wanted: Selector) -> None:
        """Launch the bad end once to learn the rows' names, before building the good one."""
        job = replace(self.job, base=None, rounds=Rounds(min=1, max=1, warmup=0))
        run = self._execute(job, "rows").head
        keys = [
            (each.target, RowKey(*each.target.on(run.runner), row.name, row.metric))
            for each in run.benchmarks
            for row in each.rows
        ]
        if found := [(t, key.name) for t, key in keys if wanted.selects(key, Machine())]:
            # The first round still runs every case, to show whether another case slows these.
            self._keep_only([t for t, _ in found], case_filter({name for _, name in found}))
            return
        if fault := next((each.fault for each in run.benchmarks if each.fault), None):
            raise InputError(f"the bad end gave no such row, and has failed: {fault.reason}")
        named = [key for _, key in keys if wanted.selects_name(key.name)]
        if wanted.metric and named:
            near = _nearest(wanted.metric, [key.metric for key in named])
            raise InputError(f"no such row has the metric {wanted.metric!r}; {near}")
        near = _nearest(wanted.row or "", [key.name for _, key in keys])
        raise InputError(f"no row matches {wanted.row or '*'!r}; {near}")

    def _keep_only(self, targets: Sequence[Target], rows: str | None) -> None:
        """Rows that nobody asked for should cost no rounds."""
        own = list(dict.fromkeys(targets))
        chosen = [each.title for each in own]
        self.job = replace(self.job, targets=own, chosen=chosen, filter=rows)

    def _next_candidate(self) -> str:
        """The one nearest to the middle that has not been skipped."""
        suspects = self.result.suspects
        tried = {suspects[-1], *(probe.name for probe in self.result.probes)}
        untried = [index for index, name in enumerate(suspects) if name not in tried]
        if not untried:
            raise _StoppedError("skipped")
        return suspects[min(untried, key=lambda index: abs(index + 1 - len(suspects) / 2))]

    def _probe(self, name: str, threshold: float) -> None:
        try:
            comparison = self._measure(self._good, name, threshold)
        except BotError as error:  # such as an image that the registry no longer has
            self._note(Probe(name, "skipped", str(error).partition("\n")[0]))
            return
        rows = self._followed(comparison)
        verdict = rows[0].verdict if rows else None
        suspects = self.result.suspects
        if verdict == "regressed":
            del suspects[suspects.index(name) + 1 :]
            self.result.row, self.result.comparison = rows[0], comparison
            self._note(Probe(name, "bad", signed_percent(rows[0].change)))
        elif verdict in ("unchanged", "improved"):
            del suspects[: suspects.index(name) + 1]
            self._last_good = name
            self._note(Probe(name, "good", signed_percent(rows[0].change)))
        else:
            self._note(Probe(name, "skipped", _obstacle(comparison, rows)))

    def _confirm(self, whole: float) -> None:
        """Compare the suspect with the one before it. To be guilty, it must hold half the loss."""
        comparison = self._measure(self._last_good, self.result.suspects[0])
        rows = self._followed(comparison)
        verdict = rows[0].verdict if rows else None
        if verdict in ("unchanged", "improved"):
            raise _StoppedError("gradual")
        if verdict == "regressed":
            if size_of_change(rows[0]) < whole / 2 < math.inf:
                raise _StoppedError("gradual")
            self.result.row, self.result.comparison = rows[0], comparison

    def _followed(self, comparison: Comparison) -> list[ComparedRow]:
        assert self.result.row
        return [row for row in comparison.rows if row.key == self.result.row.key]

    def _note(self, probe: Probe) -> None:
        self.result.probes.append(probe)
        left = len(self.result.suspects)
        self._progress.say(f"{short(probe.name)} is {probe.result} ({probe.note}); {left} left")

    def _measure(self, base: str, head: str, threshold: float | None = None) -> Comparison:
        old, new = (self.candidates.recipe(name).running(self.job.targets) for name in (base, head))
        # Explain only neighbours: a wider range mixes several candidates' changes.
        explain = self.before[head] == base
        job = replace(
            self.job, base=old, head=new, baseline="measure", threshold=threshold, explain=explain
        )
        return compare_measurements(
            [self._execute(job, file_name(f"{short(base)}-{short(head)}"))],
            job.config,
            head_label=short(head, 7),
            base_label=short(base, 7),
            threshold=threshold,
            budgets=False,
        )

    def _execute(self, job: Job, folder: str) -> Measurement:
        if job.seconds_left <= 0:
            raise _StoppedError("time")
        measurement = self._executor.execute(job, self._output / folder)
        stops = {each.stopped for each in measurement.head.benchmarks}
        if stops & {"interrupt", "deadline"}:
            raise _StoppedError("interrupt" if "interrupt" in stops else "time")
        return measurement


def _nearest(glob: str, names: Sequence[str]) -> str:
    near = get_close_matches(glob.replace("*", ""), set(names), n=_NEAREST, cutoff=0)
    return f"the nearest are {', '.join(map(repr, near))}" if near else "none was printed"


def _obstacle(comparison: Comparison, rows: Sequence[ComparedRow]) -> str:
    """Why a comparison says nothing of the row."""
    reasons = [f"{each.column.label}: {each.failure.reason}" for each in comparison.failures]
    reasons += [row.reason for row in rows if row.reason]
    return reasons[0] if reasons else "no such row was printed"
