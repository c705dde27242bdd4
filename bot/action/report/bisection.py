"""The report stage of a dispatched bisection. It writes to the step summary and nowhere else."""

from bot.action import artifacts, messages
from bot.action.plan import Plan
from bot.action.report.publish import write_report_files
from bot.blame.bisect import Bisection
from bot.errors import InputError
from bot.github.workflow import Workflow
from bot.report.context import Context
from bot.report.markdown import code

LISTED = 100


def report_on_bisection(workflow: Workflow, plan: Plan) -> bool:
    """Returns whether one commit was found."""
    job = plan.shards[0]
    try:
        result = artifacts.read(workflow, plan, job, Bisection)
    except InputError as error:
        workflow.summarize(f"⚠️ **The bisection has no result:** {messages.cause(error)}")
        raise InputError(f"the job {job.name} {error}") from None
    workflow.summarize(f"## Bisection\n\n**{result.conclusion}** {_suspects(result)}")
    if result.probes:
        lines = [
            f"| {code(each.commit[:10])} | {each.result} | {code(each.note[:200], in_table=True)} |"
            for each in result.probes[:LISTED]
        ]
        workflow.summarize("\n".join(["| Commit | Is | Change |\n|---|---|---|", *lines]))
    if result.comparison:
        title, url = plan.config.title, workflow.run_url
        write_report_files(
            workflow,
            result.comparison,
            Context(title, reference_note="good", run_url=url, help_url=workflow.help_url),
        )
    return result.culprit is not None


def _suspects(result: Bisection) -> str:
    commits = result.suspects
    if result.end == "not-slower":
        return ""
    if len(commits) > LISTED:
        return f"{len(commits):,} commits, {code(commits[0])} to {code(commits[-1])}"
    return ", ".join(map(code, commits))
