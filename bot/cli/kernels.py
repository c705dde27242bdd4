"""`benchbot kernels`."""

import gc
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bot.cli.options import json_option
from bot.errors import InputError

if TYPE_CHECKING:
    from bot.kernel_results import Kernel, KernelDiff
    from bot.kernels.inventory import Inventory

_PATH = click.Path(exists=True, path_type=Path)
#: A longer name gets a line to itself, and so does not widen the table.
_NAME_WIDTH = 64
_COLOURS = {"worse": "red", "better": "green"}


@click.command("kernels", short_help="List the GPU kernels in built files, or compare two builds.")
@click.argument("path", type=_PATH)
@click.argument("head", type=_PATH, required=False)
@click.option("--target", metavar="CHIP", help="Only the code that runs on this GPU, as gfx942.")
@click.option("--check", is_flag=True, help="Exit with status 1 if a kernel is worse in HEAD.")
@json_option
def command(path: Path, head: Path | None, target: str | None, check: bool, as_json: bool) -> None:
    """Show the registers, spills and occupancy of the AMD GPU kernels in a file or folder.

    With HEAD, show what changed from PATH to HEAD, worst first. It needs no GPU and no ROCm.
    """
    if check and not head:
        raise click.UsageError("--check compares two builds, so it needs two paths")
    # Kernels hold no cycles, and searching them for some is slow on large libraries.
    gc.disable()
    from bot.kernels.changes import compare_kernels
    from bot.kernels.wording import change_data

    if not head:
        kernels = _read(path, target).kernels()
        _print_json(kernels=kernels) if as_json else _print_kernels(kernels)
        return
    before, after = _read(path, target), _read(head, target)
    if check and not after.compiled:
        cure = "; without --target, the targets that are there are listed" if target else ""
        raise InputError(f"--check has no kernel to check in {head}{cure}")
    diff = compare_kernels(before, after)
    if as_json:
        _print_json(same=diff.same, kernels=[change_data(each) for each in diff.changes])
    else:
        _print_changes(diff)
    sys.exit(int(check and any(each.status == "worse" for each in diff.changes)))


def _read(path: Path, target: str | None) -> "Inventory":
    from bot.demangle import demangle
    from bot.kernels.inventory import take_inventory
    from bot.kernels.targets import chip_of
    from bot.text import inline

    root = path if path.is_dir() else path.parent
    chip = chip_of(target.lower()) if target else None
    inventory = take_inventory([path], root, demangle, chip=chip)
    for warning in inventory.warnings:
        click.echo(f"Warning: in {inline(f'{root}, {warning}')}", err=True)
    if not inventory.compiled:
        wanted = f"kernels for {chip}" if chip else "AMD GPU kernels"
        click.echo(f"Warning: no {inline(f'{wanted} in {path}')}", err=True)
    return inventory


def _print_json(**fields: object) -> None:
    import json

    import msgspec

    # As text, a name must not reach a terminal or a runner's log with escapes or commands in it.
    text = msgspec.json.encode({"version": 1, **fields}).decode()
    click.echo(
        (text if text.isascii() else json.dumps(json.loads(text))).replace("##[", r"#\u0023[")
    )


def _print_kernels(kernels: list["Kernel"]) -> None:
    from bot.kernels.wording import HEADINGS, cells
    from bot.text import counted

    if not kernels:
        return
    kernels.sort(key=lambda k: (-k.vgpr_spills, -k.scratch, k.waves or 0, k.name, k.target))
    rows = [
        [label, k.target, *cells(k)] for label, k in zip(_labels(kernels), kernels, strict=True)
    ]
    click.echo("\n".join(_table(["Kernel", "Target", *HEADINGS], rows)))
    spilling = sum(bool(each.vgpr_spills) for each in kernels)
    click.secho(f"\n{counted(len(kernels), 'kernel')}, {spilling:,} with VGPR spills", bold=True)


def _print_changes(diff: "KernelDiff") -> None:
    from bot.kernels.wording import HEADINGS, change_cells, tally

    labels = _labels([each.kernel for each in diff.changes])
    rows = [
        [f"{each.status:7}  {label}", each.kernel.target, *change_cells(each)]
        for label, each in zip(labels, diff.changes, strict=True)
    ]
    if rows:
        heading, *lines = _table([f"{'':9}Kernel", "Target", *HEADINGS], rows)
        click.echo(heading)
        for line, change in zip(lines, diff.changes, strict=True):
            click.secho(line, fg=_COLOURS.get(change.status))
        click.echo()
    click.secho(f"Kernels: {tally(diff)}", bold=True)


def _labels(kernels: Sequence["Kernel"]) -> list[str]:
    from bot.kernels.names import short_names

    short = short_names({each.name for each in kernels})
    return [short[k.name] + (f" ({k.variant})" if k.variant else "") for k in kernels]


def _table(headings: list[str], rows: list[list[str]]) -> Iterator[str]:
    """One item for the headings, and one for each row."""
    from bot.text import block, clip, inline

    names = [block(inline(clip(row[0], 300))) for row in (headings, *rows)]
    name_width = max(len(name) for name in names if len(name) <= _NAME_WIDTH)
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    for name, (_, target, *figures) in zip(names, (headings, *rows), strict=True):
        start = name.ljust(name_width) if len(name) <= name_width else f"{name}\n{'':{name_width}}"
        yield "  ".join([start, target.ljust(widths[1]), *map(str.rjust, figures, widths[2:])])
