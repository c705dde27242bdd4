"""Preparing the file of `perf record`, so that perf can unwind through shared libraries.

perf keeps a process's mappings across `exec`, and some versions take a library's lowest mapping
for its base. A stack then ends in libc whenever the shell had loaded that at a lower address.
"""

import mmap
import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MAGIC, _DATA_SECTION = b"PERFILE2", 40
_COMM, _FORK, _MMAP2 = 3, 7, 10
_BY_EXEC, _HAS_BUILD_ID = 1 << 13, 1 << 14
#: Offsets in a record.
_PIDS, _COMM_NAME, _FORK_TIME, _INODE_GENERATION, _MMAP2_NAME = 8, 16, 24, 56, 72


def separate_programs(path: Path) -> None:
    """Give files another inode generation after each `exec`, so that perf tells the loads apart.

    A damaged file is left for perf to complain about.
    """
    with (
        suppress(OSError, ValueError, struct.error),
        path.open("r+b") as file,
        mmap.mmap(file.fileno(), 0) as data,
    ):
        execs = Counter[int]()
        for _, kind, at in sorted(_records(data)):
            pid, parent = struct.unpack_from("II", data, at + _PIDS)
            if kind == _FORK:
                execs[pid] = execs[parent]
            elif kind == _COMM:
                execs[pid] += 1
            else:
                struct.pack_into("Q", data, at + _INODE_GENERATION, execs[pid])


def _records(data: mmap.mmap) -> Iterator[tuple[int, int, int]]:
    """The time, kind and place of each fork, exec and mapping. The file has them CPU by CPU."""
    if data[: len(_MAGIC)] != _MAGIC:
        return
    at, length = struct.unpack_from("QQ", data, _DATA_SECTION)
    end = at + length
    while at < end:
        kind, flags, size = struct.unpack_from("IHH", data, at)
        if not size:
            return
        if kind == _FORK:
            yield struct.unpack_from("Q", data, at + _FORK_TIME)[0], kind, at
        elif kind == _COMM and flags & _BY_EXEC:
            yield _time_after(data[at + _COMM_NAME : at + size]), kind, at
        elif kind == _MMAP2 and not flags & _HAS_BUILD_ID:
            yield _time_after(data[at + _MMAP2_NAME : at + size]), kind, at
        at += size


def _time_after(rest: bytes) -> int:
    """`rest` is a name that is padded to eight bytes, the thread, and the time."""
    return int(struct.unpack_from("Q", rest, rest.index(0) // 8 * 8 + 16)[0])
