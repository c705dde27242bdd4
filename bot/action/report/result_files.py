"""The input `results`: compare files that the project made itself, and comment."""

import time
from collections.abc import Sequence
from dataclasses import replace

from pydantic import TypeAdapter, ValidationError

from bot.action.context import ActionContext
from bot.action.report.publish import (
    FOLDER,
    Destination,
    publish,
    read_templates,
    write_report_files,
)
from bot.action.report.results import result_record
from bot.commands.compare import compare_files
from bot.compare import gate
from bot.config import Config
from bot.config.fields import Name
from bot.errors import InputError
from bot.github.payloads import first_cause
from bot.github.records import Subject, Work
from bot.github.workflow import warn
from bot.report.context import Context

#: The default name of the status and the comment.
NAME = "results"


def report_on_files(
    action: ActionContext, names: Sequence[str], config: Config, name: str
) -> tuple[bool, bool]:
    """Returns whether the gate passed, and whether a status was set."""
    if len(names) < 2:
        raise InputError(
            "`results` needs two files or more, one a line: reference first, head last"
        )
    _check_name(name, config)
    workflow, suffix = action.workflow, "" if name == NAME else f"-{name}"
    comparison = compare_files([workflow.workspace / each for each in names], None, config)
    context = Context(
        help_url=action.workflow.help_url,
        title=config.title,
        parameters=name if suffix else "",
        run_url=workflow.run_url,
        reproduce=False,
        templates=read_templates(action, action.default_ref, config.templates),
    )
    if to := _destination(action, suffix):
        now = round(time.time() * 1000)
        records = [
            result_record(to.subject, workflow.run_url, comparison, Work(suite), now)
            for suite in comparison.gates
        ]
        blockers = tuple(sorted({kind for record in records for kind in record.blockers}))
        worst = max(records, key=lambda record: len(record.blockers))
        publish(
            action,
            comparison,
            context,
            to,
            [replace(worst, work=Work(name), blockers=blockers)],
            now,
        )
    else:
        write_report_files(workflow, comparison, context, FOLDER + suffix)
    return gate.passes(comparison), to is not None


def _check_name(name: str, config: Config) -> None:
    try:
        TypeAdapter(Name).validate_python(name)
    except ValidationError as error:
        cause = first_cause(error).removeprefix("Value error, ")
        raise InputError(f"the input `name`: {cause}") from None
    if name != NAME and name in config.suites:
        raise InputError(f"the input `name`: the suite {name} has that status; choose another")


def _destination(action: ActionContext, suffix: str) -> Destination | None:
    event, workflow = action.event, action.workflow
    pull = event.pull_request
    if pull and pull.is_fork_of(workflow.repository):
        warn("A fork's token cannot comment; the report is in the step summary.")
        return None
    if event.issue and event.issue.pull_request is not None:
        pull = action.github.pull(event.issue.number)
    if pull:
        return Destination(pull.head.sha, Subject(pull.number), NAME + suffix, FOLDER + suffix)
    return Destination(workflow.sha, Subject(), folder=FOLDER + suffix) if workflow.sha else None
