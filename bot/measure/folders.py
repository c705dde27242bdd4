"""A side's folders, and copying and removing whole trees."""

import shutil
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


@dataclass(frozen=True)
class Folders:
    root: Path

    @property
    def checkout(self) -> Path:
        return self.root / "src"

    @property
    def home(self) -> Path:
        return self.root / "home"

    @property
    def tmp(self) -> Path:
        return self.root / "tmp"

    @property
    def cache(self) -> Path:
        return self.home / ".cache"

    @property
    def input(self) -> Path:
        return self.root / "input"

    def create(self) -> None:
        for folder in (self.cache, self.tmp, self.input):
            folder.mkdir(parents=True, exist_ok=True)


class Sides(NamedTuple):
    base: Folders
    head: Folders

    def shown(self, path: Path) -> str:
        """With a side's name in place of its folder."""
        for name, folders in self._asdict().items():
            if path.is_relative_to(folders.root):
                return str(name / path.relative_to(folders.root))
        return str(path)


def copy_contents(source: Path, target: Path) -> None:
    """Raises OSError. Where the file system can share blocks between copies, this takes no room."""
    command = ["cp", "--archive", "--reflink=auto", "--", f"{source}/.", str(target)]
    done = subprocess.run(command, capture_output=True, errors="replace")
    if done.returncode:
        raise OSError(done.stderr.strip().rpartition("\n")[2])


def remove(path: Path) -> None:
    """As far as it can be removed. A link is never followed."""
    shutil.rmtree(path, ignore_errors=True)
    if path.is_symlink() or path.exists():
        # A temporary folder's clean-up also opens read-only folders, which Go and Bazel leave.
        with (
            suppress(OSError),
            tempfile.TemporaryDirectory(dir=path.parent, ignore_cleanup_errors=True) as trash,
        ):
            path.rename(Path(trash, "removed"))


def empty(folder: Path) -> None:
    """The folder itself stays, since it may be mounted."""
    for path in list(folder.iterdir()):
        if path.is_file():
            path.unlink()
        else:
            remove(path)


def stamps(folder: Path) -> set[tuple[Path, int, int]]:
    """Something that differs once a file in the folder has been added, changed or removed."""
    found = ((path, path.lstat()) for path in folder.rglob("*"))
    return {(path, status.st_size, status.st_mtime_ns) for path, status in found}
