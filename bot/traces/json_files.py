"""A tracer's JSON, plain or gzipped, within the limits."""

import gzip
import io
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from bot.traces.events import Progress
from bot.traces.limits import MAX_EVENTS, MAX_TRACE_BYTES, TraceError

T = TypeVar("T")

_CHUNK = 4 << 20


@contextmanager
def unpacked(path: Path) -> Iterator[io.BufferedIOBase]:
    try:
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise TraceError("its gzip data is damaged or cut short") from None


def has_early(path: Path, pattern: bytes) -> bool:
    """The pattern is found in its first megabytes."""
    with unpacked(path) as file:
        return bool(re.search(pattern, file.read(_CHUNK)))


def decoded(path: Path, layout: type[T], on_progress: Progress) -> T:
    """Only the fields that `layout` names take time and memory. Raises TraceError."""
    try:
        return msgspec.json.decode(_load(path, on_progress), type=layout, strict=False)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise TraceError(f"it is not a whole trace: {error}") from None


def _load(path: Path, on_progress: Progress) -> bytearray:
    data, objects = bytearray(), 0
    _check_size(path.stat().st_size, 0)
    with unpacked(path) as file:
        while chunk := file.read(_CHUNK):
            on_progress()
            data += chunk if data else chunk.removeprefix(BOM_UTF8)
            objects += chunk.count(b"{")
            _check_size(len(data), objects)
    return data


def _check_size(size: int, objects: int) -> None:
    if size > MAX_TRACE_BYTES or objects > MAX_EVENTS:
        limit = f"{MAX_TRACE_BYTES >> 30} GiB or {MAX_EVENTS:,} objects"
        raise TraceError(f"it is past the limit of {limit}; trace fewer steps")
