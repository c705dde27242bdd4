"""Which rows the next round launches, or why there is no next round.

Real rounds and rehearsed ones both ask here, so the published error rates are those of this code.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import NamedTuple

from bot.config import Rounds
from bot.results import Stop
from bot.stats.interleaved import RowState, decide_pairs
from bot.stats.judgement import Paired
from bot.stats.narrowing import Doubt, doubt_of, lacks_whole_rounds
from bot.stats.warmup import launch_agrees
from bot.stats.whole_suite import lone_case_may_be_worse, wants_unfiltered_round

#: Unless `rounds.min` is set, a row that is plainly unchanged stops after this many rounds.
FIRST_LOOK = 2


class Timing(NamedTuple):
    """In seconds."""

    elapsed: float
    last_round: float
    until_deadline: float = math.inf


class NextRound(NamedTuple):
    #: The places of the rows to launch.
    rows: Sequence[int] = ()
    stop: Stop | None = None
    #: No filter is to be sent, so that the launch counts for the suite as a whole.
    whole: bool = False
    overtime: bool = False
    #: By the row's place. They are to be settled first, and the schedule then asked again.
    doubts: Mapping[int, Doubt] = MappingProxyType({})


class Schedule:
    """The rounds of one benchmark that is measured on both sides."""

    def __init__(self, limits: Rounds, share: float, *, speaks_for_suite: bool = True) -> None:
        self._speaks_for_suite = speaks_for_suite
        self._limits = limits
        self._share = share
        self._first_look = limits.min if "min" in limits.model_fields_set else FIRST_LOOK
        #: Overtime starts when `time` is spent, or after the rounds that are always run.
        self._overtime_from = limits.time
        #: The rows whose narrowed launches have been held against their whole ones, with how many.
        self._examined: dict[int, float] = {}

    def after(
        self, rows: Sequence[Paired], done: int, unfiltered: int, timing: Timing
    ) -> NextRound:
        """`done` rounds have run, and the first `unfiltered` of them launched every row."""
        if done < min(self._first_look, self._limits.max) and not self._warmup_will_do(rows):
            return NextRound(range(len(rows)), whole=True)
        counted = rows
        if self._speaks_for_suite and lone_case_may_be_worse(rows, unfiltered, self._share):
            counted = [replace(row, warmup=None) for row in rows]
        decisions = decide_pairs(counted, self._share, self._limits)
        step = self._next(rows, decisions, done, unfiltered, timing)
        ended = sorted(set(range(len(rows))) - set(step.rows)) if 0 < unfiltered < done else []
        doubts = {}
        for index in ended:
            if self._examined.get(index, unfiltered) < (length := len(rows[index].head)):
                if doubt := doubt_of(rows[index], unfiltered, decisions[index].verdict):
                    doubts[index] = doubt
                self._examined[index] = math.inf if doubt else length
        return step._replace(doubts=doubts)

    def _warmup_will_do(self, rows: Sequence[Paired]) -> bool:
        """In place of a second whole round."""
        if "min" in self._limits.model_fields_set or not launch_agrees(rows):
            return False
        return not any(map(lacks_whole_rounds, rows))

    def _next(
        self,
        rows: Sequence[Paired],
        decisions: Sequence[RowState],
        done: int,
        unfiltered: int,
        timing: Timing,
    ) -> NextRound:
        limits, every_row = self._limits, NextRound(range(len(rows)), whole=True)
        if done >= limits.max:
            return NextRound(stop="rounds")
        if done <= limits.min:
            self._overtime_from = max(limits.time, timing.elapsed)
        wanted = [index for index, each in enumerate(decisions) if each.wants_more]
        # The deadline fails a run that it cuts short, so only a round that is owed may run into it.
        end, fits = timing.elapsed + timing.last_round, timing.last_round <= timing.until_deadline
        changed = any(each.verdict in ("regressed", "improved") for each in decisions)
        suite_is_open = (
            self._speaks_for_suite
            and fits
            and unfiltered == done
            and wants_unfiltered_round(rows, unfiltered, self._share, a_row_changed=changed)
        )
        if not wanted and not suite_is_open:
            return NextRound(stop="decided")
        if done < limits.min or (end <= limits.time and fits):
            return every_row if suite_is_open else NextRound(wanted)
        if end <= limits.time:
            return NextRound(stop="deadline")
        suspects = [index for index in wanted if decisions[index].probably_worse]
        if not suspects or end > self._overtime_from + limits.overtime_seconds:
            return NextRound(stop="time")
        if fits:
            return NextRound(suspects, overtime=True)
        # A row that is already called keeps its verdict, so it is owed no more overtime.
        owed = any(decisions[index].verdict == "inconclusive" for index in suspects)
        return NextRound(stop="deadline" if owed else "time")
