"""What the commands that measure have in common."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from bot.measure.progress import Progress

INTERRUPTED = 130


def choice_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options that say what to measure, which the command gets as one `choice`."""

    @click.option("--runner", metavar="NAME", help="This machine's runner.  [default: the first]")
    @click.option("--suite", "suites", metavar="NAME", multiple=True, help="Only these suites.")
    @click.option(
        "--benchmark",
        "benchmarks",
        metavar="GLOB",
        multiple=True,
        help="Only these benchmarks or variants.",
    )
    @click.option("--in-place", is_flag=True, help="Ignore the runner's image, GPUs and launcher.")
    @wraps(command)
    def with_choice(
        suites: list[str], runner: str | None, in_place: bool, benchmarks: list[str], **rest: Any
    ) -> None:
        from bot.commands.local import Choice

        command(choice=Choice(suites, runner, in_place, benchmarks), **rest)

    return with_choice


def experiment_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds each side's variables and image, which the command gets as one `experiment`."""

    @click.option("--base-env", metavar="K=V", multiple=True, help="Only for base.")
    @click.option("--head-env", metavar="K=V", multiple=True, help="Only for head.")
    @click.option("--base-image", metavar="REF", help="Base's image, in place of the runner's.")
    @click.option("--head-image", metavar="REF", help="Head's image, in place of the runner's.")
    @wraps(command)
    def with_experiment(
        base_env: list[str],
        head_env: list[str],
        base_image: str | None,
        head_image: str | None,
        **rest: Any,
    ) -> None:
        from bot.config.experiment import Experiment, Settings

        base, head = Settings.parse(base_env, base_image), Settings.parse(head_env, head_image)
        command(experiment=Experiment(base, head), **rest)

    return with_experiment


@contextmanager
def measuring(output: Path | None) -> Iterator[tuple[Path, "Progress"]]:
    """A folder for the logs, which is kept only if it is `output`, and a display of progress."""
    from bot.measure.progress import open_progress
    from bot.measure.scratch import Scratch

    try:
        with ExitStack() as stack:
            folder = output or stack.enter_context(closing(Scratch())).root
            yield folder.resolve(), stack.enter_context(open_progress())
    except KeyboardInterrupt:
        click.echo("Interrupted before anything was measured.", err=True)
        sys.exit(INTERRUPTED)
