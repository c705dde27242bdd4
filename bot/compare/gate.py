"""The gate: whether every required suite ran and passed.

`Comparison.gates` names the required suites. Any that gave no results is already recorded as a
failure, so the gate is a pure function of the comparison and the config's `fail-on`.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bot.compare.obstacles import unjudged_moves
from bot.compare.result import ComparedRow, ComparedSuite, Comparison
from bot.config import FailOn
from bot.stats.exact import past_threshold

#: What `/benchmark accept` never covers.
UNACCEPTABLE: frozenset[FailOn] = frozenset({"failure", "budget"})
#: What makes a headline yellow, and so cannot explain a red one.
_DOUBTS: frozenset[FailOn] = frozenset({"suspect", "missing", "incomparable"})


class Objection(NamedTuple):
    """Something that fails the gate, if `fail-on` lists its kind."""

    kind: FailOn
    suite: str
    #: Its row's own `fail-on`, which overrides the suite's.
    fail_on: Sequence[FailOn] | None = None


def passes(comparison: Comparison) -> bool:
    return not all_blockers(comparison)


def all_blockers(comparison: Comparison) -> set[FailOn]:
    return set[FailOn]().union(*blockers(comparison).values())


def blockers(comparison: Comparison) -> dict[str, set[FailOn]]:
    """For each required suite, the kinds of thing that fail its gate."""
    found: dict[str, set[FailOn]] = {suite: set() for suite in comparison.gates}
    for kind, suite, own in _objections(comparison):
        accepted = suite in comparison.accepted and kind not in UNACCEPTABLE
        if (
            suite in found
            and kind in (comparison.gates[suite] if own is None else own)
            and not accepted
        ):
            found[suite].add(kind)
    return found


def why_it_passes(comparison: Comparison) -> str | None:
    """For a gate that passes beside a red headline: the reason, unless that is `fail-on` itself."""
    if comparison.accepted:
        return "the regressions were accepted"
    regressed = [row for row in comparison.rows if row.verdict == "regressed" and not row.budgeted]
    suites = (each for each in comparison.suites if each.verdict == "regressed")
    past = [_past_fail_threshold(row, comparison.candidate) for row in regressed]
    if not all(past + [_suite_past_fail_threshold(each, comparison) for each in suites]):
        return "a regression below `fail-threshold` does not fail it"
    red = (each for each in _objections(comparison) if each.kind not in _DOUBTS)
    if any(each.fail_on is not None for each in red):
        return "`rows` gives these a `fail-on` of their own"
    return None


def _objections(comparison: Comparison) -> Iterator[Objection]:
    candidate, own = comparison.candidate, {}
    for row in comparison.rows:
        if row.fail_on is not None:
            own[row.key] = row.fail_on
        if row.verdict != "unchanged" and (kind := _objection_to(row, candidate)):
            yield Objection(kind, row.key.suite, row.fail_on)
    moved = unjudged_moves(comparison.rows)
    yield from (Objection("incomparable", row.key.suite, row.fail_on) for row in moved)
    yield from (Objection("incomparable", suite) for suite in comparison.unapplied)
    for whole in comparison.suites:
        if whole.verdict == "regressed" and _suite_past_fail_threshold(whole, comparison):
            yield Objection("geomean", whole.suite)
    yield from _objections_to_kernels(comparison)
    for check in comparison.budgets:
        if not check.passed:
            yield Objection("budget", check.key.suite, own.get(check.key))
    for each in comparison.failures:
        # A failure on base alone is not head's fault. It leaves head's rows incomparable.
        if each.column.role == "candidate":
            yield Objection("failure", each.suite, each.fail_on)


def _objections_to_kernels(comparison: Comparison) -> Iterator[Objection]:
    for found in comparison.kernels:
        if found.partial or found.diff.counts["worse"]:
            yield Objection("kernel", found.suite)
    # A kernel-only suite has no rows to mark incomparable when base fails to build.
    for each in comparison.failures:
        if each.suite in comparison.kernel_checks and each.column.role == "reference":
            yield Objection("incomparable", each.suite)


def _objection_to(row: ComparedRow, candidate: int) -> FailOn | None:
    match row.verdict:
        case "regressed" if not row.budgeted and _past_fail_threshold(row, candidate):
            return "regression" if row.confirmed else "unconfirmed"
        case "inconclusive" if row.suspect and _past_fail_threshold(row, candidate):
            return "suspect"
        case "missing":
            return "missing"
        case "incomparable" if row.needs_comparing:
            return "incomparable"
    return None


def _past_fail_threshold(row: ComparedRow, candidate: int) -> bool:
    reference, value = row.values[0], row.values[candidate]
    return (
        reference is None or value is None or past_threshold(reference, value, row.fail_threshold)
    )


def _suite_past_fail_threshold(whole: ComparedSuite, comparison: Comparison) -> bool:
    """A suite uses the lowest `fail-threshold` among its rows."""
    own = (r for r in comparison.rows if (r.key.runner, r.key.suite) == (whole.runner, whole.suite))
    return (whole.change or 0) > min((row.fail_threshold for row in own), default=0)
