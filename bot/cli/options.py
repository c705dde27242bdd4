"""What several subcommands share: options, finding the config, and warnings."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from bot.config import Config

DEFAULT_CONFIG = Path(".github/benchbot.yml")

config_option = click.option(
    "--config",
    "config_file",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help=f"The config.  [default: {DEFAULT_CONFIG}]",
)
output_option = click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Also write report.md, report.html and report.json here.",
)
format_option = click.option(
    "--format", "format_name", metavar="NAME", help="The files' format.  [default: detected]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
name_option = click.option("--name", metavar="NAME", help="Only the runs stored under this name.")
last_option = click.option(
    "--last",
    type=click.IntRange(min=1),
    metavar="N",
    help="Only the last N runs of each name and runner.",
)


def warn(problem: str) -> None:
    from bot.text import inline

    click.echo(f"Warning: {inline(problem)}", err=True)


def project_root() -> Path:
    """The top of the git repository around the current folder, else that folder."""
    here = Path.cwd()
    return next((each for each in (here, *here.parents) if (each / ".git").exists()), here)


def config_path(given: Path | None) -> Path:
    if given:
        return given
    return DEFAULT_CONFIG if DEFAULT_CONFIG.exists() else project_root() / DEFAULT_CONFIG


def optional_config(given: Path | None) -> "Config":
    """The config for a command that also works without one."""
    from bot.config import Config, load_config

    path = config_path(given)
    return load_config(path) if given or path.exists() else Config()
