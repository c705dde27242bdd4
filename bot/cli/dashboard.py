"""`benchbot dashboard`."""

from pathlib import Path

import click

from bot.cli.options import config_option, last_option, name_option, optional_config, warn


@click.command()
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="benchbot-dashboard",
    show_default=True,
    metavar="DIR",
    help="Where to write the site.",
)
@click.option(
    "--repo-url",
    metavar="URL",
    help="Where commits link to.  [default: origin, or where a run was imported from]",
)
@name_option
@last_option
@config_option
def command(
    output: Path, repo_url: str | None, name: str | None, last: int | None, config_file: Path | None
) -> None:
    """Write the stored history as a static site."""
    from bot.commands.dashboard import build_dashboard
    from bot.git import Repo

    repo, config = Repo.containing(Path.cwd()), optional_config(config_file)
    page = build_dashboard(repo, config, output, warn, name=name, last=last, repo_url=repo_url)
    click.echo(f"Open {page.resolve().as_uri()}")
