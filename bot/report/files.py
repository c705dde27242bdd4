"""The report's files, and the folder of a project's templates."""

from pathlib import Path

from bot.compare.result import Comparison
from bot.report.comment import comment_of
from bot.report.context import Context
from bot.report.data import report_json
from bot.report.digest import Digest
from bot.report.page import write_page
from bot.report.templates import SUFFIX


def write_reports(comparison: Comparison, context: Context, folder: Path) -> None:
    write_digest(Digest(comparison, context), folder)


def write_digest(digest: Digest, folder: Path) -> None:
    """Write report.json, report.md and report.html."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "report.json").open("wb") as file:
        file.writelines(report_json(digest.comparison))
    (folder / "report.md").write_text(comment_of(digest), encoding="utf-8", errors="replace")
    write_page(digest, folder / "report.html")


def read_templates(folder: Path) -> dict[str, str]:
    """A project's templates by file name; none if there is no such folder."""
    return {
        path.name: path.read_text(encoding="utf-8-sig", errors="replace")
        for path in sorted(folder.glob(f"*{SUFFIX}"))
        if path.is_file()
    }
