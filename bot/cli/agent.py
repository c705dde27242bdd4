"""`benchbot agent`: what a runner's container is started with. It is not for users."""

import click


@click.command("agent", hidden=True)
@click.argument("side", expose_value=False)
def command() -> None:
    """Work for the runner, over standard input and output. SIDE names it in a list of processes."""
    from bot.measure.places.agent import serve

    serve()
