"""`benchbot measure`: what a runner's container is started with. It is not for users."""

from pathlib import Path

import click


@click.command("measure", hidden=True)
@click.argument("order", type=click.Path(dir_okay=False, path_type=Path))
def command(order: Path) -> None:
    """Carry out the ORDER that the host wrote."""
    from bot.measure.orders import carry_out_inside_container

    carry_out_inside_container(order)
