"""Disassembling a suite's changed kernels, on the host or in the container where each side ran."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache

from bot.disassembly import Wanted, disassemble
from bot.kernel_results import InstructionEvent
from bot.kernels.changes import Changed
from bot.kernels.instructions import add_instructions, affordable
from bot.kernels.listing import Listing
from bot.measure.places.place import PlaceError
from bot.measure.sides.side import Side
from bot.results import SideName

#: For one side of a suite. Instructions are only advice, and the GPU waits meanwhile.
MOST_SECONDS = 30.0
#: The most files to look up in git for source links.
_MOST_FILES = 50


def explain_changes(
    changes: Sequence[Changed], suite: str, sides: Mapping[SideName, Side], *, with_text: bool
) -> None:
    """Add the events to the first `changes`, and `with_text` the assembly's diff too."""
    if not (chosen := affordable(changes)):
        return
    head = _listings([Wanted.of(c.head, with_text=with_text) for c in chosen], sides["head"], suite)
    if any(isinstance(each, Listing) for each in head):
        wanted = [Wanted.of(each.base, with_text=with_text) for each in chosen]
        add_instructions(chosen, _listings(wanted, sides["base"], suite), head)
        _add_commits([e for each in chosen for e in each.change.instructions or ()], sides)


def _listings(kernels: list[Wanted], side: Side, suite: str) -> list[Listing | str]:
    seconds = min(MOST_SECONDS, side.shell.deadline.seconds_left)
    # Disassembly is only advice, so a dead container must not fail the run here.
    with suppress(OSError, PlaceError):
        root, env = side.folders(suite).checkout, side.launch_env(suite, matrix={})
        return side.place.call(disassemble, kernels, root, env, seconds)
    return []


def _add_commits(events: Sequence[InstructionEvent], sides: Mapping[SideName, Side]) -> None:
    """Generated files, submodules and installed copies have no page to link to."""

    @cache
    def commit_with(name: SideName, file: str) -> str | None:
        side = sides[name]
        if side.recipe.working_tree or commit_with.cache_info().currsize >= _MOST_FILES:
            return None
        return side.recipe.commit if side.users.repo.read(side.recipe.commit, file) else None

    for each in events:
        if each.file and each.file.isprintable() and not each.file.startswith(("/", "..")):
            each.commit = commit_with("head" if each.head else "base", each.file)
