"""`benchbot check`."""

from pathlib import Path

import click

from bot.cli.options import config_option, config_path, format_option, output_option
from bot.errors import InputError


@click.command("check")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--gpu", default="", metavar="NAME", help="The model or gfx target that they ran on.")
@click.option("--runner", default="", metavar="NAME", help="The runner that they are from.")
@click.option("--suite", default="", metavar="NAME", help="The suite that they are from.")
@click.option("--benchmark", default="", metavar="NAME", help="The benchmark that they are from.")
@click.option("--update", is_flag=True, help="Rewrite the config's limits to fit them.")
@click.option(
    "--headroom", metavar="PERCENT", help="The room that --update leaves.  [default: 10%]"
)
@format_option
@config_option
@output_option
def command(
    files: tuple[Path, ...],
    update: bool,
    headroom: str | None,
    format_name: str | None,
    config_file: Path | None,
    output: Path | None,
    **origin: str,
) -> None:
    """Hold result files or saved runs against the budgets."""
    from bot.cli.output import context_for, finish
    from bot.commands.check import FileOrigin, check_results, load_results, update_budgets
    from bot.config import load_config

    room = _parse_headroom(headroom, update=update)
    path = config_path(config_file)
    config = load_config(path)
    if not config.budgets:
        raise InputError(f"{path} has no `budgets`; add one, such as {{metric: time, max: 370 ms}}")
    runs = load_results(files, format_name, FileOrigin(**origin), config)
    comparison = check_results(runs, config)
    if update:
        for change in update_budgets(path, runs, config, room) or ["no limit was changed"]:
            click.echo(f"{path}: {change}")
        click.echo()
        comparison = check_results(runs, load_config(path))
    finish(comparison, context_for(config, reproduce=False), output)


def _parse_headroom(text: str | None, *, update: bool) -> float:
    from bot.budgets.refit import DEFAULT_HEADROOM
    from bot.config.fields import parse_percent

    if text is None:
        return DEFAULT_HEADROOM
    if not update:
        raise InputError("--headroom has no effect without --update; add that, or leave it out")
    try:
        return parse_percent(text)
    except ValueError as error:
        raise InputError(f"--headroom: {error}") from None
