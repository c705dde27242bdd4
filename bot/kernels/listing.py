"""A kernel's instructions, in terms that are the same for every vendor."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import unified_diff
from itertools import islice
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

from bot.kernel_results import MAX_DIFF, MAX_NAME

#: `load` and `store` are a lane's accesses to global memory. A scalar load serves a whole wave.
OperationKind = Literal[
    "load", "store", "fp64", "atomics", "barriers", "matrix", "calls", "division", "scalar-loads"
]

#: The most diff lines that a report shows, and the most instructions compared to find them.
_EXCERPT_LINES, _EXCERPT_WINDOW = 300, 2000
_CONTEXT = 3
#: Listings may come from a container, so they are validated against these bounds.
_Count = Annotated[int, Meta(ge=0, lt=2**32)]


class Operation(NamedTuple):
    """Instructions that are alike, and come from one line of the source."""

    kind: OperationKind
    #: Of an access, in bytes.
    width: _Count = 0
    #: How many loops a barrier or a scalar load is in, if that is known.
    depth: _Count | None = None
    file: Annotated[str, Meta(max_length=MAX_NAME)] | None = None
    line: _Count | None = None
    times: Annotated[int, Meta(ge=1, lt=2**32)] = 1


@dataclass(slots=True)
class Listing:
    """A kernel and the functions that it calls."""

    operations: list[Operation]
    #: An instruction a line, without addresses. Empty unless it was asked for.
    text: str = ""


def whole_diff(base: Listing, head: Listing, names: tuple[str, str]) -> Iterator[str]:
    lines = base.text.splitlines(), head.text.splitlines()
    return unified_diff(*lines, *names, n=_CONTEXT, lineterm="")


def diff_excerpt(base: Listing, head: Listing) -> str:
    """The start of the diff. Comparing two long kernels whole can take minutes."""
    old, new = base.text.splitlines(), head.text.splitlines()
    pairs = enumerate(zip(old, new, strict=False))
    first = next((number for number, (a, b) in pairs if a != b), min(len(old), len(new)))
    window = slice(start := max(first - _CONTEXT, 0), start + _EXCERPT_WINDOW)
    diff = islice(unified_diff(old[window], new[window], n=_CONTEXT), 3, None)
    lines = ["@@" if line.startswith("@@") else line for line in diff]
    is_cut = max(len(old), len(new)) > window.stop
    if is_cut and any(line.startswith(" ") for line in lines[_CONTEXT:]):
        while not lines[-1].startswith(" "):  # these differ because the window ends
            lines.pop()
    end = ["…"] if is_cut or lines[_EXCERPT_LINES:] else []
    return "\n".join(lines[:_EXCERPT_LINES] + end)[:MAX_DIFF]
