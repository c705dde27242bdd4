"""Copying, emptying and removing whole trees of files."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_COARSE_CLOCK = 5


def top_up(source: Path, target: Path) -> None:
    """Copy the files that are missing or older in `target`. Raises OSError.

    Where the file system can share blocks between copies, this takes no room.
    """
    command = ["cp", "--archive", "--update", "--reflink=auto", "--", f"{source}/.", str(target)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    if done.returncode:
        raise OSError(done.stderr.strip().rpartition("\n")[2])


def remove(path: Path) -> None:
    """Best effort. Never follows links."""
    subprocess.run(["rm", "-rf", "--", path], stdin=subprocess.DEVNULL, capture_output=True)
    if path.is_symlink() or path.exists():
        # TemporaryDirectory's clean-up can remove read-only folders, which Go and Bazel leave.
        with (
            suppress(OSError),
            tempfile.TemporaryDirectory(dir=path.parent, ignore_cleanup_errors=True) as trash,
        ):
            path.rename(Path(trash, "removed"))


def empty(folder: Path) -> None:
    """The folder itself stays, since it may be mounted."""
    for path in list(folder.iterdir()):
        if path.is_symlink() or not path.is_dir():
            path.unlink()
        else:
            remove(path)
    if any(folder.iterdir()):
        raise OSError(f"{folder} could not be emptied")


def entries(folder: str | Path) -> Iterator[os.DirEntry[str]]:
    """Everything under the folder, without following links. Many times faster than `rglob`."""
    with suppress(OSError):
        for entry in list(os.scandir(folder)):
            yield entry
            if entry.is_dir(follow_symlinks=False):
                yield from entries(entry.path)


def stamps(folder: Path) -> set[tuple[str, int, int]]:
    """A snapshot that changes when a file in the folder is added, changed or removed."""
    found = ((each.path, each.stat(follow_symlinks=False)) for each in entries(folder))
    return {(path, status.st_size, status.st_mtime_ns) for path, status in found}


def mentions(folder: Path, path: Path) -> bool:
    """Whether a file or link in the folder contains the path. True if the search fails."""
    search = ["grep", "--recursive", "--quiet", "--fixed-strings", "--", str(path), str(folder)]
    in_no_file = subprocess.run(search, stderr=subprocess.DEVNULL).returncode == 1
    links = (Path(each).readlink() for each in entries(folder) if each.is_symlink())
    return not in_no_file or any(each.is_relative_to(path) for each in links)


def file_time() -> int:
    """A timestamp that separates files written before this call from those written after.

    Files get the time of the kernel's last tick, so this waits for the next one.
    """
    now = time.time_ns()
    while (tick := time.clock_gettime_ns(_COARSE_CLOCK)) <= now:
        time.sleep(0.001)
    return tick
