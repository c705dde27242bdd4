"""Which files launches write and read, so that two that work in one file can be kept apart.

The kernel does not say who touched a file. That is known only for a launch that runs alone.
This runs inside a side's place.
"""

import math
import os
import re
import stat
import threading
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from inotify_simple import INotify, flags

#: How the paths end of the folders that known tools share safely among their processes.
#: Any other folder is watched, so a tool that is missing here only costs time.
#: A cache that goes by a name of the user's choice, as torch's extensions do, does not belong here.
_CACHES = re.compile(
    r"""/( \.(git|v?env|[tn]ox|pixi|(pytest|mypy|ruff)_cache|ccache|hypothesis) | __pycache__
    | \.(triton|nv|cupy|aiter|tilelang) | torchinductor_[^/]*
    | \.(cache|config)/(miopen|comgr|torch|vllm|flashinfer|huggingface|pip|uv|\w+_cache_dir)
    | pytest-of-[^/]* | (ompi|prte)\.[^/]* )$""",
    re.VERBOSE,
)
_WRITE = flags.CLOSE_WRITE | flags.MOVED_TO
#: A file that is open for writing too, as a database is, shows its reads only as ACCESS.
_READ = flags.CLOSE_NOWRITE | flags.MOVED_FROM | flags.ACCESS
_MADE = flags.CREATE | flags.MOVED_TO
#: How the kernel reports a temporary file without a name. No other launch can open one.
_NAMELESS = re.compile(r"#\d+")
#: Locks and SQLite's files. Whoever makes one deletes it unread.
_FLEETING = ".lock", "/lock", "-journal", "-wal", "-shm"
#: A date with its time, a time of day, or seconds since 1970.
_TIME = re.compile(
    r"(?<!\d)(20[23]\d[-_.]?[01]\d[-_.]?[0-3]\d([-_.:T/ ]?\d\d){0,3}"
    r"|\d\d:\d\d:\d\d|1[7-9]\d{8})(?!\d)"
)
_PAUSE_SECONDS = 0.02
#: A file's times come from a clock that lags by up to this.
_TICK_SECONDS = 0.01
EVERY = ("",)
#: What asks for a file's size without opening it. The kernel reports no event for that.
SIZE_CALLS = frozenset({"getsize", "st_size", "file_size", "statSync"})
SIZE_COMMANDS = frozenset({"stat", "du"})


class Tree(NamedTuple):
    top: Path
    #: How many levels of folders below the top are watched.
    depth: float = math.inf
    #: The folders directly in the top whose names start so are left out.
    skipped: tuple[str, ...] = ()
    #: How the names of the top's files and folders that count start. A whole name ends in a slash.
    files: tuple[str, ...] = EVERY
    folders: tuple[str, ...] = EVERY
    #: Words of the project. Folders with these names are followed below `depth`.
    spelled: frozenset[str] = frozenset()

    def may_be_sized(self, name: str) -> bool:
        """Whether a launch may report this file's size, and so use it without a read."""
        asks = not self.spelled.isdisjoint(SIZE_CALLS | SIZE_COMMANDS)
        return asks and not name.endswith((".log", *_FLEETING))


