"""`benchbot run`."""

import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bot.cli.measuring import INTERRUPTED, choice_options, experiment_options, measuring
from bot.cli.options import config_option, config_path, output_option

if TYPE_CHECKING:
    from bot.commands.run import Arguments

_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


@click.command("run", short_help="Measure base and head, interleaved, and compare them.")
@click.option("--base", metavar="REF", help="[default: the merge base with the default branch]")
@click.option("--head", metavar="REF", help="[default: the working tree]")
@choice_options
@click.option("--filter", metavar="REGEX", help="Only the rows whose names this is found in.")
@click.option("--compare", metavar="NAME[:N]", multiple=True, help="Add a saved run as a column.")
@click.option("--save", metavar="NAME", help="Store head's run on the data branch.")
@click.option("--push", is_flag=True, help="Publish what --save stored.")
@experiment_options
@click.option("--base-input", metavar="DIR", type=_FOLDER, help="Base's prebuilt files.")
@click.option("--head-input", metavar="DIR", type=_FOLDER, help="Head's prebuilt files.")
@click.option(
    "--parallel",
    metavar="N",
    type=click.IntRange(1, 256),
    help="Measure up to N benchmarks at once.  [default: the runner's]",
)
@click.option("--rebuild", is_flag=True, help="Use no kept build, and no compiler cache.")
@click.option("--keep", is_flag=True, help="Leave both checkouts, and print where they are.")
@config_option
@output_option
def command(config_file: Path | None, output: Path | None, **given: Any) -> None:
    """Build base and head apart from your checkout, measure them in turns, and compare.

    With a side's -env or -image and no --base, two settings of head are compared.
    """
    from bot.cli.output import context_for, show
    from bot.commands.run import Arguments, run, save
    from bot.compare import gate
    from bot.git import Repo

    arguments = Arguments(
        config_file=config_path(config_file), config_given=bool(config_file), **given
    )
    if arguments.push and not arguments.save:
        raise click.UsageError("--push publishes a saved run, so it needs --save NAME")
    repo = Repo.containing(Path.cwd())
    with measuring(output) as (folder, progress):
        result = run(arguments, repo, folder, progress)
    context = context_for(
        result.config,
        parameters=_parameters(arguments),
        reference_note=result.reference_note,
        run_options=_run_options(arguments),
    )
    show(result.comparison, context, output)
    for side, checkout in result.left:
        click.echo(f"The checkout of {side} is in {checkout}", err=True)
    if arguments.save:
        click.echo("\n".join(save(result, repo, arguments.save, push=arguments.push)), err=True)
    sys.exit(
        INTERRUPTED if result.measurement.interrupted else int(not gate.passes(result.comparison))
    )


def _parameters(arguments: "Arguments") -> str:
    """What the title shows."""
    options = {
        "--benchmark": arguments.choice.benchmarks,
        "--filter": [arguments.filter],
        "--compare": arguments.compare,
    }
    return shlex.join([*arguments.choice.suites, *_words(options), *arguments.experiment.words()])


def _run_options(arguments: "Arguments") -> list[str]:
    """What a command that measures one row again must repeat."""
    options: dict[str, Sequence[object]] = {
        "--config": [arguments.config_file] if arguments.config_given else [],
        "--base-input": [arguments.base_input],
        "--head-input": [arguments.head_input],
    }
    in_place = ["--in-place"] if arguments.choice.in_place else []
    return [*in_place, *_words(options), *arguments.experiment.words()]


def _words(options: Mapping[str, Sequence[object]]) -> list[str]:
    given = ((flag, value) for flag, values in options.items() for value in values if value)
    return [str(word) for pair in given for word in pair]
