"""Unpacking the entries of fat binaries.

LZ4 and zstd release the GIL, so a thread unpacks the next entry while this one is read.
"""

import mmap
from contextlib import suppress
from threading import Thread

import cramjam
import zstandard

from bot.kernels.limits import MAX_CODE_OBJECT_BYTES, MIB, DamageError, check_size
from bot.kernels.nvidia.fat_binaries import LZ4, ZSTD, Entry

#: A smaller entry is unpacked in less time than it takes to start a thread.
_LEAST_AHEAD = MIB // 4
#: A larger one gets memory of its own, and only in its turn, when the limits have been checked.
_BUFFER_BYTES = 64 * MIB
#: No LZ4 block grows by more.
_LZ4_RATIO = 255


class Unpacker:
    def __init__(self) -> None:
        # Entries share these, since getting fresh memory takes longer than unpacking into it.
        self._buffer, self._spare = _memory(_BUFFER_BYTES), _memory(_BUFFER_BYTES)
        self._ahead: _Ahead | None = None

    def content(self, entry: Entry, following: Entry | None = None) -> memoryview:
        """The result is valid only until the next call. `following` is the likely next entry."""
        content, ahead, self._ahead = None, self._ahead, None
        if ahead:
            ahead.join()
            if ahead.entry is entry:
                content, self._buffer, self._spare = ahead.content, self._spare, self._buffer
        if following and _LEAST_AHEAD <= following.unpacked_size <= _BUFFER_BYTES:
            self._ahead = _Ahead(following, self._spare)
        return _unpack(entry, self._buffer) if content is None else content


class _Ahead(Thread):
    """A damaged entry gets no content. It is unpacked again in its turn, which gives the error."""

    def __init__(self, entry: Entry, buffer: memoryview) -> None:
        super().__init__()
        self.entry, self.buffer = entry, buffer
        self.content: memoryview | None = None
        self.start()

    def run(self) -> None:
        with suppress(DamageError):
            self.content = _unpack(self.entry, self.buffer)


def _memory(size: int) -> memoryview:
    """Unlike a bytearray, it costs nothing until it is written."""
    memory = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    with suppress(AttributeError, OSError):  # only Linux has huge pages, and not every kernel
        memory.madvise(mmap.MADV_HUGEPAGE)
    return memoryview(memory)


def _unpack(entry: Entry, buffer: memoryview) -> memoryview:
    check_size("it has", entry.unpacked_size or len(entry.stored), MAX_CODE_OBJECT_BYTES)
    if not entry.flags & (LZ4 | ZSTD):
        return entry.stored
    try:
        if entry.flags & LZ4:
            content = _unpack_lz4(entry.stored, entry.unpacked_size, buffer)
        else:
            content = _unpack_zstd(entry.stored, entry.unpacked_size)
    except (cramjam.DecompressionError, zstandard.ZstdError):
        raise DamageError("it does not unpack") from None
    if len(content) != entry.unpacked_size:
        raise DamageError("it unpacks to another size than it states")
    return content


def _unpack_lz4(packed: memoryview, size: int, buffer: memoryview) -> memoryview:
    if not 0 < size <= _LZ4_RATIO * len(packed) or len(packed) > MAX_CODE_OBJECT_BYTES:
        raise DamageError("it does not unpack")
    room = buffer[:size] if size <= len(buffer) else _memory(size)
    return room[: cramjam.lz4.decompress_block_into(packed, room, size)]


def _unpack_zstd(packed: memoryview, size: int) -> memoryview:
    """Unpacks in pieces, so that a false size in the header allocates nothing."""
    content, stream = bytearray(), zstandard.ZstdDecompressor().stream_reader(packed)
    while len(content) <= size and (piece := stream.read(MIB)):
        content += piece
    return memoryview(content)
