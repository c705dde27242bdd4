"""Which rows the next round launches, or why there is no next round.

Real rounds and rehearsed ones both ask here, so the published error rates are those of this code.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from bot.config import Rounds
from bot.results import Stop
from bot.stats.interleaved import decide_pairs
from bot.stats.judgement import Paired
from bot.stats.whole_suite import wants_unfiltered_round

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


class Schedule:
    """The rounds of one benchmark that is measured on both sides."""

    def __init__(self, limits: Rounds, share: float) -> None:
        self._limits = limits
        self._share = share
        self._first_look = limits.min if "min" in limits.model_fields_set else FIRST_LOOK
        #: Overtime starts when `time` is spent, or after the rounds that are always run.
        self._overtime_from = limits.time

    def after(
        self, rows: Sequence[Paired], done: int, unfiltered: int, timing: Timing
    ) -> NextRound:
        """`done` rounds have run, and the first `unfiltered` of them launched every row."""
        limits, every_row = self._limits, NextRound(range(len(rows)), whole=True)
        if done >= limits.max:
            return NextRound(stop="rounds")
        if done < self._first_look:
            return every_row
        if done <= limits.min:
            self._overtime_from = max(limits.time, timing.elapsed)
        decisions = decide_pairs(rows, self._share, limits)
        wanted = [index for index, each in enumerate(decisions) if each.wants_more]
        # The deadline fails a run that it cuts short, so only a round that is owed may run into it.
        end, fits = timing.elapsed + timing.last_round, timing.last_round <= timing.until_deadline
        changed = any(each.verdict in ("regressed", "improved") for each in decisions)
        suite_is_open = (
            fits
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
