"""`benchbot history`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bot.cli.options import config_option, last_option, name_option, optional_config, warn

if TYPE_CHECKING:
    from bot.git import Repo
    from bot.results import Run


@click.group()
def command() -> None:
    """List, export, import and publish stored runs."""


@command.command("list")
@name_option
@last_option
@config_option
def list_runs(name: str | None, last: int | None, config_file: Path | None) -> None:
    """Show the stored runs, local and remote, oldest first."""
    from bot.columns import aligned

    with _stored_runs(config_file, name, last) as runs:
        table = [("Date (UTC)", "Name", "Runner", "Commit", "Rows", "Failures", "Machine")]
        table += map(_summary, runs)
    click.echo("\n".join(aligned(table, "<" * len(table[0]))))


@command.command("export")
@click.option(
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True),
    default="-",
    metavar="FILE",
    help="[default: standard output]",
)
@name_option
@last_option
@config_option
def export(output: str, name: str | None, last: int | None, config_file: Path | None) -> None:
    """Write every row of the stored runs as CSV."""
    from bot.history.export import write_csv

    with (
        _stored_runs(config_file, name, last) as runs,
        click.open_file(output, "w", encoding="utf-8") as file,
    ):
        write_csv(runs, file)


def _renamed(_ctx: click.Context, _param: click.Parameter, given: list[str]) -> dict[str, str]:
    pairs = [each.rpartition("=") for each in given]
    for old, equals, new in pairs:
        if not (equals and new):
            raise click.BadParameter(f"{old + equals + new!r} is not OLD=SUITE/BENCHMARK")
    return {old: new for old, _, new in pairs}


@command.command("import")
@click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=Path)
@click.option(
    "--name", metavar="NAME", help="Store under this name.  [default: the run's, or main]"
)
@click.option("--runner", metavar="NAME", help="Where they ran.  [default: the only runner]")
@click.option(
    "--suite",
    "suites",
    metavar="OLD=SUITE/BENCHMARK",
    multiple=True,
    callback=_renamed,
    help="Have an old suite's rows continue as those of a benchmark in the config.",
)
@click.option("--push", is_flag=True, help="Publish the data branch afterwards.")
@config_option
def import_files(
    paths: tuple[Path, ...],
    name: str | None,
    runner: str | None,
    suites: dict[str, str],
    push: bool,
    config_file: Path | None,
) -> None:
    """Store github-action-benchmark's data.js, or unified-runtime's saved runs.

    A folder stands for the files in it. Importing a file again adds nothing.
    """
    from bot.commands.import_history import import_runs
    from bot.git import Repo
    from bot.text import counted

    repo, config = Repo.containing(Path.cwd()), optional_config(config_file)
    done = import_runs(repo, config, paths, name=name, runner=runner, suites=suites)
    notes = [
        f"Imported {counted(done.new, 'run')} to the local branch {config.data_branch}",
        f"{done.known:,} already there" if done.known else "",
        f"{done.empty:,} without results left out" if done.empty else "",
    ]
    click.echo("; ".join(filter(None, notes)) + ".")
    if push:
        _publish(repo, config.data_branch)


@command.command("push")
@config_option
def push_runs(config_file: Path | None) -> None:
    """Add the local runs to origin's data branch."""
    from bot.git import Repo

    _publish(Repo.containing(Path.cwd()), optional_config(config_file).data_branch)


def _publish(repo: "Repo", branch: str) -> None:
    from bot.history import publish
    from bot.text import counted

    click.echo(f"Pushed {counted(publish(repo, branch), 'new run')} to origin's {branch}.")


@contextmanager
def _stored_runs(
    config_file: Path | None, name: str | None, last: int | None
) -> Iterator[Iterator["Run"]]:
    from bot.git import Repo
    from bot.history import open_history
    from bot.history.lookup import latest

    config = optional_config(config_file)
    with open_history(Repo.containing(Path.cwd()), config, warn) as history:
        yield history.read(latest(history.require(name), last))


def _summary(run: "Run") -> tuple[str, str, str, str, str, str, str]:
    return (
        f"{run.date:%Y-%m-%d %H:%M}" if run.date else "",
        run.name or "",
        run.runner,
        (run.commit or "")[:10] + ("+dirty" if run.dirty else ""),
        str(sum(len(each.rows) for each in run.benchmarks)),
        str(sum(len(each.failures) for each in run.benchmarks)),
        run.machine.gpu or run.machine.arch or run.machine.cpu or "",
    )