class Traffic:
    """Thread-safe. Folders are skipped once the kernel runs out of inotify watches."""

    def __init__(
        self, watcher: INotify | None, ignored: Collection[str], *, is_timed: bool
    ) -> None:
        #: A folder, link or socket that a launch makes is in both.
        self.written: set[str] = set()
        self.read: set[str] = set()
        #: By folder, the new entries that were read after it was listed, as `ls -t` finds them.
        self.found: dict[str, set[str]] = {}
        #: Folders in which a new file was listed and deleted unread, as `rm *.json` does.
        self.swept: set[str] = set()
        self._never_read: set[str] = set()
        self._unlisted: dict[str, set[str]] = defaultdict(set)
        self._listed: set[str] = set()
        self._rewritten: set[str] = set()
        self._reused = False
        self._watcher, self._lock = watcher, threading.RLock()
        self._counts = cache(partial(is_outside, ignored))
        self._trees: dict[int, Tree] = {}
        # An event for every read would slow timed launches, so only written files report one.
        self._reads = _READ & ~flags.ACCESS if is_timed else _READ
        self._unread: dict[int, str] = {}
        self._drained_at = time.time()
        #: Since when the kernel has dropped events, as when launches read thousands of files.
        self._lost_since = math.inf

    @property
    def is_reused(self) -> bool:
        """A file was swept away, written after it had been read, or written twice and read."""
        with self.caught_up():
            rewritten = any(map(self._counts, self._rewritten & self.read))
            return self._reused or rewritten or bool(self.swept)

    @property
    def has_writes(self) -> bool:
        with self.caught_up():
            return any(map(self._counts, self.written))

    @contextmanager
    def caught_up(self) -> Iterator[None]:
        with self._lock:
            self.catch_up()
            self._recover()
            yield

    def watch(self, tree: Tree, *, is_new: bool = False) -> None:
        if not self._watcher:
            return
        with suppress(OSError):
            mask = _WRITE | self._reads | flags.CREATE | flags.DELETE | flags.DONT_FOLLOW
            # The kernel merges equal events that follow each other. An OPEN keeps two writes apart.
            number = self._watcher.add_watch(tree.top, mask | flags.OPEN)
            if number in self._trees and not is_new:  # the first tree to reach a folder has it
                return
            self._trees[number] = tree
            for entry in list(os.scandir(tree.top)) if tree.depth else ():
                if entry.is_dir(follow_symlinks=False):
                    self._enter(tree, entry.name, is_new=is_new)
                elif is_new:  # written before the watch was set
                    self._note_file(tree, entry.name, flags.CREATE | flags.CLOSE_WRITE)

    def catch_up(self) -> None:
        with self._lock:
            since, self._drained_at = self._drained_at, time.time()
            for event in self._watcher.read(timeout=0) if self._watcher else ():
                if event.mask & flags.Q_OVERFLOW:
                    self._lost_since = min(self._lost_since, since - _TICK_SECONDS)
                if (file := self._unread.pop(event.wd, None)) and event.mask & flags.ACCESS:
                    self.read.add(file)
                    self._never_read.discard(file)
                if event.mask & flags.OPEN or not (tree := self._trees.get(event.wd)):
                    continue
                if not event.name:
                    self._listed.update(self._unlisted.pop(str(tree.top), ()))
                elif not event.mask & flags.ISDIR:
                    self._note_file(tree, event.name, event.mask)
                elif event.mask & _MADE:
                    self._enter(tree, event.name, is_new=True)

    def _recover(self) -> None:
        """What changed while events were dropped was written, and may have been read."""
        since, self._lost_since = self._lost_since, math.inf
        if since == math.inf:
            return
        trees = list(self._trees.values())
        watched = {str(tree.top) for tree in trees}
        for tree in trees:
            for entry in _changed(tree.top, since):
                if not entry.is_dir(follow_symlinks=False):
                    self._note_file(tree, entry.name, flags.CLOSE_WRITE | flags.ACCESS)
                elif entry.path not in watched:
                    self._enter(tree, entry.name, is_new=True)

    def _enter(self, tree: Tree, name: str, *, is_new: bool) -> None:
        if not tree.depth or name.startswith(tree.skipped) or _CACHES.search(f"{tree.top}/{name}"):
            return
        if not f"{name}/".startswith(tree.folders):
            return
        if is_new:
            self._note_file(tree, name, flags.CREATE | flags.CLOSE_WRITE)
            self.read.add(f"{tree.top}/{name}")
        depth = max(tree.depth - 1, 1 if name in tree.spelled else 0)
        self.watch(Tree(tree.top / name, depth, spelled=tree.spelled), is_new=is_new)

    def _note_file(self, tree: Tree, name: str, mask: int) -> None:
        if _NAMELESS.fullmatch(name) or not f"{name}/".startswith(tree.files):
            return
        path = f"{tree.top}/{name}"
        self._note_sweep(str(tree.top), path, mask)
        if mask & _MADE and "" in tree.folders:  # other programs list a crowded one
            self._unlisted[str(tree.top)].add(path)
            self._reused = self._reused or (str(tree.top) in self.found and self._counts(path))
        hides_reads = mask & _MADE and _hides_reads(path)
        if mask & _WRITE or hides_reads:
            if path in self.written:
                self._rewritten.add(path)
            self.written.add(path)
            self._reused = self._reused or (path in self.read and self._counts(path))
        if mask & _READ or hides_reads or (mask & _WRITE and tree.may_be_sized(name)):
            self.read.add(path)
        if mask & flags.CLOSE_WRITE and path not in self.read:
            self._await_read(path)
        if mask & flags.CLOSE_NOWRITE and path in self.written:
            # Launches that start together get the same name, and their writes may show as one.
            self._reused = self._reused or (bool(_TIME.search(path)) and self._counts(path))
            for each in (Path(path), *Path(path).parents):
                if str(each) in self._listed and self._counts(path):
                    self.found.setdefault(str(each.parent), set()).add(each.name)

    def _note_sweep(self, folder: str, path: str, mask: int) -> None:
        if mask & _MADE and not path.endswith(_FLEETING):
            self._never_read.add(path)
        elif mask & _READ:
            self._never_read.discard(path)
        was_listed = path in self._listed and path not in self._unlisted[folder]
        if mask & flags.DELETE and was_listed and path in self._never_read:
            self.swept.add(folder)

    def _await_read(self, file: str) -> None:
        mask = flags.ACCESS | flags.ONESHOT | flags.DONT_FOLLOW
        with suppress(OSError):
            # For a folder, this would replace the watch on its tree.
            if self._watcher and stat.S_ISREG(os.lstat(file).st_mode):
                self._unread[self._watcher.add_watch(file, mask)] = file


