"""The input `results`: compare files that the project made itself, and comment."""

from collections.abc import Sequence

from bot.config import Config
from bot.errors import InputError
from bot.flows.action.publishing import Destination, keep, publish, read_templates, status_of
from bot.flows.action.stage import Stage
from bot.flows.files import compare_files
from bot.github.workflow import warn
from bot.report.context import Context

#: The name of this comparison's status and comment, which stand beside those of measured suites.
NAME = "results"


def report_on_files(stage: Stage, names: Sequence[str], config: Config) -> tuple[bool, bool]:
    """Returns whether the gate passed, and whether a status carries that."""
    if len(names) < 2:
        raise InputError(
            "`results` needs two files or more, one a line: reference first, head last"
        )
    workflow = stage.workflow
    comparison = compare_files([workflow.workspace / name for name in names], None, config)
    context = Context(
        title=config.title,
        run_url=workflow.run_url,
        reproduce=False,
        templates=read_templates(stage, stage.default_ref, config.templates),
    )
    if to := _destination(stage):
        statuses = [status_of(comparison, suite, workflow.run_url) for suite in comparison.gates]
        publish(stage, comparison, context, to, {NAME: max(statuses, key=lambda s: s.severity)})
    else:
        keep(workflow, comparison, context)
    return comparison.passed, to is not None


def _destination(stage: Stage) -> Destination | None:
    event, workflow = stage.event, stage.workflow
    pull = event.pull_request
    if pull and pull.is_fork_of(workflow.repository):
        warn("A fork's token cannot comment; the report is in the step summary.")
        return None
    if event.issue and event.issue.pull_request is not None:
        pull = stage.remote.pull(event.issue.number)
    if pull:
        return Destination(pull.head.sha, pull.number, NAME)
    return Destination(workflow.sha, None) if workflow.sha else None
