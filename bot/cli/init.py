"""`benchbot init`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from bot.commands.init.detect_project import DetectedProject

NO_ACTION = """\
This benchbot was not installed from GitHub, so the workflows cannot start yet. Name your copy:
  benchbot init --action OWNER/REPO@COMMIT"""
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
@click.option("--force", is_flag=True, help="Rewrite benchbot's own files. Your edits are lost.")
@click.option(
    "--action",
    metavar="OWNER/REPO@REF",
    help="Point the workflows, new or existing, at this copy of benchbot's action.",
)
def command(force: bool, action: str | None) -> None:
    """Write a starter config and the workflows.

    In a CMake project it runs CMake once, into a temporary folder, to learn the targets.
    """
    from bot.action_source import installed_action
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
    if not action and any("/workflows/" in name for name in done.written):
        source = installed_action()
        click.echo(f"The workflows use {source}, which this benchbot is." if source else NO_ACTION)
    if not done.project:
        return
    check = "Check its commands and image." if done.project.suites else "Put your command in `run`."
    click.echo(NEXT.format(check=check))
    click.echo("\nOptional workflows, to copy into .github/workflows/ before `init --action`:")
    click.echo("\n".join(f"  {path}" for path in done.optional))


def _tell_findings(project: "DetectedProject") -> None:
    for suite in project.suites:
        click.echo(f"Found {suite.about}: {', '.join(suite.benchmarks)}")
    if not project.suites:
        click.echo("Found no Google Benchmark target, pytest-benchmark test or HIP program.")
    for note in project.notes:
        click.echo(note)
