"""`benchbot calibrate`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from bot.cli.options import config_option, config_path

INTERRUPTED = 130


@click.command("calibrate", short_help="Measure this runner's noise, and what a run will cost.")
@click.option(
    "--runner", metavar="NAME", help="Which runner this machine is.  [default: the first]"
)
@click.option("--suite", "suites", metavar="NAME", multiple=True, help="Only these suites.")
@click.option(
    "--rounds",
    type=click.IntRange(3, 1000),
    default=12,
    show_default=True,
    metavar="N",
    help="Rounds of each benchmark, whatever its `time`.",
)
@config_option
def command(
    runner: str | None, suites: tuple[str, ...], rounds: int, config_file: Path | None
) -> None:
    """Build the working tree twice, and measure it against itself.

    Shows each row's noise, the smallest change that a run can detect, and what a run will cost.
    Where the two builds really differ, it prints the `rows:` thresholds to paste.
    """
    from bot.cli.calibration_text import describe, failures
    from bot.flows.calibrate import calibrate, plan_calibration
    from bot.git import Repo
    from bot.measure.progress import open_progress

    repo = Repo.containing(Path.cwd())
    job = plan_calibration(config_path(config_file), repo, suites, runner)
    try:
        with TemporaryDirectory(prefix="benchbot-logs-") as logs, open_progress() as progress:
            calibration = calibrate(job, rounds, repo, Path(logs), progress)
    except KeyboardInterrupt:
        click.echo("Interrupted before anything was measured.", err=True)
        sys.exit(INTERRUPTED)
    click.echo(describe(calibration))
    if any(each.stopped == "interrupt" for each in calibration.measurement.head.benchmarks):
        sys.exit(INTERRUPTED)
    sys.exit(1 if failures(calibration) else 0)
