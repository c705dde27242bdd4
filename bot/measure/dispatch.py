"""Turning batches that are ready into the tasks that lanes run."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import PurePath

from bot.config.fields import variables_behind
from bot.measure import claims
from bot.measure.batch import Batch, Batches
from bot.measure.claims import Claims
from bot.measure.clashes import Clashes
from bot.measure.lanes import Lanes, Outcome, Sides, Task, failure_on
from bot.measure.places.process import TIMED_OUT
from bot.measure.ports import Ports
from bot.measure.progress import Progress
from bot.measure.rounds.variant_rounds import VariantRounds
from bot.measure.sides.watches import Watches
from bot.measure.watching import Watch
from bot.results import SideName, Target

#: A card that hangs gets this long beyond what all the rounds took on another.
_CONTROL_SECONDS = 60


class _MixUpError(Exception):
    """Launches may be reading one another's files, or calling one another's servers."""


class Dispatcher:
    def __init__(
        self,
        batches: Batches,
        sides: Sides,
        lanes: Lanes,
        watches: Watches,
        seconds: Mapping[Target, float],
        homes: Mapping[Target, Sequence[int]],
        progress: Progress,
    ) -> None:
        """`seconds` is what targets took when they were last measured."""
        self._homes = homes
        self._batches, self._sides, self._lanes = batches, sides, lanes
        self._watches, self._seconds, self._progress = watches, seconds, progress
        self._pool, self._clashes = lanes.pool, Clashes(batches, sides, lanes)
        #: Batches that failed on base too, or whose control launch failed.
        #: They may need an earlier benchmark's output, or be disturbed by a neighbour.
        self._unexplained: set[Batch] = set()
        #: When each side's last launch began, up to the first that failed, and when batches ended.
        self._began: dict[Batch, dict[SideName, float]] = {}
        self._ended_at: dict[Batch, float] = {}
        #: Batches that failed on a side while an earlier benchmark had not ended.
        self._early: set[Batch] = set()
        self._configured: Sequence[Batch] = ()

    def measure(self, batches: Sequence[Batch], done: Callable[[Batch], None]) -> None:
        def ended(batch: Batch) -> None:
            self._batches.conclude(batch)
            done(batch)

        for each in batches:
            self._check_gpus(each)
        if self._pool.width == 1:
            self._in_order(batches, ended)
            return
        self._configured = launching = [each for each in batches if each.launches]
        # `sizes` go last, since a launch may write their files.
        last = {each for each in batches if not each.launches}

        def ended_or_put_off(batch: Batch) -> None:
            if launching[1:] and batch in self._unexplained and not _timed_out(batch):
                self._progress.say(f"{batch.title}: failed beside others; will try it alone")
                self._batches.reset(batch, self._sides)
                last.add(batch)
            elif self._failed_early(batch) and not _timed_out(batch):
                self._early.add(batch)
                last.add(batch)
            else:
                ended(batch)

        self._in_parallel(launching, ended_or_put_off)
        self._in_order([each for each in batches if each in last], ended)

    def _check_gpus(self, batch: Batch) -> None:
        """A program that finds no GPU may fall back to the CPU, and hide a slower kernel."""
        for variant in batch.variants if batch.launches else ():
            for name, side in variant.sides.items():
                is_here = self._sides[name].place.is_here
                if why := self._pool.misdirection(side.launcher.env, is_here=is_here):
                    self._batches.refuse(batch, why)

    def _in_order(self, batches: Sequence[Batch], ended: Callable[[Batch], None]) -> None:
        """One at a time. No card is taken if none of them launches anything."""
        if not any(each.launches or each in self._early for each in batches):
            for batch in batches:
                self._alone(batch, self._sides)
                ended(batch)
            return
        self._lanes.run(self._task(each, claims.ALONE, self._alone, ended) for each in batches)

    def _task(
        self,
        batch: Batch,
        own: Claims,
        work: Callable[[Batch, Sides], Outcome],
        done: Callable[[Batch], None],
    ) -> Task:
        # Sides that are measured in turns share a card, so any will do.
        alone = (target for target, sides in batch.wanted.items() if "base" not in sides)
        home = next((self._homes[each] for each in alone if each in self._homes), ())
        return Task(batch.title, own, partial(work, batch), partial(done, batch), home=home)

    def _in_parallel(self, batches: Sequence[Batch], ended: Callable[[Batch], None]) -> None:
        owed = list(batches)
        if owed[1:]:
            owed = self._watched(owed, ended)
        while owed:
            owed = self._side_by_side(owed, ended, None, None)

    def _watched(self, batches: list[Batch], ended: Callable[[Batch], None]) -> list[Batch]:
        """A first try, which learns what the batches share. Returns those that are still owed."""
        take_turns = all(claims.FIXED_PORT in self._claims(each).own for each in batches)
        with self._clashes.watching_ports() as ports:
            with self._clashes.watching(batches) as seen:
                owed = self._side_by_side(batches, ended, seen, None if take_turns else ports)
                if owed and seen.is_reused:
                    why = "launches work in files outside $BENCHBOT_OUTPUT"
                elif owed and not take_turns and (fixed := ports.fixed):
                    why = f"launches listen on the fixed port {min(fixed)}"
                else:
                    return owed
                swept = seen.swept
            self._progress.say(
                f"{why}; starting afresh, after one launch of each alone to see which do"
            )
            self._clashes.learn(owed, ports, swept)
        return owed

    def _side_by_side(
        self,
        batches: list[Batch],
        ended: Callable[[Batch], None],
        seen: Watch | None,
        ports: Ports | None,
    ) -> list[Batch]:
        """Returns the batches that another may have disturbed, with their samples dropped."""
        disturbed: set[Batch] = set()
        # These have ended, but later launches may show that a port is fixed, that an earlier
        # benchmark writes a file which they read, or that a later one needs theirs written again.
        unsure: list[Batch] = []
        running = set(batches)

        def settle(batch: Batch) -> None:
            unsure.remove(batch)
            (drop if _is_mixed_up(seen, ports) else ended)(batch)

        def drop(batch: Batch) -> None:
            disturbed.add(batch)
            self._batches.reset(batch, self._sides)

        def work(batch: Batch, sides: Sides) -> Outcome:
            if self._undisturbed(batch, sides, seen, ports):
                return self._outcome(batch, sides)
            drop(batch)
            return Outcome.FAILED

        def done(batch: Batch) -> None:
            running.discard(batch)
            self._ended_at[batch] = time.time()
            if batch not in disturbed:
                unsure.append(batch)
            if ports:
                ports.look()
            sure = [e for e in unsure if not seen or running.isdisjoint(self._before(e))]
            for each in [] if (ports and ports.openings) or (seen and seen.has_writes) else sure:
                settle(each)

        tasks = [
            replace(self._task(e, self._claims(e), work, done), control=self._control(e))
            for e in batches
        ]
        self._tell_turns(tasks)
        timed = [(t.claims, self._seconds_of(e)) for t, e in zip(tasks, batches, strict=True)]
        tasks = [tasks[index] for index in claims.start_order(timed)]
        try:
            self._lanes.run([*self._looks(batches), *tasks])
        finally:  # what has ended is reported after an interrupt too
            while unsure:
                settle(unsure[0])
        return [each for each in batches if each in disturbed]

    def _before(self, batch: Batch) -> Iterator[Batch]:
        """Those of the benchmarks that come earlier in the config."""
        whole = batch.targets[0].whole
        return takewhile(lambda each: each.targets[0].whole != whole, self._configured)

    def _seconds_of(self, batch: Batch) -> float:
        """A batch with no known time may be the longest."""
        return sum(self._seconds.get(target, math.inf) for target in batch.targets)

    def _failed_early(self, batch: Batch) -> list[tuple[VariantRounds, SideName, float]]:
        """The launches that failed before the earlier benchmarks had ended, and when they began."""
        ready = max((self._ended_at.get(e, math.inf) for e in self._before(batch)), default=0.0)
        early = [each for each in self._began.get(batch, {}).items() if each[1] < ready]
        return [(e, name, at) for e in batch.variants for name, at in early if e.failed_on(name)]

    def _alone(self, batch: Batch, sides: Sides) -> Outcome:
        if batch in self._early:
            # Without that evidence the failure stands, or a crash that is rare would pass.
            if not all(self._clashes.came_too_soon(*e, sides) for e in self._failed_early(batch)):
                return Outcome.FAILED
            self._progress.say(f"{batch.title}: lacked an earlier benchmark's file; trying again")
            self._batches.reset(batch, self._sides)
        self._batches.measure(batch, sides if batch.launches else self._sides)
        return Outcome.WORKED

    def _undisturbed(
        self, batch: Batch, sides: Sides, seen: Watch | None, ports: Ports | None
    ) -> bool:
        """Measure the batch. Returns False as soon as it seems to share a file or a port."""

        def check() -> None:
            if _is_mixed_up(seen, ports):
                raise _MixUpError

        def launching(_: Sequence[Target], name: SideName) -> AbstractContextManager[None]:
            check()
            if not any(each.failed_on(name) for each in batch.variants):
                self._began.setdefault(batch, {})[name] = time.time()
            return nullcontext()

        with suppress(_MixUpError):
            self._batches.measure(batch, sides, launching)
            check()
            return not self._clashes.learn_port(batch)
        return False

    def _outcome(self, batch: Batch, sides: Sides) -> Outcome:
        """After a failure, run a control launch that should work: base's, or else head's again.

        A faulty card fails fast, so it would otherwise take and fail most of the benchmarks.
        """
        self._unexplained.discard(batch)
        failed = next((each for each in batch.variants if each.failed_on("head")), None)
        if not failed:
            return Outcome.WORKED
        has_base = "base" in failed.sides and not failed.failed_on("base")
        if self._batches.works(failed, sides["base" if has_base else "head"]):
            if failed.failed_on("base"):  # both sides failed, and the cause has passed
                self._unexplained.add(batch)
            return Outcome.FAILED
        self._unexplained.add(batch)
        return failure_on(sides)

    def _control(self, batch: Batch) -> Callable[[Sides], Outcome]:
        """Launches each variant once more, after the batch has worked on another card."""

        def works(variant: VariantRounds, sides: Sides) -> bool:
            seconds = variant.sides["head"].samples.run.seconds + _CONTROL_SECONDS
            return self._batches.works(variant, sides["head"], seconds)

        def control(sides: Sides) -> Outcome:
            worked = all(works(each, sides) for each in batch.variants if "head" in each.sides)
            return Outcome.WORKED if worked else Outcome.FAILED

        return control

    def _looks(self, batches: Sequence[Batch]) -> Iterator[Task]:
        """Extra launches that check which files base opens. Each needs the folders to itself."""

        def look(variant: VariantRounds, sides: Sides) -> Outcome:
            with self._watches.watch(alike[variant.spec.target], "base"):
                self._batches.works(variant, sides["base"])
            return Outcome.WORKED

        variants = {each.spec.target: each for batch in batches for each in batch.variants}
        alike = {group[0]: group for group in self._watches.to_watch(variants)}
        for target in alike:
            own = replace(self._claims_of(variants[target]), shared=())
            own = replace(own, own=own.own + self._folders(target))
            yield Task(target.title, own, partial(look, variants[target]))

    def _claims(self, batch: Batch) -> Claims:
        each = [self._claims_of(variant) for variant in batch.variants]
        own = *(name for one in each for name in one.own), *self._clashes.own[batch]
        return Claims(tuple(dict.fromkeys(own)), each[0].shared)

    def _claims_of(self, variant: VariantRounds) -> Claims:
        target, benchmark = variant.spec.target, variant.spec.benchmark
        own: list[str] = []
        for name, launched in variant.sides.items():
            checkout = self._sides[name].folders(target.suite).checkout
            own += claims.of_files(checkout, launched.launcher.files)
            if launched.samples.run.chooses_gpu:
                own.append(claims.EVERYTHING)
        if benchmark.server and benchmark.server.ready:
            written = {
                k: v for side in variant.sides.values() for k, v in side.samples.run.env.items()
            }
            if "BENCHBOT_PORT" not in variables_behind(benchmark.server.ready, written):
                own.append(claims.FIXED_PORT)
        return Claims(tuple(own), self._folders(target))

    def _folders(self, target: Target) -> tuple[str, ...]:
        return tuple(claims.of_build(s.folders(target.suite).root) for s in self._sides.values())

    def _tell_turns(self, tasks: Sequence[Task]) -> None:
        """Log the first pair of tasks that cannot run at once, and how to fix that."""
        claiming = list({task.claims: task for task in tasks}.values())
        pairs = ((a, b) for a in tasks if a.claims.own for b in claiming if a is not b)
        for one, other in pairs:
            if (name := one.claims.clash(other.claims)) is None:
                continue
            if claims.EVERYTHING in one.claims.own + other.claims.own:
                why = f"the config or a script sets {self._pool.selector}; leave that to `gpus`"
            elif name == claims.FIXED_PORT:
                why = "they may use one port; let each pick a free one, or a server $BENCHBOT_PORT"
            else:
                file = PurePath(name).name
                why = f"they use the same files, such as {file!r}; put those under $BENCHBOT_OUTPUT"
            self._progress.say(f"{one.title} and {other.title} take turns, since {why}")
            return


def _is_mixed_up(seen: Watch | None, ports: Ports | None) -> bool:
    return bool((seen and seen.is_reused) or (ports and ports.fixed))


def _timed_out(batch: Batch) -> bool:
    """Another try could cost hours."""
    runs = (side.samples.run for each in batch.variants for side in each.sides.values())
    return any(run.fault and TIMED_OUT in run.fault.reason for run in runs)
