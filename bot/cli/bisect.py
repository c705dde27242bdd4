"""`benchbot bisect`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from bot.cli.options import config_option, config_path
from bot.cli.run import INTERRUPTED

if TYPE_CHECKING:
    from bot.flows.bisect import Bisection
    from bot.git import Repo

LISTED = 20
_ENDINGS = {
    "gradual": "No single commit is guilty: the slowdown builds up, and passes its half at",
    "skipped": "Skipped commits hide which of these is guilty:",
    "time": "The time ran out. The guilty commit is one of:",
    "interrupt": "Interrupted. The guilty commit is one of:",
}


def _seconds(_context: object, _option: object, text: str | None) -> float | None:
    from bot.config.fields import parse_duration

    try:
        return None if text is None else parse_duration(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command()
@click.option("--good", required=True, metavar="REF", help="A commit before the slowdown.")
@click.option("--bad", required=True, metavar="REF", help="A commit that has it.")
@click.option("--row", required=True, metavar="GLOB", help="The row's name.")
@click.option("--metric", metavar="GLOB", help="The row's metric.  [default: any]")
@click.option("--suite", "suites", multiple=True, metavar="NAME", help="Look in this suite only.")
@click.option(
    "--runner", metavar="NAME", help="Which runner this machine is.  [default: the first]"
)
@click.option(
    "--time",
    "seconds",
    metavar="DURATION",
    callback=_seconds,
    help="Stop after this long, such as 45m.  [default: the config's deadline]",
)
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Keep the logs of each step here.",
)
@config_option
def command(
    good: str,
    bad: str,
    row: str,
    metric: str | None,
    suites: tuple[str, ...],
    runner: str | None,
    seconds: float | None,
    output: Path | None,
    config_file: Path | None,
) -> None:
    """Find the commit that slowed a row.

    The last line names it. The exit status is 1 if no single commit was found.
    """
    from bot.config import Selector, load_config
    from bot.flows.bisect import bisect
    from bot.flows.jobs import make_jobs
    from bot.git import Repo
    from bot.measure.job import Request
    from bot.measure.progress import open_progress
    from bot.report.text import block

    repo, file = Repo.containing(Path.cwd()), config_path(config_file)
    config, path = load_config(file), file.resolve()
    request = Request(
        config=config,
        config_path=str(path.relative_to(repo.path) if path.is_relative_to(repo.path) else path),
        base=repo.commit(good),
        head=repo.commit(bad),
    )
    job = make_jobs(request, suites, [runner] if runner else [], sharded=False)[0]
    rows, limit = Selector(row=row, metric=metric), seconds or config.deadline
    with (
        nullcontext(output) if output else TemporaryDirectory() as logs,
        open_progress() as progress,
    ):
        result = bisect(job, repo, rows, limit, Path(logs).resolve(), progress)
    click.echo(block("\n".join(_conclusion(result, repo))))
    sys.exit(INTERRUPTED if result.outcome == "interrupt" else int(not result.culprit))


def _conclusion(result: "Bisection", repo: "Repo") -> list[str]:
    from bot.report.changes import row_label, signed_percent
    from bot.report.text import inline

    def described(commit: str) -> str:
        return inline(repo.run("log", "-1", "--no-show-signature", "--format=%H %s", commit))

    row = result.row
    if row and result.outcome in ("found", "not-slower"):
        change = inline(f"{row_label(row.key)}: {signed_percent(row.change)}, {row.verdict}.")
        ending = described(result.culprit) if result.culprit else "There is no slowdown to find."
        return [f"{change} The guilty commit is" if result.culprit else change, ending]
    first, last = result.suspects[0], result.suspects[-1]
    if len(result.suspects) > LISTED:
        return [_ENDINGS[result.outcome], f"{len(result.suspects)} commits, {first} to {last}"]
    return [_ENDINGS[result.outcome], *map(described, result.suspects)]