def is_outside(globs: Collection[str], file: str) -> bool:
    return not any(fnmatchcase(f"{file}/", f"{each.replace('**/', '*')}/*") for each in globs)


def timeless(file: Path) -> Path:
    """The same for all the names that one file gets from the clock."""
    return Path(_TIME.sub("<time>", str(file)))


def _changed(folder: Path, since: float) -> Iterator[os.DirEntry[str]]:
    with suppress(OSError):
        for entry in list(os.scandir(folder)):
            with suppress(OSError):
                if entry.stat(follow_symlinks=False).st_ctime >= since:
                    yield entry


def _hides_reads(path: str) -> bool:
    """Reading through a link shows only at its target, and through a socket not at all.

    A hard link counts too, since it is made without a write.
    """
    try:
        found = os.lstat(path)
    except OSError:
        return False
    kind = stat.S_IFMT(found.st_mode)
    return kind in (stat.S_IFLNK, stat.S_IFSOCK) or (kind == stat.S_IFREG and found.st_nlink > 1)


@contextmanager
def traffic(
    trees: Iterable[Tree], ignored: Collection[str], *, is_timed: bool
) -> Iterator[Traffic]:
    """A file that matches an `ignored` glob, or is in a folder that does, is never reused."""
    try:
        watcher = INotify()
    except OSError:
        yield Traffic(None, ignored, is_timed=is_timed)
        return
    seen, ended = Traffic(watcher, ignored, is_timed=is_timed), threading.Event()

    def follow() -> None:
        while not ended.wait(_PAUSE_SECONDS):
            seen.catch_up()

    with watcher:
        for tree in trees:
            seen.watch(tree)
        follower = threading.Thread(target=follow, daemon=True)
        follower.start()
        try:
            yield seen
        finally:
            ended.set()
            follower.join()
