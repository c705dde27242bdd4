"""The folders that outlive a run: who owns which, and what is dropped when.

    shared/PROJECT/SCOPE/RUNNER      `$BENCHBOT_SHARED`
    kept/PROJECT/SCOPE/builds        finished builds, their inputs, and their just-in-time caches
    kept/PROJECT/SCOPE/compilers     ccache's and sccache's files
    timings/PROJECT/RUNNER           how long each benchmark last took
    scheduled/PROJECT                the last scheduled run, which ended all earlier builds
    work/NAME                        where a kept build is made and used, by one job at a time

A scope is "main", "local" or one pull request. A job writes only to its own.
"""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from bot.job import MAIN
from bot.measure.places.strays import kill_marked
from bot.measure.trees import empty, remove, top_up

#: A pull request's folders, and those of `--keep`, go when they have been unused for this long.
LIFETIME_SECONDS = 14 * 86400
#: The store shrinks to leave this much of its disk free, and is not used where it cannot.
RESERVE_BYTES = 2 << 30
#: How many jobs on one machine can use one build at once.
SLOTS = 100
#: The file that marks a folder as left for the user.
LEFT = "left-by-keep"


@dataclass(frozen=True)
class Store:
    root: Path

    @classmethod
    def of_user(cls) -> "Store":
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        return cls(cache.resolve() / "benchbot")

    def shared(self, origin: str, scope: str) -> Path:
        return self.root / "shared" / _project(origin) / scope

    def kept(self, origin: str, scope: str) -> Path:
        return self.root / "kept" / _project(origin) / scope

    def timings(self, origin: str, runner: str) -> Path:
        return self.root / "timings" / _project(origin) / runner

    def note_scheduled_run(self, origin: str, name: str) -> None:
        file = self.root / "scheduled" / _project(origin)
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent) as temporary:  # other jobs read it
            Path(temporary, "name").write_text(name)
            Path(temporary, "name").replace(file)

    def last_scheduled_run(self, origin: str) -> str:
        with suppress(FileNotFoundError):
            return (self.root / "scheduled" / _project(origin)).read_text()
        return ""

    @property
    def images(self) -> Path:
        return self.root / "images"

    def size(self, part: str) -> int:
        return sum(status.st_size for _, _, status in _files(self.root / part))

    @property
    def free_bytes(self) -> int:
        return shutil.disk_usage(self.root).free

    @contextmanager
    def claim(self, name: str, is_kept: Callable[[str], bool]) -> Iterator[Path]:
        """An empty folder for a build, at a path that no other job is using.

        Builds embed their path, so they work only where they were made. If that path is in use,
        the job does not wait: it takes the next slot, and keeps a build for that one too.
        """
        work = self.root / "work"
        work.mkdir(parents=True, exist_ok=True)
        slots = (f"{name}-{number:02}" for number in range(SLOTS))
        preferred = sorted(slots, key=lambda slot: not is_kept(slot))
        with FileLock(work / ".lock"):
            locks = (
                (slot, _try_lock(work / f"{slot}.lock"))
                for slot in preferred
                if not _is_edited(work / slot)
            )
            slot, lock = next(((slot, lock) for slot, lock in locks if lock), ("", None))
        if lock is None:
            raise OSError(f"{SLOTS} other jobs are using the same build")
        folder = work / slot
        try:
            folder.mkdir(exist_ok=True)
            if any(folder.iterdir()):  # a killed job left that
                kill_marked(f"BENCHBOT_CHECKOUT={folder}/")
                empty(folder)
            yield folder
        finally:
            if not (folder / LEFT).exists():
                remove(folder)
            lock.release()

    def drop_expired(self) -> None:
        """Also whatever killed jobs left in `work`."""
        for scope in (*self.root.glob("shared/*/pr-*"), *self.root.glob("kept/*/pr-*")):
            if _is_expired(scope):
                remove(scope)
        for file in self.root.glob("work/?*.lock"):
            folder = file.with_suffix("")
            if file.name == ".lock" or ((folder / LEFT).exists() and not _is_expired(folder)):
                continue
            with suppress(OSError), FileLock(file.with_name(".lock")):
                if lock := _try_lock(file):
                    if folder.exists() and not (folder / LEFT).exists():
                        kill_marked(f"BENCHBOT_CHECKOUT={folder}/")
                    remove(folder)
                    file.unlink()
                    lock.release()

    def make_room(self, limit: int) -> None:
        """Raises OSError if the disk stays too full for the store to be used."""
        self.root.mkdir(parents=True, exist_ok=True)
        if self.free_bytes < RESERVE_BYTES:
            self.trim(limit)
        if self.free_bytes < RESERVE_BYTES:
            raise OSError(f"less than {RESERVE_BYTES >> 30} GiB of its disk is free")

    def inherit_shared(self, origin: str, scope: str, runner: str, seconds: float) -> None:
        """Start a scope's `$BENCHBOT_SHARED` as a copy of main's. Raises OSError."""
        mains, own = (self.shared(origin, each) / runner for each in (MAIN, scope))
        if own.exists() or not mains.is_dir():
            return
        own.parent.mkdir(parents=True, exist_ok=True)
        with (
            FileLock(f"{mains}.lock", max(seconds, 0)),  # a set-up may be running
            tempfile.TemporaryDirectory(dir=own.parent, prefix="unfinished-") as temporary,
        ):
            top_up(mains, Path(temporary, "copy"))
            with suppress(OSError):  # another job was quicker
                Path(temporary, "copy").rename(own)

    def trim(self, limit: int) -> None:
        """Drop the least recently used files, until the rest fit the limit and the disk."""
        kept = self.root / "kept"
        files = sorted((status.st_mtime_ns, status.st_size) for _, _, status in _files(kept))
        excess = max(sum(size for _, size in files) - limit, RESERVE_BYTES - self.free_bytes)
        if excess <= 0 or not files:
            return
        for newest_dropped, size in files:  # noqa: B007
            excess -= size
            if excess <= 0:
                break
        for folder, name, status in _files(kept):
            if status.st_mtime_ns <= newest_dropped:
                with suppress(OSError):
                    os.unlink(name, dir_fd=folder)


def _project(origin: str) -> str:
    return hashlib.sha256(os.fsencode(origin)).hexdigest()[:16]


def _try_lock(file: Path) -> FileLock | None:
    lock = FileLock(file, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


def _is_edited(folder: Path) -> bool:
    """`--keep` left it, and the user has worked in it since."""
    with suppress(OSError):
        left = (folder / LEFT).stat().st_ctime_ns
        return any(status.st_ctime_ns > left for _, _, status in _files(folder))
    return False


def _is_expired(folder: Path) -> bool:
    with suppress(OSError):
        return time.time() - folder.stat().st_mtime > LIFETIME_SECONDS
    return False


def _files(top: Path) -> Iterator[tuple[int, str, os.stat_result]]:
    """Each file with its folder's descriptor, so a job cannot swap the folder for a link."""
    with suppress(FileNotFoundError, NotADirectoryError):
        for _, _, names, folder in os.fwalk(top):
            for name in names:
                with suppress(OSError):
                    yield folder, name, os.stat(name, dir_fd=folder, follow_symlinks=False)
