"""In which of the host's functions head lost its time.

Seconds of two launches cannot be subtracted: a harness that runs for a fixed time takes as long on
both sides, and a machine's speed drifts. So this compares each function's *share* of the samples,
with head's total scaled up by the measured slowdown.
"""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bot.trace_results import HostCause, HostFunction, HostProfile
from bot.traces.call_graph import ITSELF, ROOT, CallGraph, Function, Region
from bot.traces.matching import as_on_head
from bot.traces.stacks import WAITING, Samples, is_timing_loop, waits_for_others

#: With fewer samples on a side, nothing is compared.
LEAST_SAMPLES = 50
MOST_FUNCTIONS = 100
#: A share must rise by this many standard errors. It is high, as thousands of functions are tested.
_RISEN = 3.5
#: A function with this share of the samples is nearly the whole benchmark.
_NEARLY_ALL = 0.9
#: If the samples show less of the slowdown, set-up or a second cause may skew a percentage.
_MOST_OF_SLOWDOWN = 0.75
#: How much sooner a sampler may start on one side, on a quiet machine.
_ATTACHING_SECONDS = 0.5
#: With this many threads at work for each one that runs, they queue.
_CROWDED = 1.25
_INTERPRETER = re.compile(r"(lib)?python[\d.]*t?(\.so[\d.]*)?")


class Measured(NamedTuple):
    """What the rounds showed."""

    #: As a share of base's time.
    slowdown: float
    #: The launch ran only cases that regressed.
    only_regressed: bool = True
    #: The whole command was timed, with its start-up.
    whole_command: bool = False


def compare_samples(
    profiler: str, base: Samples, head: Samples, measured: Measured
) -> HostProfile | None:
    """None with too few samples. It tries the narrowest region first, then wider ones."""
    regions: list[Region] = ["all"] if measured.whole_command else ["timed", "own", "started"]
    base = as_on_head(base, head)
    first, idle = None, base.idle & head.idle
    base, head = base.without_own_lines(idle), head.without_own_lines(idle)
    for function in base.cut_short | head.cut_short:
        difference = abs(head.seconds_in(function) - base.seconds_in(function))
        if difference < _ATTACHING_SECONDS or max(base.burst, head.burst) > 1:
            base, head = base.without(function), head.without(function)
    running = _running(base, head, measured.slowdown)
    for region in regions:
        # A timing loop's own thread may only wait for the others, and then seldom holds the GIL.
        before, after = (base, head) if region == "timed" else running
        graphs = CallGraph(before, region), CallGraph(after, region)
        if min(each.total for each in graphs) < LEAST_SAMPLES:
            if region == "timed" and all(any(map(is_timing_loop, s.frames)) for s in (base, head)):
                return None  # the rest of the launch is known not to have been timed
            continue
        # Where the sampler saw less of head, the loss may be in what it did not see.
        saw_loss = base.seen <= head.seen * (1 + min(measured.slowdown, 1) / 2)
        is_timed = region == "timed" and measured.only_regressed and saw_loss
        loss = _Loss(*graphs, measured.slowdown, base.period, is_timed=is_timed)
        profile = HostProfile(profiler, loss.ranking(), loss.cause())
        if not loss.is_enough and (
            region == "started" or (region == "timed" and measured.only_regressed)
        ):
            profile.cause = None
        first = first or profile
        if profile.cause:
            return profile
        if not loss.is_in_waits:
            break
    return first


def _running(base: Samples, head: Samples, slowdown: float) -> tuple[Samples, Samples]:
    """Where threads queue for the GIL, and its holder lost most of the time, only the holder.

    The others wait wherever they let go of it, as in a read or a write. They wait longer behind
    slower code, and so would seem to lose the time there.
    """
    if not (base.gil and head.gil):
        return base, head
    queue = any(each.threads > max(_CROWDED * each.held, 1) for each in (base.gil, head.gil))
    lost = head.gil.held * (1 + slowdown) - base.gil.held
    # The time before and after the work lowers `held`, and so does a sampler that falls behind.
    is_most = lost > max(base.gil.held, 0.5) * slowdown / 2
    return (base.gil.samples, head.gil.samples) if queue and is_most else (base, head)


def most_telling(profiles: Sequence[HostProfile | None]) -> HostProfile | None:
    """The profile to report. `profiles` are of one launch, Python's first and then the native one.

    The native one wins if it names a wait for the GPU or a function of the project, which py-spy
    cannot see. It is dropped if it names a function of the interpreter.
    """
    profiles = [each for each in profiles if not (each and _is_of_interpreter(each))]
    causes = [(each, each.cause) for each in profiles if each and each.cause]
    waits = [each for each, cause in causes if cause.waits]
    own = [each for each, cause in reversed(causes) if cause.own]
    return next(iter([*waits, *own, *profiles]), None)


