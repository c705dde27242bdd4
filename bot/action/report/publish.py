"""Where a comparison goes: first to files, summary and outputs, and only then to GitHub."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from bot.action import messages
from bot.action.context import ActionContext, optional
from bot.compare.result import Comparison
from bot.github.api import ApiError
from bot.github.posts import Thread
from bot.github.statuses import Status, Statuses
from bot.github.sticky import REPORT_LIMIT, Part, StickyComment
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
    comment: str = "report"
    #: The name of the folder for the report's files.
    folder: str = FOLDER


@dataclass(frozen=True)
class StatusChanges:
    """What a run means for the statuses."""

    wanted: Mapping[str, Status]
    #: The suites of which only a part was to run.
    narrowed: Collection[str] = ()
    #: The suites that are red only because a job did not finish, as when a newer run cancels it.
    unfinished: Collection[str] = ()
    #: The keys of those jobs, if the run found nothing else.
    cut: Collection[str] = ()

    def statuses_to_post(self, known: Mapping[str, Status]) -> dict[str, Status]:
        """What is wanted, less the unfinished suites that a newer run has taken over."""
        newer = {
            name
            for name in self.unfinished
            if name in known and not known[name].red and known[name].run > self.wanted[name].run
        }
        return {name: status for name, status in self.wanted.items() if name not in newer}

    def left_red(self, known: Mapping[str, Status]) -> dict[str, Status]:
        """The red statuses that a narrowed run neither clears nor confirms."""
        return {
            name: old
            for name, old in known.items()
            if name in self.narrowed and old.red
            if not (new := self.wanted.get(name)) or not (new.red or new.replaces(old))
        }


def publish(
    action: ActionContext,
    comparison: Comparison,
    context: Context,
    to: Destination,
    changes: StatusChanges,
) -> None:
    """Raises ApiError if the comment or the statuses could not be set, after trying both."""
    statuses = Statuses(action.github, to.sha)
    head, known = to.sha, None
    with optional("look up the pull request"):
        head = action.github.pull(to.pull).head.sha if to.pull else head
    with optional("read the statuses"):
        known = statuses.of_suites()
    others = [
        OtherSuite(name, status.state, status.description, status.target_url)
        for name, status in (known or {}).items()
        if name not in comparison.gates and name not in changes.wanted
    ]
    stale = f"**This report is for `{to.sha[:7]}`, which is no longer the head** (`{head[:7]}` is)."
    red = [messages.still_red(*each) for each in changes.left_red(known or {}).items()]
    notes = [*([stale] if head != to.sha else []), *red[: messages.MOST_NAMES], *context.notes]
    comparison = replace(comparison, doubted=comparison.doubted or bool(red))
    context = replace(context, notes=notes, other_suites=others)
    text = write_report_files(action.workflow, comparison, context, to.folder)
    late = None
    try:
        try:
            known = statuses.of_suites() if known is None else known
            changed = set_statuses(statuses, changes.statuses_to_post(known), known)
            if news := {name: new for name, new in changed.items() if new != known.get(name)}:
                late = messages.ended_late(news, action.workflow.run_url)
        finally:
            if to.pull:
                comment = StickyComment(Thread(action.github, to.pull), head, to.comment)
                if not comment.publish(
                    Part(action.workflow.run_id, to.sha, text), late, changes.cut
                ):
                    log("The comment belongs to a newer run; this report is in the step summary.")
    except ApiError as error:
        raise ApiError(f"{error}. The report is in the step summary and `report-dir`") from None


def write_report_files(
    workflow: Workflow,
    comparison: Comparison,
    context: Context,
    name: str = FOLDER,
    passed: bool | None = None,
) -> str:
    """Write what needs no API, and return the comment. `passed` overrules the comparison's gate."""
    folder = workflow.temp / name
    write_reports(comparison, context, folder)
    text = render_comment(comparison, context, REPORT_LIMIT)
    workflow.summarize(text)
    verdicts = Counter(row.verdict for row in comparison.rows)
    workflow.set_outputs(
        {
            "passed": comparison.passed if passed is None else passed,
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


def status_of(comparison: Comparison, suite: str, url: str, *, narrowed: bool = False) -> Status:
    return Status.of_gate(comparison.blockers(suite), status_line(comparison, suite), url, narrowed)


def set_statuses(
    statuses: Statuses, wanted: Mapping[str, Status], known: Mapping[str, Status]
) -> dict[str, Status]:
    """Returns those that were set."""
    if changed := statuses.update(wanted, known):
        # Another run may have ended meanwhile, and our own writes may not be visible yet.
        statuses.sum_up(statuses.of_suites() | changed)
    return changed
