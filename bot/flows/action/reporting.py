"""The report stage: merge the jobs' results, judge them, and publish one report."""

from dataclasses import replace

from bot.errors import InputError
from bot.flows.action import wording
from bot.flows.action.handover import Collected, collect
from bot.flows.action.plan import Plan, job_key
from bot.flows.action.publishing import (
    Destination,
    Outcome,
    publish,
    read_templates,
    set_statuses,
    status_of,
)
from bot.flows.action.reporting_main import report_on_main
from bot.flows.action.reporting_search import report_search
from bot.flows.action.stage import Stage, optional
from bot.flows.baselines import add_trends, named_runs
from bot.github.api import ApiError
from bot.github.clone import open_clone
from bot.github.statuses import Status, Statuses
from bot.github.sticky import Part, StickyComment
from bot.github.thread import Thread
from bot.github.workflow import warn
from bot.report.context import Context
from bot.report.markdown import code
from bot.verdict.compare import compare_measurements
from bot.verdict.comparison import Comparison


def report_stage(stage: Stage, plan: Plan) -> bool:
    """Returns whether the gate passed."""
    if plan.search:
        return report_search(stage.workflow, plan)
    if plan.pull is None:
        return report_on_main(stage, plan)
    try:
        collected = collect(stage.workflow, plan)
        comparison = _compare(stage, plan, collected)
        publish(
            stage,
            comparison,
            _context(stage, plan, collected),
            Destination(plan.sha, plan.pull),
            _outcome(stage, plan, collected, comparison),
        )
    except ApiError:
        raise
    except Exception:
        _give_up(stage, plan, plan.pull)
        raise
    return comparison.passed


def _compare(stage: Stage, plan: Plan, collected: Collected) -> Comparison:
    config, doubts = plan.request.config, list[str]()
    with open_clone(stage.workflow) as repo:
        try:
            extras = named_runs(repo, config, plan.compare, doubts.append)
        except InputError as error:
            extras = {}
            doubts.append(f"--compare is left out, because {error}")
        comparison = compare_measurements(
            collected.measurements, config, extras=extras, lost=collected.lost
        )
        add_trends(comparison, repo, config, warn)
    comparison.warnings += doubts
    return comparison


def _outcome(stage: Stage, plan: Plan, collected: Collected, comparison: Comparison) -> Outcome:
    """A run that does not decide a suite counts only where it measured it and found it wanting."""
    measured = {each.suite for each in collected.yielding if each.stopped != "interrupt"}
    wanted = {
        suite: status_of(comparison, suite, stage.workflow.run_url, narrowed=plan.narrows(suite))
        for suite in plan.runners_by_suite
        if plan.decides(suite) or (suite in measured and comparison.blockers(suite))
    }
    results = zip(collected.finished, collected.measurements, strict=True)
    whole = [job for job, measurement in results if not measurement.interrupted]
    cut = [job for job in plan.jobs if job not in whole]
    places = {(job.runner, target.suite) for job in cut for target in job.targets}
    failures = [each for each in comparison.failures if (each.runner, each.suite) not in places]
    rest = replace(comparison, failures=failures)
    return Outcome(
        wanted,
        narrowed=list(filter(plan.narrows, plan.runners_by_suite)),
        unfinished=[s for s, status in wanted.items() if status.red and not rest.blockers(s)],
        cut=list(map(job_key, cut)) if rest.passed else [],
    )


def _context(stage: Stage, plan: Plan, collected: Collected) -> Context:
    request, url = plan.request, stage.workflow.run_url
    notes = list(plan.notes)
    if not collected.measurements:
        notes.append(f"No job gave a result for `{plan.sha[:7]}`.")
    if request.filter and collected.measurements and not collected.yielding:
        notes.append(f"**No row matched {code(request.filter)}**, so no status was changed.")
    elif narrowed := list(filter(plan.narrows, plan.runners_by_suite)):
        effect = (
            "as the labels and trailers select, which clears no red status"
            if plan.as_asked
            else "which can turn a status red but not green"
        )
        notes.append(f"Only a part of {wording.names(narrowed)} ran, {effect}.")
    if request.head != plan.sha:
        notes.append(f"Measured as merged: the pull request's head is `{plan.sha[:7]}`.")
    return Context(
        title=request.config.title,
        parameters=wording.parameters(plan),
        reference_note="merge base" if request.head == plan.sha else "its first parent",
        run_url=url,
        report_url=f"{url}#artifacts",
        notes=notes,
        templates=read_templates(stage, plan.default_ref, request.config.templates),
    )


def _give_up(stage: Stage, plan: Plan, pull: int) -> None:
    """Leave nothing "queued" for ever."""
    url = stage.workflow.run_url
    text = (
        f"⚠️ **The report for `{plan.sha[:7]}` could not be made**; see the [workflow run]({url})."
    )
    stage.workflow.set_outputs({"passed": False})
    with optional("say that the report failed"):
        statuses = Statuses(stage.remote, plan.sha)
        wanted = {
            suite: Status.of_run("error", "The report could not be made", url, plan.narrows(suite))
            for suite in filter(plan.decides, plan.runners_by_suite)
        }
        set_statuses(statuses, wanted, statuses.of_suites())
        comment = StickyComment(Thread(stage.remote, pull), stage.remote.pull(pull).head.sha)
        comment.notify(Part(stage.workflow.run_id, plan.sha, text))
