"""Keeping a side's build and its just-in-time caches, and putting them back."""

import tempfile
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from bot.measure.cache.archives import archive_of, pack, unpack
from bot.measure.folders import Folders, empty, remove


class Shelf(BaseModel):
    """What one job may use of the store. A build is known by the name of its folder."""

    #: The job's own kept builds, and those of the default branch, which it only reads.
    builds: Path
    mains: Path | None = None
    compilers: Path
    #: The folders whose builds may be kept.
    keepable: set[Path] = set()

    def archives(self, name: str) -> list[Path]:
        places = (archive_of(each, name) for each in (self.builds, self.mains) if each)
        return [archive for archive in places if archive.exists()]

    def mark_used(self, name: str) -> None:
        for archive in (*self.archives(name), *self.archives(_jit(name))):
            with suppress(OSError):
                archive.touch()

    def restore(self, folders: Folders) -> bool:
        """Fill the empty `folders`. False if no kept build is whole, and they are still empty."""
        for archive in self.archives(folders.root.name):
            if unpack(archive, folders.root):
                self._restore_jit(folders)
                return True
            empty(folders.root)
        return False

    def keep(self, folders: Folders) -> None:
        """Raises OSError."""
        archive_of(self.builds, _jit(folders.root.name)).unlink(missing_ok=True)
        pack(folders.root, archive_of(self.builds, folders.root.name))

    def keep_jit(self, folders: Folders) -> None:
        """Keep HOME, which holds the caches, but nothing else that launches wrote."""
        pack(folders.root, archive_of(self.builds, _jit(folders.root.name)), [folders.home.name])

    def _restore_jit(self, folders: Folders) -> None:
        for archive in self.archives(_jit(folders.root.name)):
            with tempfile.TemporaryDirectory(dir=folders.root) as temporary:
                if unpack(archive, Path(temporary)):
                    remove(folders.home)
                    Folders(Path(temporary)).home.rename(folders.home)
                    return


def _jit(name: str) -> str:
    return f"{name}.jit"
