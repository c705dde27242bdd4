"""Which kernel to disassemble."""

from typing import NamedTuple

from bot.kernels.compiled import Compiled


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
