"""`benchbot init`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from bot.commands.init.detect_project import DetectedProject

NEXT = """
Next:
  1. Read .github/benchbot.yml. {check}
  2. Get a first report on this machine, your working tree against the default branch:
       benchbot run               in the ROCm container, with Docker or Podman
       benchbot run --in-place    without a container or a GPU, with the tools installed here
  3. On the GPU machine, add a self-hosted GitHub runner, and let `benchbot doctor` check it.
  4. Merge these files into the default branch, then comment /benchmark on a pull request.
     Nothing runs unasked, and the check passes, until a suite has `paths`."""


@click.command("init")
@click.option("--force", is_flag=True, help="Overwrite files that exist. Your edits are lost.")
@click.option(
    "--action",
    metavar="OWNER/REPO@REF",
    help="Point the workflows, new or existing, at this copy of benchbot's action.",
)
def command(force: bool, action: str | None) -> None:
    """Write a starter config and the workflows.

    In a CMake project it runs CMake once, into a temporary folder, to learn the targets.
    """
    from bot.assets import ACTION
    from bot.commands.init.set_up import set_up
    from bot.git import Repo

    done = set_up(Repo.containing(Path.cwd()), action, force=force)
    if done.project:
        _tell_findings(done.project)
    for name in done.written:
        click.echo(f"Wrote {name}")
    for name in done.repointed:
        click.echo(f"Pointed {name} at {action}")
    for name in done.kept:
        click.echo(f"Kept {name}, which exists")
    if not done.project:
        return
    check = "Check its commands and image." if done.project.suites else "Put your command in `run`."
    click.echo(NEXT.format(check=check))
    if not action:
        click.echo(f"     The workflows use {ACTION}. To name your own copy:")
        click.echo("       benchbot init --action OWNER/REPO@REF")
    click.echo("\nOptional workflows, to copy into .github/workflows/:")
    click.echo("\n".join(f"  {path}" for path in done.optional))


def _tell_findings(project: "DetectedProject") -> None:
    for suite in project.suites:
        click.echo(f"Found {suite.about}: {', '.join(suite.benchmarks)}")
    if not project.suites:
        click.echo("Found no Google Benchmark target, pytest-benchmark test or HIP program.")
    for note in project.notes:
        click.echo(note)
