"""`benchbot calibrate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bot.cli.measuring import INTERRUPTED, choice_options, measuring
from bot.cli.options import config_option, config_path

if TYPE_CHECKING:
    from bot.commands.local import Choice


@click.command("calibrate", short_help="Measure this runner's noise, and what a run will cost.")
@choice_options
@click.option(
    "--rounds",
    type=click.IntRange(3, 1000),
    default=12,
    show_default=True,
    metavar="N",
    help="Rounds of each benchmark, whatever its `time`.",
)
@config_option
def command(choice: "Choice", rounds: int, config_file: Path | None) -> None:
    """Build the working tree twice, and measure it against itself.

    Shows each row's noise, the smallest change that a run can detect, and what a run will cost.
    Where the two builds really differ, it prints the `rows:` thresholds to paste.
    """
    from bot.cli.calibration_text import describe, failures
    from bot.commands.calibrate import calibrate, calibration_job
    from bot.git import Repo

    repo = Repo.containing(Path.cwd())
    job = calibration_job(config_path(config_file), repo, choice, rounds)
    with measuring(None) as (logs, progress):
        calibration = calibrate(job, repo, logs, progress)
    click.echo(describe(calibration))
    if calibration.measurement.interrupted:
        sys.exit(INTERRUPTED)
    sys.exit(1 if failures(calibration) else 0)
