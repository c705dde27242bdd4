"""`benchbot bisect`."""

import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bot.cli.measuring import INTERRUPTED, choice_options, measuring
from bot.cli.options import config_option, config_path

if TYPE_CHECKING:
    from bot.blame.bisect import Bisection
    from bot.commands.local import Choice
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
    from bot.blame.bisect import bisect
    from bot.commands.local import path_in
    from bot.config import Selector, load_config
    from bot.execute import open_executor
    from bot.git import Repo
    from bot.job import make_recipe
    from bot.text import block

    repo, file = Repo.containing(Path.cwd()), config_path(config_file)
    config, path = load_config(file), path_in(repo, file)
    base, head = (make_recipe(repo, repo.commit(ref), config, path) for ref in (good, bad))
    job = choice.job(config, path, head, base)
    if seconds:
        job = replace(job, deadline=time.time() + seconds)
    with (
        measuring(output) as (logs, progress),
        open_executor(repo, progress, many_jobs=True) as executor,
    ):
        result = bisect(job, executor, Selector(row=row, metric=metric), logs)
    click.echo(block("\n".join(_conclusion(result, repo))))
    sys.exit(INTERRUPTED if result.end == "interrupt" else int(not result.culprit))


def _conclusion(result: "Bisection", repo: "Repo") -> list[str]:
    from bot.report.changes import row_label, signed_percent
    from bot.text import inline

    def described(commit: str) -> str:
        return inline(repo.run("log", "-1", "--no-show-signature", "--format=%H %s", commit))

    row = result.row
    if row and result.end in ("found", "not-slower"):
        change = inline(f"{row_label(row.key)}: {signed_percent(row.change)}, {row.verdict}.")
        if result.culprit:
            return [*_why(result), f"{change} {result.conclusion}", described(result.culprit)]
        return [change, result.conclusion]
    first, last = result.suspects[0], result.suspects[-1]
    if len(result.suspects) > LISTED:
        return [result.conclusion, f"{len(result.suspects)} commits, {first} to {last}"]
    return [result.conclusion, *map(described, result.suspects)]


def _why(result: "Bisection") -> list[str]:
    from bot.report.context import Context
    from bot.report.digest import Digest
    from bot.report.why import as_text
    from bot.text import inline

    words = Digest(result.comparison, Context()).why if result.comparison else []
    return [inline(f"Why: {as_text(words)}")] if words else []
