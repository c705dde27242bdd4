"""`benchbot changes`."""

import json
from pathlib import Path

import click

from bot.cli.options import (
    config_option,
    format_option,
    json_option,
    last_option,
    name_option,
    optional_config,
    warn,
)


@click.command()
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help="Show every row, and also gains, undone steps and changes of the machine.",
)
@name_option
@last_option
@format_option
@config_option
@json_option
def command(
    folder: Path | None,
    everything: bool,
    name: str | None,
    last: int | None,
    format_name: str | None,
    config_file: Path | None,
    as_json: bool,
) -> None:
    """Find the regressions that still stand in the stored history, the costliest first.

    With DIR, find them in that folder's result files, taken in name order.
    """
    from bot.commands.timelines import folder_timelines, stored_timelines
    from bot.git import Repo
    from bot.report.changes import changes_text
    from bot.report.changes_json import changes_json
    from bot.trends.changes import find_changes
    from bot.trends.ranking import rank

    if folder and name:
        raise click.UsageError("--name chooses among stored runs, so it does not go with DIR")
    if format_name and not folder:
        raise click.UsageError("--format is for the files of DIR")
    config = optional_config(config_file)
    if folder:
        timelines = folder_timelines(folder, format_name, config, warn, last)
    else:
        timelines = stored_timelines(Repo.containing(Path.cwd()), config, warn, name, last)
    groups = find_changes(timelines, config)
    if as_json:
        click.echo(json.dumps(changes_json(groups), indent=2))
    else:
        click.echo(changes_text(rank(groups), timelines, everything=everything))
