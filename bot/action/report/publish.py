"""Where a comparison goes: first to files, summary and outputs, and only then to GitHub."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.action import messages
from bot.action.context import ActionContext, optional
from bot.action.settle import settle
from bot.compare.result import Comparison
from bot.github.api import ApiError
from bot.github.posts import Thread
from bot.github.records import Record
from bot.github.standing import Standing
from bot.github.sticky import (
    MAIN_COMMENT,
    REPORT_LIMIT,
    Part,
    StickyComment,
    fingerprint,
    status_sentence,
)
from bot.github.workflow import Workflow, log
from bot.report.comment import render_comment
from bot.report.context import Context, OtherSuite
from bot.report.files import write_reports
from bot.report.headline import status_line
from bot.report.templates import SUFFIX

FOLDER = "benchbot-report"


@dataclass(frozen=True)
class Destination:
    #: The commit that gets the statuses.
    sha: str
    #: The pull request that gets the comment, if any, and which of the bot's comments that is.
    pull: int | None
    comment: str = MAIN_COMMENT
    #: The name of the folder for the report's files.
    folder: str = FOLDER


def publish(
    action: ActionContext,
    comparison: Comparison,
    context: Context,
    to: Destination,
    records: Sequence[Record],
    measured: int,
) -> None:
    """`measured` is when the report was, and 0 if it has no result.

    Raises ApiError if the comment or the statuses could not be set, after trying both.
    """
    run, head, standing = action.workflow.run_id, to.sha, Standing(records)
    with optional("look up the pull request"):
        head = action.github.pull(to.pull).head.sha if to.pull else head
    with optional("read the statuses"):
        standing = action.statuses(to.sha).standing(records)
    own = {*comparison.gates, *(record.suite for record in records)}
    shown = {
        s: status
        for s, status in standing.suites.items()
        if s not in own or status.red or status.cause in records
    }
    others = [
        OtherSuite(s, each.state, each.description, each.url)
        for s, each in shown.items()
        if s not in own
    ]
    still_red = [
        status_sentence(s, each)
        for s, each in shown.items()
        if s in own and each.cause not in records
    ]
    stale = f"**This report is for `{to.sha[:7]}`, which is no longer the head** (`{head[:7]}` is)."
    notes = [
        *([stale] if head != to.sha else []),
        *still_red[: messages.MOST_NAMES],
        *context.notes,
    ]
    comparison = replace(comparison, doubted=comparison.doubted or bool(still_red))
    context = replace(context, notes=notes, other_suites=others)
    text = write_report_files(action.workflow, comparison, context, to.folder)

    report = Part(run, to.sha, text, measured, tuple(fingerprint(*each) for each in shown.items()))
    comment = None
    if to.pull:
        # A run without a result has nothing to say where other runs answer for all of its suites.
        replaced = False
        with optional("read the statuses"):
            now = standing if head == to.sha else action.statuses(head).standing()
            replaced = not measured and all(
                s in now.suites and now.suites[s].run != run for s in own
            )
        thread = Thread(action.github, to.pull)
        comment = StickyComment(
            thread, head, None, None if replaced else report, ending=run, name=to.comment
        )
    try:
        of_head = action.statuses(head) if head != to.sha else None
        settle(action.statuses(to.sha), records, comment, of_head=of_head)
    except ApiError as error:
        raise ApiError(f"{error}. The report is in the step summary and `report-dir`") from None


def write_report_files(
    workflow: Workflow,
    comparison: Comparison,
    context: Context,
    name: str = FOLDER,
) -> str:
    """Write what needs no API, and return the comment."""
    folder = workflow.temp / name
    write_reports(comparison, context, folder)
    text = render_comment(comparison, context, REPORT_LIMIT)
    workflow.summarize(text)
    verdicts = Counter(row.verdict for row in comparison.rows)
    workflow.set_outputs(
        {
            "passed": comparison.passed,
            "regressed": verdicts["regressed"],
            "improved": verdicts["improved"],
            "failed": sum(each.column.role == "candidate" for each in comparison.failures),
            "report-dir": str(folder),
        }
    )
    log(status_line(comparison, None))
    return text


def read_templates(action: ActionContext, ref: str, folder: str) -> dict[str, str]:
    folder = folder.removeprefix("./").strip("/")
    with optional("read the project's templates"):
        names = [name for name in action.list_files(ref, folder) if name.endswith(SUFFIX)]
        sources = {name: action.read(ref, f"{folder}/{name}") for name in names}
        return {name: data.decode("utf-8-sig", "replace") for name, data in sources.items() if data}
    return {}
