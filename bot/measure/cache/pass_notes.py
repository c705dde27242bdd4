"""What one pass of the preprocessor made, kept between builds with all that it depends on.

It is imported once for each compiled file, so it uses only the standard library.
"""

# Importing pathlib would take longer than reading a note.
# ruff: noqa: PTH103, PTH120, PTH123

import hashlib
import os
from collections.abc import Callable

from bot.measure.cache.header_search import Search

#: Stands for the side's folder, which differs from commit to commit.
_ROOT = b"\1"


class PassNote:
    """A file of five lines: a seal, the pass's digest, and the three parts of its search."""

    def __init__(self, file: str, root: bytes, state_of: Callable[[Search], bytes]) -> None:
        self._file, self._root, self._state_of = file, root, state_of

    def recall(self) -> bytes | None:
        """The pass's digest, if the note is whole and the state is the one that it was kept in."""
        try:
            with open(self._file, "rb") as file:
                seal, _, body = file.read().partition(b"\n")
            digest, *lines = body.replace(_ROOT, self._root).split(b"\n")
            folders, names, paths = (line.split(b"\0") for line in lines)
            is_current = seal == self._seal(body, Search(folders, names, paths))
        except (OSError, ValueError):
            return None
        return bytes.fromhex(digest.decode()) if is_current else None

    def keep(self, digest: bytes, search: Search) -> None:
        lines = [digest.hex().encode()], search.folders, search.names, search.paths
        body = b"\n".join(map(b"\0".join, lines)).replace(self._root, _ROOT)
        os.makedirs(os.path.dirname(self._file), exist_ok=True)
        # Not atomic: a note that is half written fails its seal.
        with open(self._file, "wb") as file:
            file.write(self._seal(body, search) + b"\n" + body)

    def _seal(self, body: bytes, search: Search) -> bytes:
        return hashlib.sha256(self._state_of(search) + body).hexdigest().encode()
