"""Which changed kernels are disassembled, and what their listings add to the diff."""

from collections.abc import Iterable, Sequence

from bot.kernels.changes import Changed
from bot.kernels.events import events_between
from bot.kernels.limits import MAX_DISASSEMBLED_BYTES, MAX_DISASSEMBLED_KERNELS
from bot.kernels.listing import Listing, diff_excerpt


def affordable(changes: Iterable[Changed]) -> list[Changed]:
    """The first ones, up to the limits. One that is too large is skipped."""
    chosen, room = list[Changed](), MAX_DISASSEMBLED_BYTES
    for each in changes:
        size = max(each.base.kernel.code_bytes, each.head.kernel.code_bytes)
        if size <= room and len(chosen) < MAX_DISASSEMBLED_KERNELS:
            chosen.append(each)
            room -= size
    return chosen


def add_instructions(
    changes: Sequence[Changed], base: Sequence[Listing | str], head: Sequence[Listing | str]
) -> None:
    """A string in place of a listing says why it is missing."""
    for (change, _, _), old, new in zip(changes, base, head, strict=False):
        if isinstance(old, Listing) and isinstance(new, Listing):
            change.instructions = events_between(old, new)
            if old.text and new.text:
                change.assembly = diff_excerpt(old, new)
