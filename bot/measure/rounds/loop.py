"""Interleaved rounds, until every row is decided or a limit is reached.

Variants that share a server go through their rounds together. Any other variant goes alone.
"""

import random
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

from bot.measure.interrupts import Deadline, DeadlineError
from bot.measure.places.server import ServerError, Serving
from bot.measure.progress import Progress
from bot.measure.rounds.launch import Launch
from bot.measure.rounds.variant_rounds import VariantRounds
from bot.results import Failure, SideName, Stop, Target
from bot.stats.order import head_goes_first

Serve = Callable[[SideName], AbstractContextManager[Serving]]
#: Entered around one side's launches of these targets.
Watch = Callable[[Sequence[Target], SideName], AbstractContextManager[None]]
Launches = dict[VariantRounds, dict[SideName, Launch]]


class RoundLoop:
    def __init__(
        self,
        variants: Sequence[VariantRounds],
        serve: Serve | None,
        watch: Watch,
        deadline: Deadline,
        progress: Progress,
    ) -> None:
        self._variants, self._serve, self._watch = variants, serve, watch
        self._deadline, self._progress = deadline, progress
        #: Since the last round ended: when that was, and what each variant's launches have taken.
        self._since = time.monotonic()
        self._launching: dict[VariantRounds, float] = defaultdict(float)

    def measure(self) -> None:
        self._since, order = time.monotonic(), head_goes_first(random.Random())
        why: Stop = "interrupt"
        try:
            while still_open := self._open():
                if warming := [each for each in still_open if each.warmups_left]:
                    self._run_round(warming, head_first=random.random() < 0.5)
                else:
                    self._run_round(still_open, head_first=next(order))
        except DeadlineError:
            why = "deadline"
            raise
        finally:
            for variant in self._charge(self._open()):
                variant.stop(why)

    def _open(self) -> list[VariantRounds]:
        return [each for each in self._variants if not each.stopped]

    def _run_round(self, variants: list[VariantRounds], *, head_first: bool) -> None:
        launches: Launches = {}
        sides: tuple[SideName, ...] = ("head", "base") if head_first else ("base", "head")
        owed = variants
        while owed:
            launches |= {each: {} for each in owed}
            for side in sides:
                self._launch_side(side, [each for each in owed if each.works_on(side)], launches)
            owed = [e for e in owed if e.filters.needs_repeat(launches[e])]
        costs = self._charge(variants)
        whole_round = sum(costs.values())
        for variant, seconds in costs.items():
            if not variant.stopped:
                # Its next round must fit before the deadline together with the others'.
                left = self._deadline.seconds_left - (whole_round - seconds)
                variant.add_round(launches[variant], seconds, left)

    def _launch_side(self, side: SideName, variants: list[VariantRounds], into: Launches) -> None:
        if not variants:
            return
        first = variants[0]
        if self._serve:
            name = first.spec.target.benchmark
            self._progress.status(f"{name}: {first.doing}, starting {side}'s server")
        try:
            with (
                self._watch([each.spec.target for each in variants], side),
                self._serve(side) if self._serve else nullcontext() as server,
            ):
                for variant in variants:
                    into[variant][side] = self._launch(variant, side, server)
        except ServerError as error:
            for variant in (each for each in variants if side not in into[each]):
                fault = Failure(
                    variant.spec.variant.label or None, error.reason, None, error.output
                )
                variant.sides[side].samples.give_up(fault, [])
                if not variant.works_on("head"):  # head failed, so skip base's server
                    variant.stop("failure")

    def _launch(self, variant: VariantRounds, side: SideName, server: Serving | None) -> Launch:
        self._progress.status(f"{variant.spec.target.title}: {variant.doing}")
        started = time.monotonic()
        try:
            launch = variant.sides[side].launcher.launch(variant.filters.next, server)
        finally:
            self._launching[variant] += time.monotonic() - started
        if server:
            server.check(launch_failed=launch.fault is not None)
        return launch

    def _charge(self, variants: list[VariantRounds]) -> dict[VariantRounds, float]:
        """Charge each variant its own launches, plus an equal share of server start-up."""
        own, now = self._launching, time.monotonic()
        shared = now - self._since - sum(own.values())
        self._since, self._launching = now, defaultdict(float)
        costs = {each: own[each] + shared / len(variants) for each in variants}
        for variant, seconds in costs.items():
            variant.spend(seconds)
        return costs
