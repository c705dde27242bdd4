"""Short names for folders. A socket's path may have 107 bytes, and Ray's take 67 below TMPDIR."""

import shutil
import tempfile
import weakref
from functools import cached_property
from pathlib import Path

LONGEST_TMPDIR = 40


class ShortPaths:
    """Links under /tmp, which last as long as this object."""

    def __init__(self) -> None:
        self._links: dict[Path, Path] = {}

    def of(self, folder: Path) -> Path:
        """The folder as it is, or if that is too long, through a link to its parent."""
        if len(bytes(folder)) <= LONGEST_TMPDIR:
            return folder
        try:
            return self._link_to(folder.parent) / folder.name
        except OSError:  # /tmp is read-only, and most programs do not mind a long path
            return folder

    def _link_to(self, target: Path) -> Path:
        if target not in self._links:
            # Of one length, since the size of the environment can move a timing.
            link = self._folder / f"{len(self._links):04}"
            link.symlink_to(target)
            self._links[target] = link
        return self._links[target]

    @cached_property
    def _folder(self) -> Path:
        folder = tempfile.mkdtemp(prefix="benchbot-", dir="/tmp")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)
