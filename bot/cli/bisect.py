"""`benchbot bisect`."""

import sys
import time
from dataclasses import replace
from functools import partial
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
@click.option("--good", metavar="REF", help="A commit before the slowdown.")
@click.option("--bad", metavar="REF", help="A commit that has it. Its benchmarks are used for all.")
@click.option("--over-env", metavar="NAME=A,B,C", help="Go through these values, from good to bad.")
@click.option("--over-image", metavar="A,B,C", help="Go through these images, from good to bad.")
@click.option("--row", metavar="GLOB", help="The row's name.  [default: any]")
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
    good: str | None,
    bad: str | None,
    over_env: str | None,
    over_image: str | None,
    row: str | None,
    metric: str | None,
    choice: "Choice",
    seconds: float | None,
    output: Path | None,
    config_file: Path | None,
) -> None:
    """Find the commit, version or image that slowed a row.

    Give --good and --bad, or a list to try on one commit: --bad, or else the working tree.
    The last line names the guilty one. The exit status is 1 if no single one was found.
    """
    from bot.blame.bisect import bisect
    from bot.blame.candidates import of_commits, of_versions
    from bot.commands.local import checked_out, config_of, path_in
    from bot.config import Selector
    from bot.config.experiment import parse_versions
    from bot.execute import open_executor
    from bot.git import Repo
    from bot.job import make_recipe
    from bot.measure.sides.checkout import changed_paths
    from bot.text import block

    versions = parse_versions(over_env, over_image)
    if versions and good:
        raise click.UsageError("a list of versions is measured on one commit, so leave out --good")
    if not (versions or (good and bad)):
        raise click.UsageError("give --good and --bad, or --over-env, or --over-image")
    repo, file = Repo.containing(Path.cwd()), config_path(config_file)
    config_commit = repo.commit(bad) if bad and not config_file else None
    config = config_of(repo, config_commit, file, partial(click.echo, err=True))
    path = path_in(repo, file)
    if bad:
        head = make_recipe(repo, repo.commit(bad), config, path)
    else:
        head = make_recipe(repo, checked_out(repo), config)
        head = replace(head, working_tree=bool(changed_paths(repo)))
    if good:
        job = choice.job(config, path, head, make_recipe(repo, repo.commit(good), config, path))
        candidates = of_commits(job, repo)
    else:
        job = choice.job(config, path, head.with_settings(versions[-1]), None)
        job.check_images()
        candidates = of_versions(head, versions)
    if seconds:
        job = replace(job, deadline=time.time() + seconds)
    with (
        measuring(output) as (logs, progress),
        open_executor(repo, progress, many_jobs=True) as executor,
    ):
        result = bisect(job, candidates, executor, Selector(row=row, metric=metric), logs)
    click.echo(block("\n".join(_conclusion(result, repo))))
    sys.exit(INTERRUPTED if result.interrupted else int(not result.culprit))


def _conclusion(result: "Bisection", repo: "Repo") -> list[str]:
    from bot.report.changes import row_label, signed_percent
    from bot.text import inline

    def described(name: str) -> str:
        if result.noun != "commit":
            return inline(name)
        if name in result.subjects:
            return inline(f"{name} {result.subjects[name]}")
        return inline(repo.run("log", "-1", "--no-show-signature", "--format=%H %s", name))

    row = result.row
    if row and result.end in ("found", "not-slower"):
        change = inline(f"{row_label(row.key)}: {signed_percent(row.change)}, {row.verdict}.")
        if result.culprit:
            lines = [*_why(result), f"{change} {result.conclusion}", described(result.culprit)]
            if result.inside:
                lines += ["It only moves a submodule. In there:", *_conclusion(result.inside, repo)]
            return lines
        warnings = result.comparison.warnings if result.comparison else []
        return [*(inline(f"Warning: {each}") for each in warnings), change, result.conclusion]
    first, last = result.suspects[0], result.suspects[-1]
    if len(result.suspects) > LISTED:
        return [result.conclusion, f"{len(result.suspects)} {result.noun}s, {first} to {last}"]
    return [result.conclusion, *map(described, result.suspects)]


def _why(result: "Bisection") -> list[str]:
    from bot.report.context import Context
    from bot.report.digest import Digest
    from bot.report.why import as_text
    from bot.text import inline

    words = Digest(result.comparison, Context()).why if result.comparison else []
    return [inline(f"Why: {as_text(words)}")] if words else []
