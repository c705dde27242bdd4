"""`benchbot bisect`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bot.cli.measuring import INTERRUPTED, choice_options, measuring
from bot.cli.options import config_option, config_path

if TYPE_CHECKING:
    from bot.flows.bisect import Bisection
    from bot.flows.local import Choice
    from bot.git import Repo

LISTED = 20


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
@choice_options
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
    choice: "Choice",
    seconds: float | None,
    output: Path | None,
    config_file: Path | None,
) -> None:
    """Find the commit that slowed a row.

    The last line names it. The exit status is 1 if no single commit was found.
    """
    from bot.config import Selector, load_config
    from bot.flows.bisect import bisect
    from bot.flows.local import path_in
    from bot.git import Repo
    from bot.measure.job import Request
    from bot.report.text import block

    repo, file = Repo.containing(Path.cwd()), config_path(config_file)
    config = load_config(file)
    request = Request(
        config=config,
        config_path=path_in(repo, file),
        base=repo.commit(good),
        head=repo.commit(bad),
    )
    job = choice.job(request)
    rows, limit = Selector(row=row, metric=metric), seconds or config.deadline
    with measuring(output) as (logs, progress):
        result = bisect(job, repo, rows, limit, logs, progress)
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
        if result.culprit:
            return [f"{change} {result.ending}", described(result.culprit)]
        return [change, result.ending]
    first, last = result.suspects[0], result.suspects[-1]
    if len(result.suspects) > LISTED:
        return [result.ending, f"{len(result.suspects)} commits, {first} to {last}"]
    return [result.ending, *map(described, result.suspects)]
