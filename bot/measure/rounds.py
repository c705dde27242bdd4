"""Measuring one benchmark: interleaved rounds, until its rows are decided or a limit is reached."""

import random
import time
from collections.abc import Container
from dataclasses import dataclass
from importlib import import_module

from bot.config import Rounds
from bot.filters import as_posix, case_filter
from bot.measure.forecast import forecast_cost, forecast_reach
from bot.measure.interrupts import DeadlineError
from bot.measure.launch import Launch, Launcher, LaunchSpec
from bot.measure.progress import Progress
from bot.measure.samples import SampleLog
from bot.measure.shell import Shell
from bot.results import Stop
from bot.row_names import names_in, successors
from bot.stats.order import head_goes_first
from bot.stats.pairing import is_exact, pair_up
from bot.stats.schedule import Schedule, Timing


@dataclass(frozen=True)
class Side:
    launcher: Launcher
    samples: SampleLog


class RoundLoop:
    """The rounds of one benchmark on head and, where there is one, base."""

    def __init__(
        self,
        spec: LaunchSpec,
        sides: list[Side],
        limits: Rounds,
        share: float,
        shell: Shell,
        progress: Progress,
    ) -> None:
        self._spec = spec
        self._sides = sides
        self._limits = limits
        self._share = share
        self._schedule = Schedule(limits, share)
        self._shell = shell
        self._progress = progress
        self._rounds = 0
        self._round_seconds = 0.0
        self._may_filter = spec.benchmark.narrow
        self._asked = as_posix(spec.wanted.pattern) if spec.wanted else None
        self._narrowed: str | None = None

    def measure(self) -> None:
        """Fill the sample logs. They are whole after any round, so an interrupt loses only one."""
        started = time.monotonic()
        stop: Stop = "interrupt"
        try:
            stop = self._run_rounds()
        except DeadlineError:
            stop = "deadline"
            raise
        finally:
            for side in self._sides:
                side.samples.run.seconds = time.monotonic() - started
                if not side.samples.broken:
                    side.samples.run.stopped = stop

    def _run_rounds(self) -> Stop:
        if self._sides[1:] and self._spec.benchmark.run:
            # The rule would load this between two rounds, while the GPU idles and clocks down.
            import_module("scipy.special")
        for _ in range(self._limits.warmup if self._spec.benchmark.run else 0):
            self._progress.status(f"{self._spec.label}: warming up")
            launches = self._launch_round(random.random() < 0.5)
            for side, launch in launches:
                side.samples.add_failures(launch.failures)  # only its values are thrown away
            if not any(launch.rows for _, launch in launches):
                break
        self._progress.status(f"{self._spec.label}: round 1")
        started, order = time.monotonic(), head_goes_first(random.Random())
        while self._working():
            for side, launch in self._launch_round(next(order)):
                side.samples.add_round(launch, filtered=self._narrowed is not None)
            self._rounds += 1
            self._shell.device.after_round()
            if stop := self._reason_to_stop(time.monotonic() - started):
                return stop
        return "failure"

    def _working(self) -> list[Side]:
        return [side for side in self._sides if not side.samples.broken]

    def _launch_round(self, head_first: bool) -> list[tuple[Side, Launch]]:
        """One launch of each side, with the same filter; those that worked."""
        sides = self._working()[:: 1 if head_first else -1]
        wanted = (self._narrowed or self._asked) if self._may_filter else None
        started = time.monotonic()
        launches = [(side, side.launcher.launch(wanted)) for side in sides]
        if wanted and not any(launch.printed for _, launch in launches):
            # Nothing on either side: the command does not read the filter as it was meant.
            if self._narrowed:
                self._may_filter = False
            self._narrowed = self._asked = None
            return self._launch_round(head_first)
        self._announce_cost(time.monotonic() - started)
        for side, launch in launches:
            side.samples.run.retries += launch.retries
            if launch.fault:
                side.samples.give_up(launch.fault, launch.failures)
        return [(side, launch) for side, launch in launches if not launch.fault]

    def _announce_cost(self, seconds: float) -> None:
        first, self._round_seconds = not self._round_seconds, seconds
        if first:
            self._say(forecast_cost(self._limits, seconds, has_base=len(self._sides) > 1))

    def _say(self, news: str | None) -> None:
        if news:
            self._progress.say(f"{self._spec.label}: {news}")

    def _reason_to_stop(self, elapsed: float) -> Stop | None:
        head, *others = (side.samples for side in self._sides)
        if head.broken:
            return "failure"
        if not self._spec.benchmark.run or all(map(is_exact, head.run.rows)):
            return "decided"
        if others and not others[0].broken:
            return self._plan_next_round(others[0], head, elapsed)
        if self._rounds >= self._limits.min:
            return "failure" if others else "decided"
        self._narrowed = None
        self._progress.status(f"{self._spec.label}: round {self._rounds + 1}")
        return None

    def _plan_next_round(self, base: SampleLog, head: SampleLog, elapsed: float) -> Stop | None:
        pairs = pair_up(base.run, head.run, self._spec.settings)
        rows, seconds = list(pairs.values()), self._round_seconds
        if self._rounds == 1:
            self._say(forecast_reach(rows, self._share, self._limits, seconds))
        status = f"{self._spec.label}: round {self._rounds + 1}"
        if self._rounds < self._limits.min and not _may_stop_early(head, pairs):
            self._progress.status(status)
            return None
        unfiltered = 0 if self._spec.wanted else head.run.unfiltered_rounds
        timing = Timing(elapsed, seconds, self._shell.seconds_left)
        step = self._schedule.after(rows, self._rounds, unfiltered, timing)
        if step.stop:
            return step.stop
        if step.whole:
            self._narrowed = None
        else:
            keys = list(pairs)
            self._narrow(_cases([keys[i] for i in step.rows], base, head), head)
            status += f", {len(step.rows)} of {len(head.rows)} rows open"
        self._progress.status(f"{status}, in overtime" if step.overtime else status)
        return None

    def _narrow(self, cases: set[str], head: SampleLog) -> None:
        some_decided = self._spec.wanted or not cases >= set(head.cases.values())
        self._narrowed = case_filter(cases) if some_decided and self._may_filter else None


def _cases(keys: list[tuple[str, str]], base: SampleLog, head: SampleLog) -> set[str]:
    """The cases of head's rows, on both sides: a renamed row is another case on each."""
    on_base = successors(names_in(head.run), names_in(base.run))
    return {head.cases[key] for key in keys} | {
        base.cases[on_base.get(name, name), metric] for name, metric in keys
    }


def _may_stop_early(head: SampleLog, pairs: Container[tuple[str, str]]) -> bool:
    """A noisy row that base lacks has no verdict to say that fewer than `rounds.min` will do."""
    return all(key in pairs or not row.better or is_exact(row) for key, row in head.rows.items())
