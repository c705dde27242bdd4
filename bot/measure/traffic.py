"""Which files launches write and read, so that two that work in one file can be kept apart.

The kernel does not say who touched a file. That is known only for a launch that runs alone.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from inotify_simple import INotify, flags

#: Folders that tools keep for themselves, and share safely.
_CACHES = (".", "__pycache__", "torchinductor_")
_WRITE, _READ = flags.CLOSE_WRITE | flags.MOVED_TO, flags.CLOSE_NOWRITE | flags.MOVED_FROM
_PAUSE_SECONDS = 0.02


class Traffic:
    """Thread-safe. Folders are skipped once the kernel runs out of inotify watches."""

    def __init__(self, watcher: INotify | None, counts: Callable[[str], bool]) -> None:
        self.written: set[str] = set()
        self.read: set[str] = set()
        self._rewritten: set[str] = set()
        self._read_back: set[str] = set()
        self._reused = False
        self._watcher, self._lock = watcher, threading.Lock()
        self._counts = cache(counts)
        #: By watch: the folder, and whether its new folders are watched too.
        self._folders: dict[int, tuple[str, bool]] = {}

    @property
    def is_reused(self) -> bool:
        """A file was written, read and written again, as when each launch works in it."""
        self.catch_up()
        return self._reused

    @property
    def is_overwritten(self) -> bool:
        """A file was written twice and read. Weaker than `is_reused`, but shows up sooner."""
        self.catch_up()
        with self._lock:
            return any(map(self._counts, self._rewritten & self._read_back))

    def watch(self, folder: str, *, deep: bool, is_new: bool = False) -> None:
        if not self._watcher:
            return
        with suppress(OSError):
            mask = _WRITE | _READ | flags.CREATE | flags.DONT_FOLLOW
            self._folders[self._watcher.add_watch(folder, mask)] = folder, deep
            for entry in list(os.scandir(folder)) if deep else ():
                if not entry.is_dir(follow_symlinks=False):
                    if is_new:  # written before the watch was set
                        self._note(entry.path, _WRITE)
                elif not entry.name.startswith(_CACHES):
                    self.watch(entry.path, deep=True, is_new=is_new)

    def catch_up(self) -> None:
        with self._lock:
            for event in self._watcher.read(timeout=0) if self._watcher else ():
                if not (event.name and event.wd in self._folders):
                    continue
                folder, deep = self._folders[event.wd]
                path = f"{folder}/{event.name}"
                if not event.mask & flags.ISDIR:
                    self._note(path, event.mask)
                elif deep and event.mask & flags.CREATE and not event.name.startswith(_CACHES):
                    self.watch(path, deep=True, is_new=True)

    def _note(self, path: str, mask: int) -> None:
        if mask & _WRITE:
            if path in self.written:
                self._rewritten.add(path)
            self.written.add(path)
            self._reused = self._reused or (path in self._read_back and self._counts(path))
        elif mask & _READ:
            self.read.add(path)
            if path in self.written:
                self._read_back.add(path)


@contextmanager
def traffic(trees: Iterable[Path], counts: Callable[[str], bool] = bool) -> Iterator[Traffic]:
    """Watch these trees and the top of /tmp. Only a file that `counts` is ever called reused."""
    try:
        watcher = INotify()
    except OSError:
        yield Traffic(None, counts)
        return
    seen, ended = Traffic(watcher, counts), threading.Event()

    def follow() -> None:
        while not ended.wait(_PAUSE_SECONDS):
            seen.catch_up()

    with watcher:
        seen.watch("/tmp", deep=False)
        for tree in trees:
            seen.watch(str(tree), deep=True)
        follower = threading.Thread(target=follow, daemon=True)
        follower.start()
        try:
            yield seen
        finally:
            ended.set()
            follower.join()
        seen.catch_up()
