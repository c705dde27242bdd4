"""What the agent does with files. The runner opens no path that a side's code could have chosen."""

import glob
import hashlib
import os
import shutil
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bot.measure.places import strays
from bot.measure.trees import empty, entries, remove


class File(NamedTuple):
    path: Path
    size: int
    #: These differ once the file has been written again.
    inode: int
    changed: int


class Match(NamedTuple):
    #: As the glob found it. It may become a row's name, so it is text even if it is not UTF-8.
    name: str
    path: Path
    #: With its links resolved.
    real: Path
    is_file: bool
    #: Itself, or what the folder holds.
    files: list[File]


def find(folder: Path, patterns: Sequence[str], *, within: bool = False) -> list[list[Match]]:
    """The matches of each glob. A folder's files are listed only with `within`."""
    return [[_match(folder, name, within) for name in _glob(folder, each)] for each in patterns]


def _glob(folder: Path, pattern: str) -> list[str]:
    # pathlib's glob takes no absolute pattern, and `$BENCHBOT_INPUT/…` expands to one.
    return sorted(glob.glob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207


def _match(folder: Path, name: str, within: bool) -> Match:
    path, files = folder / name, []
    for each in path.rglob("*") if within and path.is_dir() else [path]:
        with suppress(OSError):
            if stat.S_ISREG((status := each.stat()).st_mode):
                files.append(File(each, status.st_size, status.st_ino, status.st_ctime_ns))
    text = os.fsencode(name).decode(errors="backslashreplace")
    return Match(text, path, Path(os.path.realpath(path)), path.is_file(), files)


def read(path: Path, start: int, size: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(size)


def digest(path: Path, size: int) -> bytes:
    """Of the file's first `size` bytes."""
    return hashlib.sha256(read(path, 0, size)).digest()


def remove_within(paths: Iterable[Path], root: Path) -> None:
    for path in paths:
        if path.resolve().is_relative_to(root):
            path.unlink(missing_ok=True)


def make_empty(folder: Path) -> None:
    """Empty or create the folder. It is not replaced: a server or node may have it open."""
    if folder.is_symlink() or not folder.is_dir():
        remove(folder)
        folder.mkdir()
    empty(folder)


def contents(folder: Path) -> list[bytes]:
    return [os.fsencode(each.path) for each in entries(folder)]


def empty_beside(folder: Path, server: int, its_own: Iterable[bytes]) -> None:
    """Empty the folder of all but a server's files: `its_own`, and those that it has open."""
    real = folder.resolve()
    held = (Path(each) for each in strays.held_by(server))
    kept = {Path(os.fsdecode(each)) for each in its_own}
    kept |= {folder / each.relative_to(real) for each in held if each.is_relative_to(real)}
    kept |= {parent for each in kept for parent in each.parents}
    for path in [Path(each.path) for each in entries(folder)]:
        if path not in kept and path.parent in (folder, *kept):
            remove(path)


def which(program: str, folders: str) -> Path | None:
    found = shutil.which(program, path=folders)
    return Path(found) if found else None


def identify(path: Path) -> tuple[int, int]:
    """Device and inode of the path or its nearest parent, to tell if two places share it."""
    status = next(each for each in (path, *path.parents) if os.access(each, os.F_OK)).stat()
    return status.st_dev, status.st_ino
