"""The records that a report adds to its commit."""

from dataclasses import replace

from bot.action.artifacts import Collected
from bot.action.context import ActionContext
from bot.action.plan import Plan
from bot.compare.result import Comparison
from bot.github.records import PART, WHOLE, Record
from bot.report.headline import status_line


def result_record(
    action: ActionContext, comparison: Comparison, suite: str, measured: int, scope: str = WHOLE
) -> Record:
    blockers, text = tuple(sorted(comparison.blockers(suite))), status_line(comparison, suite)
    if suite in comparison.accepted and not blockers:
        text = "Accepted in the pull request"
    elif blockers or scope != WHOLE:
        lead = (", ".join(blockers) or "passed").capitalize()
        text = f"{lead}{'' if scope == WHOLE else ' (narrowed run)'}: {text}"
    return action.record("result", text, suite, scope=scope, measured=measured, blockers=blockers)


def records_of(
    action: ActionContext, plan: Plan, collected: Collected, comparison: Comparison
) -> list[Record]:
    """What a report adds to its commit.

    A suite with a job that did not finish has no result. What its other jobs found still counts.
    """
    records, findings = [], _without_unfinished(comparison, collected)
    for suite in plan.runners_by_suite:
        scope, measured = plan.coverage(suite), collected.measured(suite)
        if scope != PART and suite not in collected.unfinished:
            records.append(result_record(action, comparison, suite, measured, scope))
            continue
        if any(each.suite == suite for each in collected.yielding) and findings.blockers(suite):
            records.append(result_record(action, findings, suite, measured, PART))
        if scope != PART:
            text = f"Failure: {status_line(comparison, suite)}"
            records.append(action.record("no-result", text, suite, scope=scope))
    removed = [
        s for s in comparison.gates if s not in plan.config.suites and comparison.blockers(s)
    ]
    return records + [result_record(action, comparison, s, collected.measured()) for s in removed]


def _without_unfinished(comparison: Comparison, collected: Collected) -> Comparison:
    """Less the failures and the gaps that only a lost job or a cancel made."""
    cut = {
        each.target.on(result.head.runner)
        for result in collected.measurements
        for each in result.head.benchmarks
        if each.stopped == "interrupt"
    }
    return replace(
        comparison,
        rows=[
            row for row in comparison.rows if row.verdict == "regressed" or row.key.place not in cut
        ],
        failures=[
            f
            for f in comparison.failures
            if f.benchmark and (f.runner, f.suite, f.benchmark) not in cut
        ],
    )
