"""Which line of the project's source an instruction comes from."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from bot.kernel_results import MAX_NAME

#: `__syncthreads` and `tl.sum` are inlined from such files. Their caller's line says more.
_TOOLCHAIN = re.compile(
    r"""^/usr/(?:local/)?(?:include|lib|cuda)\b | ^/opt/rocm | /include/(?:hip|c\+\+)/
    | /lib/clang/ | /(?:ockl|ocml|irif)/(?:src|inc)/ | /triton/language/ | ^<
    | /targets/\w+-linux/include/ | /nvidia/\w+/include/""",
    re.VERBOSE,
)

SourceLine = tuple[str, int] | tuple[None, None]


def own_line(frames: Iterable[tuple[str, int]], roots: Iterable[Path]) -> SourceLine:
    """The innermost of the inlined `frames` that is not the toolchain's.

    A file under one of `roots` is named from there.
    """
    for file, line in frames:
        path = os.path.normpath(file)
        if file and len(path) <= MAX_NAME and not _TOOLCHAIN.search(path):
            folders = (os.path.normpath(each).rstrip("/") + "/" for each in roots)
            inside = (path.removeprefix(each) for each in folders if path.startswith(each))
            # Line 0 is code that the compiler merged from several lines.
            return (next(inside, path), line) if line else (None, None)
    return None, None
