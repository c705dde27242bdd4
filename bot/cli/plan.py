"""`benchbot plan`: what a pull request would select, and why."""

from pathlib import Path
from typing import TextIO

import click

from bot.cli.options import config_option, config_path
from bot.errors import InputError


@click.command()
@click.option("--description", default="", metavar="TEXT", help="The pull request's description.")
@click.option(
    "--description-file",
    type=click.File(encoding="utf-8", errors="replace"),
    metavar="FILE",
    help="Read the description from a file; - is standard input.",
)
@click.option("--label", "labels", multiple=True, metavar="NAME", help="A label. Repeatable.")
@click.argument("changed", nargs=-1)
@config_option
def command(
    description: str,
    description_file: TextIO | None,
    labels: tuple[str, ...],
    changed: tuple[str, ...],
    config_file: Path | None,
) -> None:
    """Show what a pull request would select, and why.

    CHANGED are the files that it changes, from the repository's root:

    benchbot plan --label benchmarks:gemm $(git diff --name-only main...)
    """
    from bot.config import load_config
    from bot.config.include import FolderFiles
    from bot.github.directives import read_directives
    from bot.github.selection import changes_config, select_for_change

    if description and description_file:
        raise InputError("give --description or --description-file, not both")
    asked = read_directives(description_file.read() if description_file else description, labels)
    path = config_path(config_file)
    config, top = load_config(path), FolderFiles.around(path).top
    files = [_from(top, Path(name)) for name in changed]
    changed_config = changes_config(files, _from(top, path.resolve()), config)
    selection = select_for_change(config, asked, files, config_changed=changed_config)
    if selection.conflict:
        raise InputError(selection.conflict)
    parts = {suite: f" ({', '.join(names)})" for suite, names in selection.touched.items()}
    chosen = [
        f"{suite}{parts.get(suite, '')} on {', '.join(on)}"
        for suite, on in selection.runners_by_suite.items()
    ]
    for title, lines in ("Runs", chosen or ["nothing"]), ("Because", selection.reasons):
        click.echo("\n  ".join([f"{title}:", *lines]))
    if selection.others:
        click.echo(f"Also in the output `selected`: {', '.join(selection.others)}")


def _from(top: Path, file: Path) -> str:
    """A folder, which git lists for a submodule, stands for any file in it."""
    name = file.relative_to(top) if file.is_relative_to(top) else file
    return f"{name}/" if (top / name).is_dir() and not (top / name).is_symlink() else str(name)