def _is_of_interpreter(profile: HostProfile) -> bool:
    return bool(profile.cause and _INTERPRETER.fullmatch(profile.cause.function.file))


class _Loss:
    """All losses are shares of base's samples."""

    def __init__(
        self, base: CallGraph, head: CallGraph, slowdown: float, period: float, *, is_timed: bool
    ) -> None:
        """`is_timed`: the samples are of what the rounds timed, so they lost all of `slowdown`."""
        self._base, self._head, self._slowdown = base, head, slowdown
        self._is_timed, self._seconds = is_timed, base.total * period
        self._frames = base.frames | head.frames
        self._total = slowdown if is_timed else self._shown_slowdown()
        self._lost = {f: self._now(f) - self._before(f) for f in (*base.within, *head.within)}
        self._discount_new_functions()

    @property
    def is_enough(self) -> bool:
        """The samples show at least half of the measured slowdown."""
        return self._total >= min(self._slowdown, 1) / 2

    @property
    def is_in_waits(self) -> bool:
        """The loss is in waiting for another thread or process, which a wider region may show."""
        waits = (f for f in self._lost if waits_for_others(self._frames[f]))
        return sum(map(self._lost.__getitem__, waits)) > self._total / 2

    def ranking(self) -> list[HostFunction]:
        order = sorted(self._lost, key=lambda f: (-round(self._lost[f], 9), -self._head.depth(f)))
        return [self._described(each) for each in order[:MOST_FUNCTIONS]]

    def cause(self) -> HostCause | None:
        # Work inside a timing loop may be untimed, as under Google Benchmark's PauseTiming. Its
        # share then falls, though scaling by the slowdown gives it a part of the loss.
        shrunk = {each for each in self._head.within if self._rise(each) <= -_RISEN}
        holders = [each for each in self._head.within if self._holds_most(each)]
        if not shrunk.isdisjoint(holders):
            return None
        risen = [each for each in holders if self._rise(each) >= _RISEN]
        if not (deepest := self._deepest(risen, holders)) or self._may_be_in_callee(deepest):
            return None
        if self._is_timed and self._outgrows_loss(deepest):
            return None
        above = self._head.above(deepest)
        half = self._lost[deepest] / 2
        chain = [f for f in holders if self._share_of_head(above[f]) > half]
        chain = [deepest, *sorted(chain, key=self._head.depth, reverse=True)]
        own = [each for each in chain if self._frames[each].own]
        # A decorator or a dispatcher is entered again below its callees, and may be the deepest.
        chosen = next(filter(self._is_innermost, own), own[0] if own else deepest)
        callee = None if deepest == chosen or deepest in own else deepest
        frame, caller = self._frames[chosen], self._caller(chosen)
        doubtful = max((self._lost[each] for each in shrunk), default=0.0)
        shows_all = self._total - max(doubtful, 0) >= _MOST_OF_SLOWDOWN * self._slowdown
        return HostCause(
            self._described(chosen),
            min(self._lost[chosen] / self._total, 1.0) if shows_all else None,
            callee=self._described(callee) if callee else None,
            caller=self._described(caller) if caller else None,
            own=frame.own,
            waits=frame == WAITING,
        )

    def _deepest(self, risen: list[Function], holders: list[Function]) -> Function | None:
        """Prefer a function whose share rose. If none did, take one with little room to rise."""
        depth = self._head.depth
        if risen:
            top = max(risen, key=depth)
            below = [f for f in holders if self._head.above(f)[top] > self._head.within[f] / 2]
            return max([top, *below], key=depth) if self._is_timed else top
        if not self._is_timed:
            holders = [each for each in holders if self._before(each) >= _NEARLY_ALL]
        return max(holders, key=depth, default=None)

    def _is_innermost(self, function: Function) -> bool:
        """Most of the loss is in it, with no other function of the project below."""
        before = self._base.innermost[function] / self._base.total
        return self._share_of_head(self._head.innermost[function]) - before > self._total / 2

    def _outgrows_loss(self, function: Function) -> bool:
        """It seems to lose far more than the benchmark did, as untimed work does when it grows.

        All the rest then seems much faster, which an error in the measured slowdown cannot explain.
        """
        excess = self._lost[function] - self._total - 2 * self._error(function)
        return excess > max(self._total / 4, (1 - self._before(function)) / 5)

    def _may_be_in_callee(self, function: Function) -> bool:
        """Within the sampling error, one of its callees could hold nearly all of the loss.

        Naming the caller, such as `main`, would then mislead. Callees that are new or have other
        callers do not count, since the change may well be in this caller.
        """
        return any(
            self._lost[each] + 2 * self._error(each) > 0.8 * self._total
            for each in self._head.callees[function]
            if self._base.within[each]
            and self._frames[each].own
            and len(dict(self._callers(each))) == 1
        )

    def _holds_most(self, function: Function) -> bool:
        lost, error = self._lost[function], self._error(function) * (1 + self._total)
        return (
            self._total > 0
            and lost > max(self._total / 2 + error / 2, 3 * error)
            # The function must itself have slowed by at least half as much as the benchmark.
            and lost >= self._before(function) * min(self._slowdown, 1) / 2
            and not waits_for_others(self._frames[function])
        )

    def _caller(self, function: Function) -> Function | None:
        """The change may be in the caller, if the function is newly called or has several.

        A function that itself got slower loses time under each caller in proportion to its calls.
        So a caller is named only if it holds clearly more of the loss than that.
        """
        base, calls = self._base, dict(self._callers(function))
        for caller, count in calls.items() if not base.within[function] or len(calls) > 1 else ():
            before = base.callees[caller][function]
            needed = min((1 + before / max(base.within[function], 1)) / 2, 0.8)
            lost = self._share_of_head(count) - before / base.total
            if caller != ROOT and lost > needed * self._lost[function]:
                return caller
        return None

    def _shown_slowdown(self) -> float:
        """Estimate the slowdown from samples that may include untimed set-up.

        Each function whose share rose gives an estimate, if all else is assumed to take as long as
        before. Take the one with the highest lower bound. It is capped at the measured slowdown,
        since set-up can only dilute that.
        """
        base, head = self._base, self._head
        estimates = []
        for function in head.within:
            before, now = 1 - self._before(function), 1 - head.within[function] / head.total
            if min(before, now) <= 0.02 or self._rise(function) < _RISEN:
                continue
            error = self._error(function) / now
            # A new function may only be an old one under a new name.
            if not base.within[function]:
                before -= min(self._replaced_by(function), before)
            if before > now:
                estimates.append((before / now * (1 - _RISEN * error), before / now - 1))
        if estimates:
            return min(max(estimates)[1], self._slowdown)
        grown = head.total / base.total - 1
        return grown if grown < 2 * self._slowdown else 0.0

    def _discount_new_functions(self) -> None:
        """One that was renamed or split off loses only what it takes beyond what it replaced."""
        new = {each for each in self._head.within if not self._base.within[each]}
        for function in sorted(new, key=self._head.depth):
            lost = 0.0
            for caller, part in self._callers(function):
                calls = self._head.callees[caller]
                fresh = sum(calls[each] for each in new.intersection(calls))
                if caller in new:
                    fresh += calls[ITSELF]
                    room = min(self._share_of_head(fresh), self._lost[caller])
                else:
                    room = self._share_of_head(fresh) - self._given_up(caller)
                lost += max(room, 0) * part / fresh
            self._lost[function] = lost

    def _callers(self, function: Function) -> Iterator[tuple[Function, int]]:
        return ((c, calls[function]) for c, calls in self._head.callees.items() if calls[function])

    def _replaced_by(self, function: Function) -> float:
        callers = [each for each, _ in self._callers(function)]
        if any(each != ROOT and not self._base.within[each] for each in callers):
            return 1.0  # its caller is new too, so use the caller's estimate
        return sum(map(self._given_up, callers))

    def _given_up(self, caller: Function) -> float:
        """The share that head saves in those callees, or own lines, that shrank by over 30%."""
        base, head = self._base, self._head
        growth = 1 + self._slowdown
        shares = (
            (count / base.total, head.callees[caller][callee] / head.total * growth)
            for callee, count in base.callees[caller].items()
        )
        return sum(before - now for before, now in shares if now < 0.7 * before)

    def _before(self, function: Function) -> float:
        return self._base.within[function] / self._base.total

    def _now(self, function: Function) -> float:
        return self._share_of_head(self._head.within[function])

    def _share_of_head(self, samples: int) -> float:
        return samples / self._head.total * (1 + self._total)

    def _error(self, function: Function) -> float:
        """The standard error of the change in its share."""
        base, head = self._base, self._head
        share = (base.within[function] + head.within[function] + 1) / (base.total + head.total + 2)
        return math.sqrt(share * (1 - share) * (base.burst / base.total + head.burst / head.total))

    def _rise(self, function: Function) -> float:
        now = self._head.within[function] / self._head.total
        return (now - self._before(function)) / self._error(function)

    def _described(self, function: Function) -> HostFunction:
        frame = self._frames[function]
        shares = self._before(function), self._now(function), self._lost[function]
        base, head, lost = (round(each * self._seconds, 6) for each in shares)
        return HostFunction(frame.name, frame.file, frame.line, base, head, lost)
