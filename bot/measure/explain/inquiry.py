"""Which launches explain one variant's regression, and what is made of them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from bot.compare.result import ComparedRow
from bot.measure.explain.relaunch import Relaunched, Relauncher
from bot.measure.explain.tools import Tool, perf, py_spy, rocprofv3, torch_profiler
from bot.measure.progress import Progress
from bot.measure.rounds.variant_rounds import cases_behind
from bot.report.ratios import size_of_change
from bot.results import SideName
from bot.text import clip
from bot.trace_results import Profile
from bot.traces.host_loss import LEAST_SAMPLES, Measured, compare_samples, most_telling
from bot.traces.split import compare_traces, split_loss
from bot.traces.stacks import Samples
from bot.traces.trace import Trace

T = TypeVar("T")

#: The first that sees a kernel is used. torch's comes first, since it leaves out start-up.
_TRACERS: Sequence[Tool[Trace]] = torch_profiler, rocprofv3
#: Python first, as `most_telling` expects. Both run in the same launch.
_SAMPLERS: Sequence[Tool[Samples]] = py_spy, perf
#: A change from or to zero counts as this many times slower.
_MOST_SLOWDOWN = 1000


class _NothingSeenError(Exception):
    """The message says why."""


class Inquiry:
    def __init__(
        self, relauncher: Relauncher, rows: list[ComparedRow], profile: Profile, progress: Progress
    ) -> None:
        """`rows` are those that regressed, the worst first."""
        self._relauncher, self._variant = relauncher, relauncher.variant
        self._rows, self._profile, self._progress = rows, profile, progress
        run = self._variant.sides["base"].samples.run
        #: About how long one case takes.
        self._seconds = run.seconds / max(run.rounds, 1) / 2
        self._obeys_filter = True
        is_timed_whole = self._variant.spec.benchmark.format == "time"
        self._times_whole_command = is_timed_whole and not relauncher.has_server

    def trace_gpu(self) -> None:
        try:
            self._profile = self._traced()
        except _NothingSeenError as error:
            self._profile.problem = str(error)

    def blames_gpu(self, threshold: float) -> bool:
        timelines, slowdown = self._profile.timelines, self._profile.slowdown
        return bool(timelines and split_loss(timelines, slowdown, threshold).blames_gpu)

    def sample_host(self) -> None:
        try:
            self._sample()
        except _NothingSeenError as error:
            self._profile.host_problem = str(error)

    def ended(self, problem: str | None) -> Profile:
        """What is known, with the `problem` that cut the rest short."""
        profile = self._profile
        if not problem or profile.problems:
            return profile
        if profile.timelines:
            return replace(profile, host_problem=problem)
        return replace(profile, problem=problem)

    def _traced(self) -> Profile:
        """Only the cases that regressed, so that the others' noise does not hide them."""
        tracers, case_filter = _TRACERS, self._filter_for(self._rows)
        base = self._launch("base", tracers, case_filter)
        if case_filter and not (base.printed or base.timed_out):
            self._obeys_filter, case_filter = False, None
            base = self._launch("base", tracers, None)
        if base.problem and len(base.sites) > 1:
            # The benchmark's own profiler may not work under another.
            alone = self._launch("base", tracers[:1], case_filter)
            own = None if alone.problem else _read(alone, tracers[0])
            if own:
                base, tracers = alone, tracers[:1]
        if not base.problem:
            is_one = self._filter_for(self._rows[:1]) == case_filter
            self._seconds = base.seconds / (1 if is_one else max(len(base.printed), 1))
        for tracer in tracers:
            if before := _read(base, tracer):
                # Under the same tools as base, since each one slows the launch.
                head = self._launch("head", tracers, case_filter)
                if not (after := _read(head, tracer)):
                    raise _NothingSeenError(f"{tracer.NAME} saw no kernel on head")
                slowdown = _mean_slowdown(self._rows, head.printed)
                self._progress.say(f"{self._profile.suite}: {self._profile.label}: traced")
                return compare_traces(replace(self._profile, slowdown=slowdown), before, after)
        if rocprofv3.NAME in base.sites:
            raise _NothingSeenError(f"{rocprofv3.NAME} saw no kernel")
        return self._profile

    def _sample(self) -> None:
        """Only the worst case, since each may have a cause of its own."""
        worst = [row for row in self._rows if row.key.name == self._rows[0].key.name]
        case_filter = self._filter_for(worst)
        base = self._launch("base", _SAMPLERS, case_filter)
        problems = dict(base.refusals)
        before = _read_samples(base, problems)
        profiles, case = [], ""
        if before:
            head = self._launch("head", _SAMPLERS, case_filter)
            after = _read_samples(head, problems)
            regressed = {row.key.name for row in self._rows}
            if len(regressed) > 1 and regressed & head.printed == {worst[0].key.name}:
                case = worst[0].key.name
            measured = Measured(
                _mean_slowdown(self._rows, head.printed),
                only_regressed=head.printed <= regressed,
                whole_command=self._times_whole_command,
            )
            both = (name for name in before if name in after)
            profiles = [compare_samples(name, before[name], after[name], measured) for name in both]
        host = self._profile.host = most_telling(profiles)
        if host:
            host.case = clip(case, 200)
            self._progress.say(f"{self._profile.suite}: {self._profile.label}: profiled")
        # If py-spy worked, a missing or failed perf is not worth a note.
        if not host or (not host.cause and py_spy.NAME in problems):
            few = f"the timed work gave fewer than {LEAST_SAMPLES} samples"
            raise _NothingSeenError(next((f"{n}: {why}" for n, why in problems.items()), few))

    def _filter_for(self, rows: Sequence[ComparedRow]) -> str | None:
        base, head = self._variant.sides["base"].samples, self._variant.sides["head"].samples
        keys = [(row.key.name, row.key.metric) for row in rows]
        self._variant.filters.narrow(cases_behind(keys, base, head), head.cases.values())
        return self._variant.filters.next if self._obeys_filter else None

    def _launch(
        self, side: SideName, tools: Sequence[Tool[object]], case_filter: str | None
    ) -> Relaunched:
        self._progress.status(f"{self._profile.label}: tracing {side}")
        return self._relauncher.launch(side, tools, case_filter, self._seconds)


