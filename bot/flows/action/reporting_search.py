"""The report stage of a dispatched bisection. It writes to the step summary and nowhere else."""

from bot.errors import InputError
from bot.flows.action import handover, wording
from bot.flows.action.plan import Plan
from bot.flows.action.publishing import keep
from bot.flows.bisect import Bisection
from bot.github.workflow import Workflow
from bot.report.context import Context
from bot.report.markdown import code

LISTED = 100


def report_search(workflow: Workflow, plan: Plan) -> bool:
    """Returns whether one commit was found."""
    job = plan.jobs[0]
    try:
        result = handover.read(workflow, plan, job, Bisection)
    except InputError as error:
        workflow.summarize(f"⚠️ **The bisection has no result:** {wording.cause(error)}")
        raise InputError(f"the job {job.name} {error}") from None
    workflow.summarize(f"## Bisection\n\n**{result.ending}** {_suspects(result)}")
    if result.probes:
        lines = [
            f"| {code(each.commit[:10])} | {each.side} | {code(each.note[:200], in_table=True)} |"
            for each in result.probes[:LISTED]
        ]
        workflow.summarize("\n".join(["| Commit | Is | Change |\n|---|---|---|", *lines]))
    if result.comparison:
        title, url = plan.request.config.title, workflow.run_url
        keep(workflow, result.comparison, Context(title, reference_note="good", run_url=url))
    return result.culprit is not None


def _suspects(result: Bisection) -> str:
    commits = result.suspects
    if result.outcome == "not-slower":
        return ""
    if len(commits) > LISTED:
        return f"{len(commits):,} commits, {code(commits[0])} to {code(commits[-1])}"
    return ", ".join(map(code, commits))
