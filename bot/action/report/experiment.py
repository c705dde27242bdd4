"""The report on an experiment. It has a comment of its own, and sets no status."""

from dataclasses import replace

from bot.action.artifacts import collect
from bot.action.context import ActionContext, optional
from bot.action.events.experiment import tell
from bot.action.plan import Plan
from bot.action.report.publish import write_lone_page, write_report_files
from bot.action.report.pull_request import compare_collected, context_of
from bot.compare import gate
from bot.compare.result import Comparison
from bot.report.context import Context

_NOTE = "🧪 **This is an experiment** with two settings of one commit. It sets no status."


def report_on_experiment(action: ActionContext, plan: Plan) -> bool:
    """Returns whether the gate would pass."""
    try:
        comparison, context = _judged(action, plan)
        text = write_report_files(action.workflow, comparison, context)
    except Exception:
        link = f"[workflow run]({action.workflow.run_url})"
        with optional("say that the report failed"):
            tell(action, plan, f"⚠️ **The experiment's report could not be made**; see the {link}.")
        raise
    tell(action, plan, text)
    return gate.passes(comparison)


def page_of_experiment(action: ActionContext, plan: Plan) -> None:
    write_lone_page(action.workflow, *_judged(action, plan))


def _judged(action: ActionContext, plan: Plan) -> tuple[Comparison, Context]:
    collected = collect(action.workflow, plan)
    context = replace(
        context_of(action, plan, [_NOTE]),
        reference_note="the same commit",
        run_options=plan.experiment.words(),
        can_accept=False,
    )
    return compare_collected(action, plan, collected), context
