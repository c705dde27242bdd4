"""The records that a report adds to its commit."""

from dataclasses import replace

from bot.action.artifacts import Collected
from bot.action.plan import Plan
from bot.action.report.lost_rows import names_of_lost, names_of_seen
from bot.compare import gate
from bot.compare.result import Comparison
from bot.compare.with_history import UNCOMPARED
from bot.github.records import NOT_MEASURED, Ended, Record, Result, Subject, Work
from bot.github.standing import as_description
from bot.github.workflow import Workflow
from bot.report.headline import status_line

_EXTENTS = {"whole": "", "some": " (the part that was due)", "narrowed": " (narrowed run)"}
_SLOWDOWNS = frozenset({"regression", "geomean", "suspect", "unconfirmed"})


def result_record(
    subject: Subject, run_url: str, comparison: Comparison, work: Work, measured: int
) -> Result:
    blockers = tuple(sorted(gate.blockers(comparison)[work.suite]))
    text, whole = status_line(comparison, work.suite), work.extent == "whole"
    if work.suite in comparison.accepted and not blockers:
        text = "Accepted in the pull request"
    elif blockers or not whole:
        # A regressed row moves the geomean too, so do not name both.
        kinds = [kind for kind in blockers if kind != "geomean" or "regression" not in blockers]
        lead = (", ".join(kinds) or "passed").capitalize()
        text = f"{lead}{_EXTENTS[work.extent]}: {text}"
    lost = names_of_lost(comparison, work.suite) if UNCOMPARED.intersection(blockers) else ()
    seen = (
        names_of_seen(comparison, work.suite)
        if subject.pull and _SLOWDOWNS.intersection(blockers)
        else ()
    )
    text = as_description(text)
    return Result(subject, run_url, work, measured, text, blockers, lost=lost, seen=seen)


def records_of(
    workflow: Workflow, plan: Plan, collected: Collected, comparison: Comparison
) -> list[Record]:
    """A suite with a job that did not finish has no result. What its other jobs found counts."""
    subject, url, unfinished = plan.subject, workflow.run_url, collected.unfinished
    findings = _without_unfinished(comparison, collected)
    found = gate.blockers(findings)
    results, reasons = [], {}
    for work in plan.work:
        suite, measured = work.suite, collected.measured(work.suite)
        if work.extent != "narrowed" and suite not in unfinished:
            results.append(result_record(subject, url, comparison, work, measured))
            continue
        if any(each.suite == suite for each in collected.yielding) and found[suite]:
            part = replace(work, extent="narrowed")
            results.append(result_record(subject, url, findings, part, measured))
        reasons[suite] = as_description(f"Failure: {status_line(comparison, suite)}")
    results += (
        result_record(subject, url, comparison, Work(suite), NOT_MEASURED)
        for suite, blockers in gate.blockers(comparison).items()
        if blockers and suite not in plan.config.suites
    )
    return [plan.queued(workflow), *results, Ended(subject, url, "Failure: no result", reasons)]


def _without_unfinished(comparison: Comparison, collected: Collected) -> Comparison:
    """Drop the failures and missing rows that are only due to a lost or cancelled job."""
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
