"""What the subcommands that read stored runs share."""

import click

name_option = click.option("--name", metavar="NAME", help="Only the runs stored under this name.")
last_option = click.option(
    "--last",
    type=click.IntRange(min=1),
    metavar="N",
    help="Only the last N runs of each name and runner.",
)


def warn(problem: str) -> None:
    from bot.report.text import inline

    click.echo(f"Warning: {inline(problem)}", err=True)
