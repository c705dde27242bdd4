"""clang's offload bundles, which hold one code object for each target, and may be compressed."""

import zlib
from collections.abc import Iterator
from struct import Struct
from typing import NamedTuple, Protocol

import zstandard

from bot.kernels.amd.chips import runs_on, target_in
from bot.kernels.elf import cut
from bot.kernels.limits import MAX_BUNDLE_BYTES, MAX_CODE_OBJECT_BYTES, DamageError, check_size

PLAIN_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
COMPRESSED_MAGIC = b"CCOB"

_START = Struct("<24sQ")
_ENTRY = Struct("<QQQ")
_MAX_ENTRIES, _MAX_ID = 255, 255
#: By version: the method, the total size (not in version 1), and the unpacked size.
_COMPRESSED_HEADERS = {1: Struct("<6xHI8x"), 2: Struct("<6xHII8x"), 3: Struct("<6xHQQ8x")}
#: Input is unpacked in chunks small enough that one cannot expand past about 40 MB.
_STEP = 1024


class Bundle(Protocol):
    def read(self, offset: int, size: int) -> memoryview:
        """Each call starts at or after the end of the one before."""

    def finish(self) -> int:
        """How many bytes of the file the bundle takes."""


class PlainBundle:
    def __init__(self, data: memoryview) -> None:
        self._data = data
        self._end = 0

    def read(self, offset: int, size: int) -> memoryview:
        part = cut(self._data, offset, size)
        self._end = offset + size
        return part

    def finish(self) -> int:
        return self._end


class CompressedBundle:
    """Unpacks as it is read, so that only one code object is in memory at a time."""

    def __init__(self, data: memoryview) -> None:
        header = _COMPRESSED_HEADERS[data[4]]
        method, *total, size = header.unpack(cut(data, 0, header.size))
        check_size("it unpacks to", size, MAX_BUNDLE_BYTES)
        self.unpacked_size: int = size
        self._packed = cut(data, 0, total[0]) if total else data
        self._position = header.size
        self._stream = (
            zstandard.ZstdDecompressor().decompressobj() if method else zlib.decompressobj()
        )
        self._buffer = bytearray()
        self._produced = 0

    def read(self, offset: int, size: int) -> memoryview:
        while self._produced < offset + size:
            if self._produced <= offset:
                self._buffer.clear()
            self._buffer += self._unpack_more()
        start = len(self._buffer) - (self._produced - offset)
        whole, self._buffer = self._buffer, self._buffer[start + size :]
        return memoryview(whole)[start : start + size]

    def finish(self) -> int:
        while not self._stream.eof:
            self._unpack_more()
        return self._position - len(self._stream.unused_data)

    def _unpack_more(self) -> bytes:
        piece = self._packed[self._position : self._position + _STEP]
        if not piece or self._stream.eof:
            raise DamageError("it is cut short")
        self._position += len(piece)
        try:
            unpacked = self._stream.decompress(piece)
        except (zlib.error, zstandard.ZstdError):
            raise DamageError("it does not unpack") from None
        self._produced += len(unpacked)
        if self._produced > self.unpacked_size:
            raise DamageError("it unpacks to more than it states")
        return unpacked


class _Part(NamedTuple):
    offset: int
    size: int
    target: str | None
    is_spirv: bool


class NoMachineCodeError(DamageError):
    """The bundle is whole, but the GPU's code is made only when it is loaded."""


def code_objects_in(bundle: Bundle, chip: str | None) -> Iterator[memoryview]:
    """What the bundle holds for `chip`, or for every AMD GPU."""
    parts, found = _parts(bundle), False
    for offset, size, target, _ in parts:
        if target and (not chip or runs_on(target, chip)):
            check_size("it holds a code object of", size, MAX_CODE_OBJECT_BYTES)
            found = True
            yield bundle.read(offset, size)
        else:
            bundle.read(offset + size, 0)
    if not found and any(part.is_spirv for part in parts):
        raise NoMachineCodeError(
            "its kernels are in SPIR-V, which has no registers yet; build for a chip too"
        )


def _parts(bundle: Bundle) -> list[_Part]:
    magic, count = _START.unpack(bundle.read(0, _START.size))
    if magic != PLAIN_MAGIC or count > _MAX_ENTRIES:
        raise DamageError("its header is corrupt")
    position, parts = _START.size, []
    for _ in range(count):
        offset, size, length = _ENTRY.unpack(bundle.read(position, _ENTRY.size))
        if length > _MAX_ID:
            raise DamageError("its header is corrupt")
        triple = str(bundle.read(position + _ENTRY.size, length), "ascii", "replace")
        position += _ENTRY.size + length
        if size:
            parts.append(_Part(offset, size, target_in(triple), "spirv" in triple))
    parts.sort(key=lambda part: part.offset)
    for part in parts:
        if part.offset < position:
            raise DamageError("its parts overlap")
        position = part.offset + part.size
    return parts
