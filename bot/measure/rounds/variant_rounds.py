"""One variant's rounds: records each round's results, and decides whether to go on."""

from collections.abc import Container, Mapping
from dataclasses import dataclass

from bot.config.fields import Rounds
from bot.measure.progress import Progress
from bot.measure.rounds.case_filters import CaseFilters
from bot.measure.rounds.forecast import forecast_cost, forecast_reach
from bot.measure.rounds.launch import Launch, Launcher, LaunchSpec
from bot.measure.rounds.samples import SampleLog
from bot.results import SideName, Stop
from bot.row_names import row_successors
from bot.stats.exact import past_threshold
from bot.stats.narrowing import Doubt
from bot.stats.pairing import is_exact, pair_up
from bot.stats.schedule import Schedule, Timing


@dataclass(frozen=True)
class LaunchedSide:
    launcher: Launcher
    samples: SampleLog


class VariantRounds:
    """The sample logs are consistent after every round, so an interrupt loses at most one."""

    def __init__(
        self,
        spec: LaunchSpec,
        sides: Mapping[SideName, LaunchedSide],
        limits: Rounds,
        share: float,
        progress: Progress,
    ) -> None:
        self.spec, self.sides = spec, sides
        self.filters = CaseFilters(spec)
        #: Why it has no more rounds. None while it is open.
        self.stopped: Stop | None = None
        self.warmups_left = limits.warmup if spec.benchmark.run and "head" in sides else 0
        #: What is happening now, for the progress line.
        self.doing = "warming up" if self.warmups_left else "round 1"
        self._limits, self.share, self._progress = limits, share, progress
        self._schedule = Schedule(limits, share, speaks_for_suite=not spec.wanted)
        self._rounds = 0
        #: Narrowed launches gave other results than whole ones, and were thrown away.
        self.needs_whole_launches = False
        #: Rows that narrowing may have distorted. Whole launches check these, and add no samples.
        self._doubts: dict[tuple[str, str], Doubt] = {}
        self._elapsed = self._round_seconds = 0.0
        if not any(map(self.works_on, sides)):
            self.stop("failure")

    def works_on(self, name: SideName) -> bool:
        return not self.stopped and name in self.sides and not self.sides[name].samples.broken

    def failed_on(self, name: SideName) -> bool:
        return name in self.sides and self.sides[name].samples.failed

    def spend(self, seconds: float) -> None:
        for side in self.sides.values():
            side.samples.run.seconds += seconds

    def stop(self, why: Stop) -> None:
        self.stopped = self.stopped or why
        for side in self.sides.values():
            if not side.samples.broken:
                side.samples.run.stopped = self.stopped

    def add_round(
        self, launches: Mapping[SideName, Launch], seconds: float, until_deadline: float
    ) -> None:
        """Take in one launch of each side that works, which together took `seconds`."""
        first, self._round_seconds = not self._round_seconds, seconds
        self.filters.learn(list(launches.values()))
        unwanted = self.spec.wanted and not any(
            each.rows or each.failures or each.fault for each in launches.values()
        )
        if first and not unwanted:
            self._say(forecast_cost(self._limits, seconds, has_base=len(self.sides) > 1))
        worked = self._sort_out(launches)
        if self.warmups_left and not unwanted:
            self._add_warmup(worked)
            return
        self._elapsed += seconds
        if self._doubts:
            self._check_doubts(worked)
        else:
            self._add_samples(worked)
        self.doing = f"round {self._rounds + 1}"
        if why := self._reason_to_stop(Timing(self._elapsed, seconds, until_deadline)):
            self.stop(why)

    def _add_samples(self, worked: list[tuple[SampleLog, Launch]]) -> None:
        narrowed = self.filters.narrowed is not None
        for samples, launch in worked:
            samples.add_round(launch, filtered=narrowed)
        self._rounds += 1
        if narrowed and len(worked) > 1 and _printed_otherwise(*worked):
            self._go_back_to_whole_launches()

    def _check_doubts(self, worked: list[tuple[SampleLog, Launch]]) -> None:
        """A row that a side did not print confirms its doubt."""
        values = {}
        for samples, launch in worked:
            samples.add_failures(launch.failures)
            values[samples] = {(row.name, row.metric): row.value for row in launch.rows}
        base, head = (self.sides[name].samples for name in ("base", "head"))
        on_base, old, new = _on_base(base, head), values.get(base, {}), values.get(head, {})
        answers = {
            key: doubt.check(old.get(on_base.get(key, key), 0), new.get(key, 0))
            for key, doubt in self._doubts.items()
        }
        self._doubts = {key: doubt for key, doubt in self._doubts.items() if answers[key] is None}
        if any(answers.values()):
            self._go_back_to_whole_launches()

    def _sort_out(self, launches: Mapping[SideName, Launch]) -> list[tuple[SampleLog, Launch]]:
        """Give up on the sides whose launches failed, and return the others."""
        logged = [(self.sides[name].samples, launch) for name, launch in launches.items()]
        for samples, launch in logged:
            samples.run.retries += launch.retries
            if launch.fault:
                samples.give_up(launch.fault, launch.failures)
        return [(samples, launch) for samples, launch in logged if not launch.fault]

    def _add_warmup(self, worked: list[tuple[SampleLog, Launch]]) -> None:
        for samples, launch in worked:
            samples.add_failures(launch.failures)
            if self._limits.warmup_may_count:
                samples.note_warmup(launch)
        self.warmups_left = self.warmups_left - 1 if any(each.rows for _, each in worked) else 0
        if not worked:
            self.stop("failure")
        elif not self.warmups_left:
            self.doing = "round 1"

    def _go_back_to_whole_launches(self) -> None:
        logs = [side.samples for side in self.sides.values()]
        self._rounds = min(each.run.unfiltered_rounds for each in logs)
        for samples in logs:
            samples.keep_first(self._rounds)
        self.filters.give_up()
        self._doubts = {}
        self.needs_whole_launches, self.doing = True, f"round {self._rounds + 1}"
        self._say("narrowed launches disagree with whole ones, so only whole ones count")

    def _say(self, news: str | None) -> None:
        if news:
            self._progress.say(f"{self.spec.target.title}: {news}")

    def _reason_to_stop(self, timing: Timing) -> Stop | None:
        if "head" not in self.sides:
            return "decided"  # one launch tells which rows are missing
        head, base = self.sides["head"].samples, self.sides.get("base")
        if head.broken:
            return "failure"
        if not self.spec.benchmark.run or all(map(is_exact, head.run.rows)):
            return "decided"
        if base and not base.samples.broken:
            return self._plan_next_round(base.samples, head, timing)
        if self._rounds >= self._limits.min:
            return "failure" if base else "decided"
        self.filters.narrowed = None
        return None

    def _plan_next_round(self, base: SampleLog, head: SampleLog, timing: Timing) -> Stop | None:
        if self._doubts:
            return None
        pairs = pair_up(base.run, head.run, self.spec.settings)
        keys, rows = list(pairs), list(pairs.values())
        if self._rounds == 1:
            self._say(forecast_reach(rows, self.share, self._limits, timing.last_round))
        if self._rounds < self._limits.min and not _may_stop_early(head, pairs):
            return None
        if self._rounds == 1 < self._limits.max and self._an_undirected_row_differs(base, head):
            return None
        step = self._schedule.after(rows, self._rounds, head.run.unfiltered_rounds, timing)
        if step.doubts and step.stop in ("time", "deadline"):  # no time is left to settle them
            self._go_back_to_whole_launches()
            return self._plan_next_round(base, head, timing)
        if step.doubts:
            self._doubts = {keys[index]: doubt for index, doubt in step.doubts.items()}
            self.filters.narrowed, self.doing = None, "checking narrowed launches with a whole one"
            return None
        if step.stop:
            return step.stop
        if step.whole:
            self.filters.narrowed = None
        else:
            open_cases = cases_behind([keys[i] for i in step.rows], base, head)
            self.filters.narrow(open_cases, head.cases.values())
            self.doing += f", {len(step.rows)} of {len(head.rows)} rows open"
        if step.overtime:
            self.doing += ", in overtime"
        return None

    def _an_undirected_row_differs(self, base: SampleLog, head: SampleLog) -> bool:
        """A row with no direction has moved. One round cannot tell that from noise."""
        for key, new in head.rows.items():
            if new.better is None and (old := base.rows.get(key)):
                before, after = old.samples[0] or 0, new.samples[0] or 0
                if past_threshold(before, after, self.spec.settings(*key).threshold):
                    return True
        return False


def _printed_otherwise(*sides: tuple[SampleLog, Launch]) -> bool:
    """Whether the sides printed different rows, as when only one obeys the filter."""
    (one, ours), (other, theirs) = sides
    printed = [{(row.name, row.metric) for row in launch.rows} for launch in (ours, theirs)]
    return any(key in one.rows and key in other.rows for key in printed[0] ^ printed[1])


def cases_behind(keys: list[tuple[str, str]], base: SampleLog, head: SampleLog) -> set[str]:
    """The cases of head's rows, on both sides: a renamed row is another case on each."""
    on_base = _on_base(base, head)
    return {head.cases[key] for key in keys} | {base.cases[on_base.get(key, key)] for key in keys}


def _on_base(base: SampleLog, head: SampleLog) -> dict[tuple[str, str], tuple[str, str]]:
    """Base's names for the rows that head has renamed."""
    return {new: old for old, new in row_successors(base.run, head.run).items()}


def _may_stop_early(head: SampleLog, pairs: Container[tuple[str, str]]) -> bool:
    """A new noisy row gets no verdict that could end it early, so it needs `rounds.min`."""
    return all(key in pairs or not row.better or is_exact(row) for key, row in head.rows.items())
