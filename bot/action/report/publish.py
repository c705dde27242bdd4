"""Where a comparison goes: first to files, summary and outputs, and only then to GitHub."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.action.context import ActionContext, optional
from bot.action.events.owed import catch_up
from bot.action.settle import settle
from bot.compare import gate
from bot.compare.result import Comparison
from bot.errors import OutageError
from bot.github.api import ApiError
from bot.github.payloads import PullRequest
from bot.github.posts import Thread
from bot.github.records import Owed, Record, Result, Subject
from bot.github.sticky import (
    MAIN_COMMENT,
    MOST_LINES,
    REPORT_LIMIT,
    UNTIL_A_REPORT,
    Part,
    StickyComment,
    fingerprint,
    status_sentence,
)
from bot.github.workflow import Workflow, log
from bot.report.comment import render_comment
from bot.report.context import Context, OtherSuite
from bot.report.digest import Digest
from bot.report.files import write_reports
from bot.report.headline import status_line
from bot.report.markdown import code
from bot.report.page import write_page
from bot.report.templates import SUFFIX

FOLDER = "benchbot-report"
_NOT_AGAIN = (
    "⚠️ **Not measured again:** the [workflow run]({}) was cancelled or gave no result, "
    "so the earlier result stands."
)
_CLOSED = (
    "**Not measured:** the pull request was closed before its [workflow run]({}) had a result."
)
_KEPT = "The report is in the step summary and `report-dir`"


@dataclass(frozen=True)
class Destination:
    #: The commit that gets the statuses.
    sha: str
    subject: Subject
    #: Which of the bot's comments on the pull request it is.
    comment: str = MAIN_COMMENT
    #: The name of the folder for the report's files.
    folder: str = FOLDER
    #: None for the input `results`, which does not change what is owed.
    config_path: str | None = None


def publish(
    action: ActionContext,
    comparison: Comparison,
    context: Context,
    to: Destination,
    records: Sequence[Record],
    measured: int,
) -> None:
    """`measured` is the time of the measurement, or 0 if there is no result.

    Raises ApiError if the comment or the statuses could not be set, after trying both.
    """
    run, statuses, number = action.workflow.run_id, action.statuses(to.sha), to.subject.pull
    try:
        pull = action.github.pull(number) if number else None
        records = [*_owed(action, to, pull), *records]
        ledger = statuses.ledger(records)
        standing = ledger.of(to.subject) if to.subject.base else ledger.of_pull(number)
        head = action.statuses(pull.head.sha) if pull else statuses
        now = (ledger if head is statuses else head.ledger()).of_pull(number)
    except OutageError as error:
        write_report_files(action.workflow, comparison, context, to.folder)
        raise ApiError(f"{error}. {_KEPT}") from None
    own = {*comparison.gates, *(r.work.suite for r in records if isinstance(r, Result))}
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
        status_sentence(s, each) for s, each in shown.items() if s in own and each.run != run
    ]
    unstarted = [status_sentence(s, e) for s, e in shown.items() if isinstance(e.cause, Owed)]
    notes = [*_outdated(to, pull), *(still_red + unstarted)[:MOST_LINES], *context.notes]
    comparison = replace(comparison, doubted=comparison.doubted or bool(still_red))
    context = replace(context, notes=notes, other_suites=others)
    text = write_report_files(action.workflow, comparison, context, to.folder)

    comment = None
    if pull:
        shows = tuple(fingerprint(*each) for each in shown.items())
        report: Part | None = Part(run, to.sha, to.subject.base, text, measured, shows)
        notice = None
        # If this run has no result and other runs cover its suites, keep their report.
        if not measured and all(s in now.suites and now.suites[s].run != run for s in own):
            report = None
            earlier = (
                e.run < run and e.state != "pending" for s, e in now.suites.items() if s in own
            )
            if head is statuses and own and all(earlier):
                text = _NOT_AGAIN.format(action.workflow.run_url)
                notice = Part(UNTIL_A_REPORT, to.sha, to.subject.base, text)
        elif not measured and pull.state != "open":  # closing cancels the run; nothing has failed
            text = _CLOSED.format(action.workflow.run_url)
            report, notice = None, Part(UNTIL_A_REPORT, to.sha, to.subject.base, text)
        thread = Thread(action.github, number)
        comment = StickyComment(thread, pull, notice, report, ending=run, name=to.comment)
    try:
        settle(statuses, records, comment, of_head=None if head is statuses else head)
    except ApiError as error:
        raise ApiError(f"{error}. {_KEPT}") from None


def _owed(action: ActionContext, to: Destination, pull: PullRequest | None) -> list[Record]:
    """A result must not turn the commit green unless it is known what else is owed."""
    if not (pull and to.config_path):
        return []
    if pull.head.sha == to.sha and pull.state == "open":
        return catch_up(action, pull, to.config_path)
    if action.statuses(to.sha).ledger().of_pull(pull.number).owed:
        return []
    return [Owed(to.subject, action.workflow.run_url, 0, state="unknown")]


def _outdated(to: Destination, pull: PullRequest | None) -> list[str]:
    if pull and pull.head.sha != to.sha:
        what, now = f"`{to.sha[:7]}`, which is no longer the head", f"`{pull.head.sha[:7]}`"
    elif pull and to.subject.base not in ("", pull.base.ref):
        what, now = f"{code(to.subject.base)}, which is no longer the base", code(pull.base.ref)
    else:
        return []
    return [f"**This report is for {what}** ({now} is)."]


def write_lone_page(workflow: Workflow, comparison: Comparison, context: Context) -> None:
    """Each attempt needs its own file name, since an unzipped artifact is named after its file."""
    name = "report.html" if workflow.attempt == 1 else f"attempt-{workflow.attempt}-report.html"
    path = workflow.temp / "benchbot-page" / name
    path.parent.mkdir(exist_ok=True)
    write_page(Digest(comparison, context), path)
    workflow.set_outputs({"report-page": str(path)})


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
            "passed": gate.passes(comparison),
            "regressed": verdicts["regressed"],
            "improved": verdicts["improved"],
            "failed": sum(each.column.role == "candidate" for each in comparison.failures),
            "report-dir": str(folder),
        }
    )
    log(status_line(comparison, None))
    return text


def read_templates(
    action: ActionContext, ref: str, folder: str, files: Sequence[str] | None = None
) -> dict[str, str]:
    """`files` are the folder's, if they are known."""
    folder = folder.removeprefix("./").strip("/")
    with optional("read the project's templates"):
        files = action.list_files(ref, folder) if files is None else files
        names = [name for name in files if name.endswith(SUFFIX)]
        sources = {name: action.read(ref, f"{folder}/{name}") for name in names}
        return {name: data.decode("utf-8-sig", "replace") for name, data in sources.items() if data}
    return {}
