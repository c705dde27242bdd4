"""`benchbot kernels`."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bot.cli.options import json_option, warn
from bot.errors import InputError

if TYPE_CHECKING:
    from bot.kernel_results import Kernel, KernelChange, KernelDiff
    from bot.kernels.changes import Changed
    from bot.kernels.compiled import Compiled
    from bot.kernels.inventory import Inventory
    from bot.kernels.listing import Listing

_PATH = click.Path(exists=True, path_type=Path)
#: A longer name gets a line to itself, and so does not widen the table.
_NAME_WIDTH = 64
_COLOURS = {"worse": "red", "better": "green"}
_DIFF_COLOURS = {"-": "red", "+": "green", "@": "cyan"}
_DISASSEMBLY_SECONDS = 60
#: Kernels are printed this many at a time, since the JSON of a library takes tens of megabytes.
_JSON_BATCH = 64


@click.command("kernels", short_help="List the GPU kernels in built files, or compare two builds.")
@click.argument("path", type=_PATH)
@click.argument("head", type=_PATH, required=False)
@click.option("--target", metavar="CHIP", help="Only what runs on this GPU, as gfx942 or sm_90.")
@click.option("--check", is_flag=True, help="Exit with status 1 if a kernel is worse in HEAD.")
@click.option("--diff", "glob", metavar="GLOB", help="Show these kernels' assembly as a diff.")
@json_option
def command(
    path: Path, head: Path | None, target: str | None, check: bool, glob: str | None, as_json: bool
) -> None:
    """Show the registers, spills and occupancy of the GPU kernels in a file or folder.

    With HEAD, show what changed from PATH to HEAD, worst first. It needs no GPU, ROCm or CUDA.
    Where there is an llvm-objdump or nvdisasm, it also says what changed in their instructions.
    """
    if (check or glob is not None) and not head:
        flag = "--check" if check else "--diff"
        raise click.UsageError(f"{flag} compares two builds, so it needs two paths")
    if glob is not None and as_json:
        raise click.UsageError("--diff prints text, so it does not go with --json")
    # Kernels have no reference cycles, and garbage collection is slow on large libraries.
    gc.disable()
    atexit.register(gc.freeze)  # Python collects once more as it exits
    if not head:
        kernels = _read(path, target, fingerprints=False).kernels()
        _print_json(kernels) if as_json else _print_kernels(kernels)
        return
    from bot.kernels.changes import compare_kernels, worst_first
    from bot.kernels.instructions import add_instructions, affordable
    from bot.kernels.wording import change_data

    before, after = _read(path, target), _read(head, target)
    for where, inventory in (head, after), (path, before):
        if check and not inventory.compiled:
            cure = "; without --target, the targets that are there are listed" if target else ""
            raise InputError(f"--check has no kernel to check in {where}{cure}")
    diff, paired = compare_kernels(before, after)
    if glob is not None:
        _print_assembly(_matching(glob, paired, before, after), path, head)
    else:
        chosen = affordable(paired)
        add_instructions(chosen, *_listings(chosen, path, head, with_text=False))
        diff.changes = worst_first(diff.changes)
        if as_json:
            _print_json([change_data(each) for each in diff.changes], same=diff.same)
        else:
            _print_changes(diff)
    if check:
        _check(diff, before, after)


def _check(diff: "KernelDiff", base: "Inventory", head: "Inventory") -> None:
    """Exit with 1 if a kernel is worse, and with 2 if some were not compared."""
    from bot.kernels.changes import gaps_in

    if diff.counts["worse"]:
        sys.exit(1)
    if base.warnings or head.warnings:
        raise InputError("--check could not read every kernel; the warnings say why")
    if gap := next(gaps_in(diff, head), None):
        raise InputError(f"--check could not compare every kernel: {gap}")


def _root(path: Path) -> Path:
    return path if path.is_dir() else path.parent


def _listings(
    changes: Sequence["Changed"], base: Path, head: Path, *, with_text: bool
) -> list[list["Listing | str"]]:
    if not changes:
        return [[], []]
    from concurrent.futures import ThreadPoolExecutor

    from bot.disassembly import Wanted, disassemble

    def of_side(kernels: list["Compiled"], path: Path) -> list["Listing | str"]:
        wanted = [Wanted.of(each, with_text=with_text) for each in kernels]
        return disassemble(wanted, _root(path), os.environ, _DISASSEMBLY_SECONDS)

    sides = [each.base for each in changes], [each.head for each in changes]
    with ThreadPoolExecutor() as pool:
        return list(pool.map(of_side, sides, (base, head)))


def _matching(glob: str, paired: list["Changed"], *sides: "Inventory") -> list["Changed"]:
    """A glob may match the symbol, the full name or a short form of it."""
    from fnmatch import fnmatchcase

    from bot.kernels.names import spellings
    from bot.text import inline

    symbols = {each.kernel.name: each.kernel.symbol for side in sides for each in side.compiled}
    names = {
        name
        for name, symbol in symbols.items()
        if any(each == glob or fnmatchcase(each, glob) for each in (symbol, *spellings(name)))
    }
    if not names:
        raise InputError(f"no kernel matches {inline(glob)}; try it with a * at each end")
    found = [each for each in paired if names & {each.base.kernel.name, each.head.kernel.name}]
    if not found:
        click.echo("The kernels that match are the same, or only one side has them.", err=True)
    return found


def _print_assembly(changes: list["Changed"], base: Path, head: Path) -> None:
    from bot.kernels.instructions import affordable
    from bot.kernels.listing import whole_diff
    from bot.text import block, counted, inline

    chosen, problems = affordable(changes), []
    if more := len(changes) - len(chosen):
        problems.append(f"{counted(more, 'more kernel')} did not fit the limit; narrow the glob")
    for each, old, new in zip(chosen, *_listings(chosen, base, head, with_text=True), strict=True):
        names = _title(base, each.base.kernel), _title(head, each.head.kernel)
        if isinstance(old, str) or isinstance(new, str):
            problems.append(f"{names[1]} has no assembly: {old if isinstance(old, str) else new}")
        elif old.text == new.text:
            click.echo(f"The instructions of {names[1]} are the same.", err=True)
        else:
            for line in whole_diff(old, new, names):
                click.secho(block(inline(line)), fg=_DIFF_COLOURS.get(line[0]))
    if problems:
        raise InputError(problems[0])


def _title(path: Path, kernel: "Kernel") -> str:
    from bot.text import inline

    variant = f" ({kernel.variant})" if kernel.variant else ""
    return inline(f"{path}: {kernel.name}{variant} for {kernel.target}")


def _read(path: Path, target: str | None, *, fingerprints: bool = True) -> "Inventory":
    from bot.demangle import early_demangler
    from bot.kernels.inventory import take_inventory
    from bot.kernels.targets import chip_of

    root = _root(path)
    chip = chip_of(target.lower()) if target else None
    with early_demangler() as demangle:
        inventory = take_inventory([path], root, demangle, chip=chip, fingerprints=fingerprints)
    for warning in inventory.warnings:
        warn(f"in {root}, {warning}")
    if not inventory.compiled:
        wanted = f"kernels for {chip}" if chip else "GPU kernels"
        warn(f"no {wanted} in {path}")
    return inventory


def _print_json(kernels: Sequence[object], **fields: object) -> None:
    from msgspec.json import encode

    click.echo(encode({"version": 1, **fields, "kernels": []}).removesuffix(b"]}"), nl=False)
    for start in range(0, len(kernels), _JSON_BATCH):
        items = _escaped(encode(kernels[start : start + _JSON_BATCH]))[1:-1]
        click.echo(b"," + items if start else items, nl=False)
    click.echo(b"]}")


def _escaped(data: bytes) -> bytes:
    """JSON whose names cannot inject terminal escapes or workflow commands."""
    if not data.isascii():
        import json

        data = json.dumps(json.loads(data)).encode()
    # One byte is found many times sooner than three.
    return data.replace(b"##[", rb"#\u0023[") if b"#" in data else data


def _print_kernels(kernels: list["Kernel"]) -> None:
    from bot.kernels.wording import Labels, cells, headings_for, terms_for
    from bot.text import counted

    if not kernels:
        return
    kernels.sort(key=lambda k: (-k.spills, -k.scratch, k.waves or 0, k.name, k.target))
    labels, headings = Labels(kernels), headings_for(kernels)
    rows = [[labels.of(each), each.target, *cells(each, headings)] for each in kernels]
    click.echo("\n".join(_table(["Kernel", "Target", *headings], rows)))
    spilling = f"{sum(bool(each.spills) for each in kernels):,} with {terms_for(*kernels).spills}"
    click.secho(f"\n{counted(len(kernels), 'kernel')}, {spilling}", bold=True)


def _print_changes(diff: "KernelDiff") -> None:
    from bot.kernels.wording import Labels, change_cells, headings_for, tally
    from bot.text import block, inline

    kernels = [each.kernel for each in diff.changes]
    labels, headings = Labels(kernels, diff.changes), headings_for(kernels)
    rows = [
        [f"{each.status:7}  {labels.of(each.kernel)}", *change_cells(each, headings)]
        for each in diff.changes
    ]
    if rows:
        heading, *lines = _table([f"{'':9}Kernel", "Target", *headings], rows)
        click.echo(heading)
        for line, change in zip(lines, diff.changes, strict=True):
            click.secho(line, fg=_COLOURS.get(change.status))
            for note in _notes(change, labels.was(change)):
                click.echo(block(f"{'':11}{inline(note)}"))
        click.echo()
    click.secho(f"Kernels: {tally(diff)}", bold=True)


def _notes(change: "KernelChange", was: str | None) -> Iterator[str]:
    from bot.kernels import wording

    if was is not None:
        yield f"inexact pair: {f'was {was}' if was else wording.what_differs(change)}"
    if not change.base and change.status == "worse":
        yield wording.NEW_AND_WORSE
    for event in change.instructions or ():
        place = wording.event_place(event)
        yield wording.event_phrase(event) + (place and wording.event_at(event) + place)


def _table(headings: list[str], rows: list[list[str]]) -> Iterator[str]:
    """One item for the headings, and one for each row."""
    from bot.columns import aligned

    return aligned([headings, *rows], "<<".ljust(len(headings), ">"), _NAME_WIDTH)