def _read(done: Relaunched, tool: Tool[T]) -> T | None:
    if done.problem:
        # The innermost, since it is nearest to the command.
        raise _NothingSeenError(f"{[*done.sites][-1]} failed on {done.side.name}: {done.problem}")
    try:
        return done.read(tool)
    except OSError as error:
        why = error.strerror or error
        raise _NothingSeenError(f"{tool.NAME} on {done.side.name}: {why}") from None


def _read_samples(done: Relaunched, problems: dict[str, str]) -> dict[str, Samples]:
    """One sampler's failure leaves the other's samples."""
    if done.problem:
        raise _NothingSeenError(f"the launch failed on {done.side.name}: {done.problem}")
    seen = {}
    for sampler in _SAMPLERS:
        try:
            samples = done.read(sampler)
        except OSError as error:
            problems[sampler.NAME], samples = error.strerror or str(error), None
        if samples and sum(count for _, count in samples.stacks) >= LEAST_SAMPLES:
            seen[sampler.NAME] = samples
    return seen


def _mean_slowdown(rows: Sequence[ComparedRow], printed: set[str]) -> float:
    """The mean over a launch's cases. Each counts by its smallest change, as tails grow more."""
    by_case = {row.key.name: min(size_of_change(row), math.log(_MOST_SLOWDOWN)) for row in rows}
    ran = [by_case.get(name, 0.0) for name in printed]
    return math.expm1(sum(ran) / len(ran) if any(ran) else max(by_case.values()))
