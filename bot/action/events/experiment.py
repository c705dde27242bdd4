"""`/benchmark` with a side's own image or variables: two settings of head, outside the gate."""

from bot.action import messages
from bot.action.context import ActionContext, optional
from bot.action.events.owed import Debt
from bot.action.events.start_run import make_plan
from bot.action.plan import Plan
from bot.github.commands import Measure
from bot.github.posts import Thread
from bot.github.selection import Selection, runners_for_images


def start_experiment(
    action: ActionContext, debt: Debt, selection: Selection, command: Measure
) -> Plan:
    named = dict.fromkeys(runner for each in selection.runners_by_suite.values() for runner in each)
    runners = runners_for_images(selection.config, named, command.experiment.images)
    selection = selection.only({pair for pair in selection.pairs if pair[1] in runners})
    plan = make_plan(action, debt, selection, command)
    headline = messages.queued(plan, action.workflow.run_url)
    action.workflow.summarize(messages.explained(headline, selection))
    with optional("comment"):
        tell(action, plan, headline)
    return plan


def tell(action: ActionContext, plan: Plan, text: str) -> None:
    """One comment for each workflow run, so that experiments can be read side by side."""
    marker = f"<!-- benchbot:experiment run={action.workflow.run_id} -->"
    thread = Thread(action.github, plan.subject.pull)
    thread.replace(thread.find(marker), marker, f"{marker}\n{text}")
