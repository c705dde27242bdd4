"""The report on a pull request: merge the jobs' results, judge them, and publish one report."""

from bot.action import messages
from bot.action.artifacts import Collected, collect
from bot.action.context import ActionContext, optional
from bot.action.plan import Plan
from bot.action.report.publish import (
    Destination,
    publish,
    read_templates,
)
from bot.action.report.results import records_of
from bot.action.settle import settle
from bot.compare.result import Comparison
from bot.compare.runs import compare_measurements
from bot.errors import BotError
from bot.github.api import ApiError
from bot.github.clone import open_clone
from bot.github.posts import Thread
from bot.github.sticky import Part, StickyComment
from bot.github.workflow import warn
from bot.history.baselines import add_trends, named_runs
from bot.report.context import Context


def report_on_pull_request(action: ActionContext, plan: Plan) -> bool:
    """Returns whether the gate passed."""
    try:
        collected = collect(action.workflow, plan)
        comparison = _compare(action, plan, collected)
        records = records_of(action, plan, collected, comparison)
        has_result = plan.runners_by_suite.keys() - collected.unfinished or any(
            r.measured for r in records
        )
        context, to = _context(action, plan, collected), Destination(plan.sha, plan.pull)
        publish(action, comparison, context, to, records, collected.measured() if has_result else 0)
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


def _context(action: ActionContext, plan: Plan, collected: Collected) -> Context:
    url = action.workflow.run_url
    notes = list(plan.notes)
    if not collected.measurements:
        notes.append(f"No job gave a result for `{plan.sha[:7]}`.")
    asked = [*filter(None, [plan.filter]), *plan.chosen]
    if asked and collected.measurements and not collected.yielding:
        notes.append(f"**No row matched {messages.names(asked)}**, so no status was changed.")
    elif narrowed := list(filter(plan.narrows, plan.runners_by_suite)):
        effect = (
            "as the change, labels and trailers select, which clears no red status"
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
        help_url=action.workflow.help_url,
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
    records = [
        action.record("no-report", "The report could not be made", suite, scope=scope)
        for suite, scope in plan.owed.items()
    ]
    with optional("say that the report failed"):
        run, head = action.workflow.run_id, action.github.pull(plan.pull).head.sha
        comment = StickyComment(
            Thread(action.github, plan.pull), head, None, Part(run, plan.sha, text), run
        )
        of_head = action.statuses(head) if head != plan.sha else None
        settle(action.statuses(plan.sha), records, comment, of_head=of_head)
