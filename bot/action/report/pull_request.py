"""The report on a pull request: merge the jobs' results, judge them, and publish one report."""

from bot.action import messages
from bot.action.artifacts import Collected, collect
from bot.action.context import ActionContext
from bot.action.plan import Plan
from bot.action.report.give_up import give_up
from bot.action.report.publish import (
    Destination,
    publish,
    read_templates,
    write_lone_page,
)
from bot.action.report.results import records_of
from bot.compare import gate
from bot.compare.result import Comparison
from bot.compare.runs import compare_measurements
from bot.errors import BotError
from bot.github.api import ApiError
from bot.github.clone import open_clone
from bot.github.records import Result
from bot.github.runner_changes import incomparable_as_a_whole
from bot.github.workflow import warn
from bot.history.baselines import add_trends, named_runs
from bot.report.context import Context


def report_on_pull_request(action: ActionContext, plan: Plan) -> bool:
    """Returns whether the gate passed."""
    try:
        collected = collect(action.workflow, plan)
        comparison = compare_collected(action, plan, collected)
        records = records_of(action.workflow, plan, collected, comparison)
        has_result = plan.runners_by_suite.keys() - collected.unfinished or any(
            isinstance(each, Result) for each in records
        )
        context = context_of(action, plan, _notes(plan, collected))
        to = Destination(plan.sha, plan.subject, config_path=plan.config_path)
        publish(action, comparison, context, to, records, collected.measured() if has_result else 0)
    except ApiError:
        raise
    except Exception:
        give_up(action, "The report could not be made", plan.subject.pull, plan.sha)
        raise
    return gate.passes(comparison)


def page_of_pull_request(action: ActionContext, plan: Plan) -> None:
    collected = collect(action.workflow, plan)
    comparison = compare_collected(action, plan, collected)
    write_lone_page(action.workflow, comparison, context_of(action, plan, _notes(plan, collected)))


def compare_collected(action: ActionContext, plan: Plan, collected: Collected) -> Comparison:
    config, doubts = plan.config, list[str]()
    with open_clone(action.workflow) as repo:
        try:
            extras = named_runs(repo, config, plan.compare, doubts.append)
        except BotError as error:
            extras = {}
            doubts.append(f"--compare is left out, because {error}")
        comparison = compare_measurements(
            collected.measurements,
            config,
            extras=extras,
            lost=collected.lost,
            current_budgets=plan.current_budgets,
        )
        add_trends(comparison, repo, config, warn)
    comparison.warnings += doubts
    unapplied = (suite for suite, reasons in plan.unapplied.items() if reasons)
    comparison.unapplied = incomparable_as_a_whole(config, unapplied)
    return comparison


def _notes(plan: Plan, collected: Collected) -> list[str]:
    notes = list(plan.notes)
    if not collected.measurements:
        notes.append(f"No job gave a result for `{plan.sha[:7]}`.")
    asked = [*filter(None, [plan.filter]), *plan.chosen]
    if asked and collected.measurements and not collected.yielding:
        notes.append(f"**No row matched {messages.names(asked)}**, so no status was changed.")
    elif narrowed := [each.suite for each in plan.work if each.extent == "narrowed"]:
        effect = "which can turn a status red but not green"
        notes.append(f"Only a part of {messages.names(narrowed)} ran, {effect}.")
    if some := [each.suite for each in plan.work if each.extent == "some"]:
        notes.append(
            f"Of {messages.names(some)}, only the part that was owed and had no result ran."
        )
    if plan.head != plan.sha:
        notes.append(f"Measured as merged: the pull request's head is `{plan.sha[:7]}`.")
    return notes


def context_of(action: ActionContext, plan: Plan, notes: list[str]) -> Context:
    return Context(
        title=plan.config.title,
        parameters=messages.parameters(plan),
        reference_note="merge base" if plan.head == plan.sha else "its first parent",
        run_url=action.workflow.run_url,
        help_url=action.workflow.help_url,
        report_url=action.report_url,
        source_url=action.workflow.source_url,
        notes=notes,
        can_accept=True,
        templates=read_templates(action, plan.default_ref, plan.config.templates, plan.templates),
    )
