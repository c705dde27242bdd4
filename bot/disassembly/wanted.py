"""Which kernels to disassemble, and finding their code again."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from bot.disassembly.programs import Programs
from bot.kernels.compiled import Compiled
from bot.kernels.containers import code_objects_at
from bot.kernels.elf import Elf
from bot.kernels.inventory import mapped
from bot.kernels.limits import DamageError
from bot.kernels.targets import chip_of

NOT_FOUND = "its code could not be read again, or is too large"

_T = TypeVar("_T")


class Wanted(NamedTuple):
    file: str
    #: Where the code object or bundle that holds it starts in the file.
    offset: int
    target: str
    symbol: str
    #: As it was when the kernels were read. The file may have been written since.
    fingerprint: bytes
    #: Whether the listing needs the assembly's text, which is large.
    with_text: bool

    @classmethod
    def of(cls, compiled: Compiled, *, with_text: bool) -> "Wanted":
        kernel = compiled.kernel
        place = kernel.file, compiled.offset
        return cls(*place, kernel.target, kernel.symbol, compiled.fingerprint, with_text)


def find_again(
    kernels: Sequence[Wanted],
    root: Path,
    programs: Programs,
    take: Callable[[Elf, list[Wanted]], dict[Wanted, _T]],
) -> dict[Wanted, _T]:
    """`take` gets each code object with the kernels that may be in it, and gives those that are."""
    parts = defaultdict(list)
    for each in kernels:
        parts[each.file, each.offset, chip_of(each.target)].append(each)
    found: dict[Wanted, _T] = {}
    for (file, offset, chip), wanted in parts.items():
        if programs.seconds_left > 0 and (root / file).is_file():
            with suppress(OSError, ValueError, DamageError):
                for code_object in code_objects_at(mapped(root / file)[offset:], chip):
                    if missing := [each for each in wanted if each not in found]:
                        found |= take(code_object, missing)
    return found
