"""The report on a pull request: merge the jobs' results, judge them, and publish one report."""

from dataclasses import replace

from bot.action import messages
from bot.action.artifacts import Collected, collect
from bot.action.context import ActionContext, optional
from bot.action.plan import Plan
from bot.action.report.publish import (
    Destination,
    StatusChanges,
    publish,
    read_templates,
    set_statuses,
    status_of,
)
from bot.compare.result import Comparison
from bot.compare.runs import compare_measurements
from bot.errors import BotError
from bot.github.api import ApiError
from bot.github.clone import open_clone
from bot.github.posts import Thread
from bot.github.statuses import Status, Statuses
from bot.github.sticky import Part, StickyComment
from bot.github.workflow import warn
from bot.history.baselines import add_trends, named_runs
from bot.report.context import Context
from bot.report.markdown import code


def report_on_pull_request(action: ActionContext, plan: Plan) -> bool:
    """Returns whether the gate passed."""
    try:
        collected = collect(action.workflow, plan)
        comparison = _compare(action, plan, collected)
        publish(
            action,
            comparison,
            _context(action, plan, collected),
            Destination(plan.sha, plan.pull),
            _status_changes(action, plan, collected, comparison),
        )
    except ApiError:
        raise
    except Exception:
        _give_up(action, plan)
        raise
    return comparison.passed


def _compare(action: ActionContext, plan: Plan, collected: Collected) -> Comparison:
    config, doubts = plan.config, list[str]()
    with open_clone(action.workflow) as repo:
        try:
            extras = named_runs(repo, config, plan.compare, doubts.append)
        except BotError as error:
            extras = {}
            doubts.append(f"--compare is left out, because {error}")
        comparison = compare_measurements(
            collected.measurements, config, extras=extras, lost=collected.lost
        )
        add_trends(comparison, repo, config, warn)
    comparison.warnings += doubts
    return comparison


def _status_changes(
    action: ActionContext, plan: Plan, collected: Collected, comparison: Comparison
) -> StatusChanges:
    """A run that does not decide a suite counts only where it measured it and found it wanting."""
    measured = {each.suite for each in collected.yielding if each.stopped != "interrupt"}
    wanted = {
        suite: status_of(comparison, suite, action.workflow.run_url, narrowed=plan.narrows(suite))
        for suite in plan.runners_by_suite
        if plan.decides(suite) or (suite in measured and comparison.blockers(suite))
    }
    results = zip(collected.finished, collected.measurements, strict=True)
    whole = [job for job, measurement in results if not measurement.interrupted]
    cut = [job for job in plan.shards if job not in whole]
    places = {(job.runner, target.suite) for job in cut for target in job.targets}
    failures = [each for each in comparison.failures if (each.runner, each.suite) not in places]
    rest = replace(comparison, failures=failures)
    return StatusChanges(
        wanted,
        narrowed=list(filter(plan.narrows, plan.runners_by_suite)),
        unfinished=[s for s, status in wanted.items() if status.red and not rest.blockers(s)],
        cut=list(map(plan.key_of, cut)) if rest.passed else [],
    )


def _context(action: ActionContext, plan: Plan, collected: Collected) -> Context:
    url = action.workflow.run_url
    notes = list(plan.notes)
    if not collected.measurements:
        notes.append(f"No job gave a result for `{plan.sha[:7]}`.")
    if plan.filter and collected.measurements and not collected.yielding:
        notes.append(f"**No row matched {code(plan.filter)}**, so no status was changed.")
    elif narrowed := list(filter(plan.narrows, plan.runners_by_suite)):
        effect = (
            "as the labels and trailers select, which clears no red status"
            if plan.as_asked
            else "which can turn a status red but not green"
        )
        notes.append(f"Only a part of {messages.names(narrowed)} ran, {effect}.")
    if plan.head != plan.sha:
        notes.append(f"Measured as merged: the pull request's head is `{plan.sha[:7]}`.")
    return Context(
        title=plan.config.title,
        parameters=messages.parameters(plan),
        reference_note="merge base" if plan.head == plan.sha else "its first parent",
        run_url=url,
        report_url=f"{url}#artifacts",
        notes=notes,
        can_accept=True,
        templates=read_templates(action, plan.default_ref, plan.config.templates),
    )


def _give_up(action: ActionContext, plan: Plan) -> None:
    """Leave nothing "queued" for ever."""
    url = action.workflow.run_url
    text = (
        f"⚠️ **The report for `{plan.sha[:7]}` could not be made**; see the [workflow run]({url})."
    )
    action.workflow.set_outputs({"passed": False})
    with optional("say that the report failed"):
        statuses = Statuses(action.github, plan.sha)
        wanted = {
            suite: Status.of_run("error", "The report could not be made", url, plan.narrows(suite))
            for suite in filter(plan.decides, plan.runners_by_suite)
        }
        set_statuses(statuses, wanted, statuses.of_suites())
        comment = StickyComment(
            Thread(action.github, plan.pull), action.github.pull(plan.pull).head.sha
        )
        comment.notify(Part(action.workflow.run_id, plan.sha, text))
