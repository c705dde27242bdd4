"""nvcc's fat binaries, which hold a cubin or PTX for each target. Each may be compressed."""

from collections.abc import Iterator
from struct import Struct
from typing import NamedTuple

from bot.kernels.elf import cut
from bot.kernels.limits import DamageError
from bot.kernels.nvidia.chips import is_own, runs_on

#: With its version, and the size of its header.
FAT_MAGIC = b"\x50\xed\x55\xba\x01\0\x10\0"

_HEADER = Struct("<8xQ")
#: The kind, the sizes of header, payload and compressed bytes, the SM, flags and unpacked size.
_ENTRY = Struct("<H2xIQI8xI8xQ8xQ")
_PTX, _CUBIN, _FOR_THE_LINKER = 1, 2, 8
LZ4, ZSTD = 0x2000, 0x8000
_SUFFIXES = {0x100000: "a", 0x200000: "f"}
_MAX_ENTRIES = 65_536


class Entry(NamedTuple):
    kind: int
    sm: int
    flags: int
    stored: memoryview
    #: As the file states it. 0 if the entry is not compressed.
    unpacked_size: int

    @property
    def target(self) -> str:
        suffix = next((each for flag, each in _SUFFIXES.items() if self.flags & flag), "")
        return f"sm_{self.sm}{suffix}"


class FatBinary:
    """`data` starts with it, and may go on past its end."""

    def __init__(self, data: memoryview) -> None:
        (size,) = _HEADER.unpack(cut(data, 0, _HEADER.size))
        self.size: int = _HEADER.size + size
        self._entries = list(_entries(cut(data, _HEADER.size, size)))

    def cubins(self, chip: str | None) -> list[Entry]:
        """All, or those that the driver would load on `chip`: the newest that run there."""
        cubins = [each for each in self._entries if each.kind == _CUBIN]
        if not chip:
            return cubins
        running = [each for each in cubins if runs_on(each.target, chip)]
        newest = max((each.sm for each in running), default=0)
        return [each for each in running if each.sm == newest]

    def fallback(self, chip: str | None) -> Entry | None:
        """The PTX that the driver compiles when there is no cubin for `chip`."""
        kinds = {each.kind: each for each in self._entries}
        if (chip and not is_own(chip)) or _FOR_THE_LINKER in kinds or self.cubins(chip):
            return None
        return kinds.get(_PTX)


def _entries(data: memoryview) -> Iterator[Entry]:
    position = 0
    for _ in range(_MAX_ENTRIES):
        if position == len(data):
            return
        fields = _ENTRY.unpack(cut(data, position, _ENTRY.size))
        kind, header, size, packed, sm, flags, unpacked = fields
        if header < _ENTRY.size:
            break
        stored = cut(data, position + header, size)
        if flags & (LZ4 | ZSTD):
            yield Entry(kind, sm, flags, stored[:packed], unpacked)
        else:
            yield Entry(kind, sm, flags, stored, 0)
        position += header + size
    raise DamageError("its header is corrupt")
