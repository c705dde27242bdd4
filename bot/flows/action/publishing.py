"""Where a comparison goes: first to files, summary and outputs, and only then to GitHub."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

from bot.flows.action.stage import Stage, optional
from bot.github.api import ApiError
from bot.github.statuses import Status, Statuses
from bot.github.sticky import REPORT_LIMIT, Part, StickyComment
from bot.github.thread import Thread
from bot.github.workflow import Workflow, log
from bot.report.comment import render_comment
from bot.report.context import Context, OtherSuite
from bot.report.files import write_reports
from bot.report.headline import status_line
from bot.report.templates import SUFFIX
from bot.verdict.comparison import Comparison


@dataclass(frozen=True)
class Destination:
    #: The commit that gets the statuses.
    sha: str
    #: The pull request that gets the comment, if any, and which of the bot's comments that is.
    pull: int | None
    comment: str = "report"


def publish(
    stage: Stage,
    comparison: Comparison,
    context: Context,
    to: Destination,
    wanted: Mapping[str, Status],
) -> None:
    """Raises ApiError if the comment or the statuses could not be set, after trying both."""
    statuses = Statuses(stage.remote, to.sha)
    head, known = to.sha, None
    with optional("look up the pull request"):
        head = stage.remote.pull(to.pull).head.sha if to.pull else head
    with optional("read the statuses"):
        known = statuses.of_suites()
    others = [
        OtherSuite(name, status.state, status.description, status.target_url)
        for name, status in (known or {}).items()
        if name not in comparison.gates and name not in wanted
    ]
    stale = f"**This report is for `{to.sha[:7]}`, which is no longer the head** (`{head[:7]}` is)."
    notes = [stale, *context.notes] if head != to.sha else context.notes
    text = keep(stage.workflow, comparison, replace(context, notes=notes, other_suites=others))
    try:
        try:
            _comment(stage, to, head, text)
        finally:
            set_statuses(statuses, wanted, statuses.of_suites() if known is None else known)
    except ApiError as error:
        raise ApiError(f"{error}. The report is in the step summary and `report-dir`") from None


def keep(workflow: Workflow, comparison: Comparison, context: Context) -> str:
    """Write what needs no API, and return the comment."""
    folder = workflow.temp / "benchbot-report"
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


def read_templates(stage: Stage, ref: str, folder: str) -> dict[str, str]:
    folder = folder.removeprefix("./").strip("/")
    with optional("read the project's templates"):
        names = [name for name in stage.list_files(ref, folder) if name.endswith(SUFFIX)]
        sources = {name: stage.read(ref, f"{folder}/{name}") for name in names}
        return {name: data.decode("utf-8-sig", "replace") for name, data in sources.items() if data}
    return {}


def status_of(comparison: Comparison, suite: str, url: str, *, narrowed: bool = False) -> Status:
    return Status.of_gate(comparison.blockers(suite), status_line(comparison, suite), url, narrowed)


def set_statuses(
    statuses: Statuses, wanted: Mapping[str, Status], known: Mapping[str, Status]
) -> None:
    if changed := statuses.update(wanted, known):
        # Another run may have ended meanwhile, and our own writes may not be visible yet.
        statuses.sum_up(statuses.of_suites() | changed)


def _comment(stage: Stage, to: Destination, head: str, text: str) -> None:
    if to.pull:
        comment = StickyComment(Thread(stage.remote, to.pull), head, to.comment)
        if not comment.publish(Part(stage.workflow.run_id, to.sha, text)):
            log("The comment holds a newer report; this one is in the step summary.")
