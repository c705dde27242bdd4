"""Gives each matched row a verdict, by the rule for how it was measured."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from bot.compare.judge_suites import SuiteKey, judge_suites
from bot.compare.match_rows import MEND_BASE, Lineup, match_rows
from bot.compare.result import ComparedRow, ComparedSuite, Method
from bot.config import Rounds
from bot.results import BenchmarkRun, RowKey, Run, Stop
from bot.row_names import named_like_the_last
from bot.stats.exact import judge_exact
from bot.stats.judgement import Judgement, Observed
from bot.stats.pairing import pair_up
from bot.stats.stored import judge_observed

if TYPE_CHECKING:
    from bot.stats.whole_suite import SuitePart

#: Earlier values, oldest first, by row (on any runner) and unit.
Past = Mapping[tuple[RowKey, str], Sequence[float]]

_STOPS: dict[Stop, str] = {
    "decided": "more rounds were unlikely to settle it",
    "rounds": "stopped at the round limit",
    "time": "stopped at the time limit",
    "deadline": "stopped at the deadline",
    "interrupt": "the run was interrupted",
    "failure": "stopped by a failed launch",
}


def past_values(runs: Sequence[Run]) -> Past:
    past: dict[tuple[RowKey, str], list[float]] = {}
    for run in named_like_the_last(runs):
        for key, (row, value) in run.values().items():
            past.setdefault((key.on_any_runner, row.unit), []).append(value)
    return past


class Judge:
    """Collects a report's rows. Those without interleaving are judged together, at the end."""

    def __init__(self, candidate: int) -> None:
        self._candidate = candidate
        self._rows: list[ComparedRow] = []
        self._observed: list[tuple[ComparedRow, Observed]] = []
        self._parts: dict[SuiteKey, list[SuitePart]] = {}

    def add_interleaved(self, lineup: Lineup, share: float, limits: Rounds, *, whole: bool) -> None:
        """`whole` is false under a user's filter; the suite then gets no verdict from these."""
        # These load NumPy, which `compare` can do without.
        from bot.stats.interleaved import judge_pairs
        from bot.stats.whole_suite import estimate_part

        base, head = lineup.runs[0], lineup.runs[self._candidate]
        assert base
        assert head
        pairs = pair_up(base, head, lineup.lookup)
        judged = dict(zip(pairs, judge_pairs(list(pairs.values()), share, limits), strict=True))
        rows = self._open_rows(lineup)
        # Leave advisory rows out of the suite's verdict, or they could fail the gate through it.
        advisory = {
            (row.key.name, row.key.metric)
            for row in rows
            if row.fail_on == [] or row.is_small or row.quality
        }
        counted = [pair for name, pair in pairs.items() if name not in advisory]
        if whole and (part := estimate_part(counted, head.unfiltered_rounds, share)):
            self._parts.setdefault((lineup.runner, head.suite), []).append(part)
        gaps = _gaps(base, head)
        for row in rows:
            name = row.key.name, row.key.metric
            if name not in judged:
                row.reason = "no round measured it on both sides"
                continue
            self._settle(row, judged[name], "interleaved")
            row.rounds = len(pairs[name].base)
            if name in gaps and row.verdict != "regressed":
                row.verdict, row.suspect = "missing", False
                row.reason = f"it vanished from {gaps[name]} of head's {head.rounds} launches"
            elif row.verdict == "inconclusive" and base.fault and not head.fault:
                row.verdict, row.reason = (
                    "incomparable",
                    f"base failed before it was decided; {MEND_BASE}",
                )
                row.suspect = False
            elif row.verdict == "inconclusive":
                given_up = row.rounds < head.rounds and not judged[name].wants_more
                row.reason = f"{row.reason}; {_STOPS['decided' if given_up else head.stopped]}"

    def add_observed(self, lineup: Lineup, past: Past) -> None:
        reference_rows = lineup.runs[0].rows if past and lineup.runs[0] else ()
        former = {row.name: row.aliases[-1] for row in reference_rows if row.aliases}
        for row in self._open_rows(lineup):
            reference, value = row.values[0], row.values[self._candidate]
            assert reference is not None
            assert value is not None
            assert row.better
            earlier = _earlier(row, former, past) if past else ()
            observed = Observed(reference, value, earlier, row.better, row.threshold)
            self._observed.append((row, observed))

    def rows(self) -> list[ComparedRow]:
        judgements = judge_observed([observed for _, observed in self._observed])
        for (row, observed), judgement in zip(self._observed, judgements, strict=True):
            self._settle(row, judgement, "history" if observed.past else "single")
        for row in self._rows:
            reference = row.values[0]
            row.changes = [None, *[_change(reference, value) for value in row.values[1:]]]
            row.change = row.changes[self._candidate]
        return self._rows

    def suites(self) -> list[ComparedSuite]:
        """Call this after `rows`."""
        return judge_suites(self._rows, self._parts)

    def _open_rows(self, lineup: Lineup) -> list[ComparedRow]:
        """Take in a benchmark's rows, and return those that need a statistical rule."""
        still_open = []
        for row, comparable in match_rows(lineup):
            self._rows.append(row)
            reference, value = row.values[0], row.values[self._candidate]
            if reference is None or value is None or row.better is None or not comparable:
                row.reason = row.reason or "it has no value"
            elif row.exact:
                self._settle(row, judge_exact(reference, value, row.better, row.threshold), "exact")
            else:
                still_open.append(row)
        return still_open

    def _settle(self, row: ComparedRow, judgement: Judgement, method: Method) -> None:
        row.values[0], row.values[self._candidate] = judgement.reference, judgement.value
        row.verdict, row.reason = judgement.verdict, judgement.reason
        row.interval, row.method = judgement.interval, method
        large_enough = abs(judgement.value - judgement.reference) >= row.least_change
        row.suspect = judgement.suspect and large_enough
        if row.verdict in ("regressed", "improved") and not large_enough:
            row.verdict = "unchanged"


def _earlier(row: ComparedRow, former: Mapping[str, str], past: Past) -> Sequence[float]:
    key = row.key.on_any_runner
    if (key, row.unit) not in past and key.name in former:
        key = key._replace(name=former[key.name])
    return past.get((key, row.unit), ())


def _gaps(base: BenchmarkRun, head: BenchmarkRun) -> dict[tuple[str, str], int]:
    """For each row, the number of rounds in which base printed it and head did not."""
    before = {(row.name, row.metric): row.samples for row in base.rows}
    gaps = {}
    for row in head.rows:
        rounds = zip(before.get((row.name, row.metric), ()), row.samples, strict=False)
        if count := sum(old is not None and new is None for old, new in rounds):
            gaps[row.name, row.metric] = count
    return gaps


def _change(reference: float | None, value: float | None) -> float | None:
    if reference is None or value is None:
        return None
    if reference == 0:
        return 0.0 if value == 0 else None
    change = value / reference - 1
    return change if math.isfinite(change) else None
