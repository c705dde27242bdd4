"""`benchbot probe`: what `doctor` starts a runner's container with. It is not for users."""

from pathlib import Path

import click


@click.command("probe", hidden=True)
@click.argument("file", type=click.Path(readable=False, path_type=Path))
def command(file: Path) -> None:
    """Try the devices and folders that FILE lists."""
    from bot.measure.container_probe import probe_inside_container

    probe_inside_container(file)
