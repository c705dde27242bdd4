"""The report stage of a dispatched bisection. It writes to the step summary and nowhere else."""

from bot.action import artifacts, messages
from bot.action.plan import Plan
from bot.action.report.publish import write_report_files
from bot.blame.bisect import Bisection
from bot.blame.candidates import short
from bot.errors import InputError
from bot.github.workflow import Workflow
from bot.report.context import Context
from bot.report.markdown import code

LISTED = 100


def report_on_bisection(workflow: Workflow, plan: Plan) -> bool:
    """Returns whether one commit or version was found."""
    job = plan.shards[0]
    try:
        result = artifacts.read(workflow, plan, job, Bisection)
    except InputError as error:
        workflow.summarize(f"⚠️ **The bisection has no result:** {messages.cause(error)}")
        raise InputError(f"the job {job.name} {error}") from None
    workflow.summarize("## Bisection")
    _summarize(workflow, result)
    if result.inside:
        workflow.summarize("That commit only moves a submodule, so the search went on there.")
        _summarize(workflow, result.inside)
    if result.comparison:
        title, url = plan.config.title, workflow.run_url
        write_report_files(
            workflow,
            result.comparison,
            Context(
                title,
                reference_note="good",
                run_url=url,
                help_url=workflow.help_url,
                source_url=workflow.source_url,
            ),
        )
    return result.culprit is not None


def _summarize(workflow: Workflow, result: Bisection) -> None:
    def cell(text: str) -> str:
        return code(text[:200], in_table=True)

    workflow.summarize(f"**{result.conclusion}** {_suspects(result)}")
    if probes := result.probes[:LISTED]:
        lines = [f"| {cell(short(p.name))} | {p.result} | {cell(p.note)} |" for p in probes]
        header = f"| {result.noun.capitalize()} | Is | Change |\n|---|---|---|"
        workflow.summarize("\n".join([header, *lines]))


def _suspects(result: Bisection) -> str:
    commits = result.suspects
    if result.end == "not-slower":
        return ""
    if len(commits) > LISTED:
        return f"{len(commits):,} {result.noun}s, {code(commits[0])} to {code(commits[-1])}"
    return ", ".join(map(code, commits))
