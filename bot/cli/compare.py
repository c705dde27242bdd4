"""`benchbot compare`."""

import gc
from pathlib import Path

import click

from bot.cli.options import config_option, format_option, optional_config, output_option

MAX_COLUMNS = 50


@click.command("compare", short_help="Compare result files or traces.")
@click.argument("reference", type=click.Path(path_type=Path))
@click.argument("others", nargs=-1, required=True, type=click.Path(path_type=Path))
@format_option
@click.option(
    "--history",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Earlier result files, in name order, to learn each row's noise from.",
)
@config_option
@output_option
def command(
    reference: Path,
    others: tuple[Path, ...],
    format_name: str | None,
    history: Path | None,
    config_file: Path | None,
    output: Path | None,
) -> None:
    """Compare result files, workload directories, traces or saved runs with REFERENCE.

    Every column shows its change against REFERENCE, and the last gets the verdicts.
    For traces of torch.profiler or rocprofv3, it also says where the last lost its time.
    """
    if len(others) >= MAX_COLUMNS:
        raise click.UsageError(f"at most {MAX_COLUMNS} files; give earlier ones with --history")
    # Rows hold no cycles, and searching them for some takes a third of the time on large files.
    gc.disable()
    from bot.cli.output import context_for, finish
    from bot.commands.compare import compare_files

    config = optional_config(config_file)
    comparison = compare_files([reference, *others], format_name, config, history)
    finish(comparison, context_for(config, reproduce=False), output)
