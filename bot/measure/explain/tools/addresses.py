"""The source lines at places in a binary, with the functions that were inlined there."""

import re
import shutil
import struct
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

_LOADED = 1
_PLACE = re.compile(r"(.+):(\d{1,9})(?: \(discriminator \d+\))?")


class SourceLine(NamedTuple):
    symbol: str
    file: str = ""
    line: int = 0


def look_up(binary: Path, offsets: Sequence[int], seconds: float) -> dict[int, list[SourceLine]]:
    """For each offset in the file that has line tables, the outermost function first."""
    if not (program := shutil.which("llvm-addr2line") or shutil.which("addr2line")):
        return {}
    try:
        by_address = _addresses(binary, offsets)
        answer = subprocess.run(
            [program, "--addresses", "--functions", "--inlines", "-e", binary],
            input="".join(f"{each:#x}\n" for each in by_address),
            env={},
            capture_output=True,
            errors="replace",
            timeout=seconds,
        ).stdout
    except (OSError, ValueError, struct.error, subprocess.SubprocessError):
        return {}
    found = {}
    parts = re.split(r"^0x([0-9a-f]+)\n", answer, flags=re.MULTILINE)
    for address, text in zip(parts[1::2], parts[2::2], strict=True):
        lines = text.splitlines()
        places = [(s, _PLACE.fullmatch(p)) for s, p in zip(lines[::2], lines[1::2], strict=False)]
        chain = [SourceLine(s, at[1], int(at[2])) for s, at in places if at and "/" in at[1]]
        if chain and (offset := by_address.get(int(address, 16))) is not None:
            found[offset] = chain[::-1]
    return found


def _addresses(binary: Path, offsets: Sequence[int]) -> dict[int, int]:
    """The offset at each address, by the segments of a 64-bit ELF file."""
    if not binary.is_file():
        return {}
    with binary.open("rb") as file:
        table, size, count = struct.unpack("<32xQ14xHH", file.read(58))
        file.seek(table)
        segments = [struct.unpack_from("<I4xQQ8xQ", file.read(size)) for _ in range(count)]
    return {
        offset - start + address: offset
        for kind, start, address, length in segments
        for offset in (offsets if kind == _LOADED else ())
        if start <= offset < start + length
    }
