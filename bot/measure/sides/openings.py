"""Which of some files any process on this machine opens, in a container too."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

from inotify_simple import INotify, flags

#: The most files of each kind to watch. A user has 8,192 watches or more.
MOST_WATCHED = 1000
#: Opened to be read or mapped, and not only to be written, as a log is.
READ = flags.ACCESS | flags.CLOSE_NOWRITE
#: A folder is opened to be listed.
LISTED = flags.OPEN | flags.ISDIR


def bytecode_of(source: Path) -> Path:
    """Stands for what any Python has compiled from a module, or compiles while it is watched."""
    return source.parent / "__pycache__" / source.name


@contextmanager
def opened(files: Collection[Path], how: int = flags.OPEN) -> Iterator[set[Path]]:
    """The set is filled at the end. It lacks the files that the kernel had no watch left for."""
    found: set[Path] = set()
    if not (watcher := _watcher_for(files)):
        yield found
        return
    with watcher:
        watched: dict[int, Path] = {}
        # Python opens a module's bytecode in place of its source.
        compiled = {file: _compiled(file) for file in files}
        for file in files:
            for each in (file, *compiled[file]):
                with suppress(OSError):
                    mask = how | flags.ONESHOT | flags.DONT_FOLLOW
                    watched[watcher.add_watch(each, mask)] = file
        yield found
        found.update(watched[e.wd] for e in watcher.read(timeout=0) if e.mask & how)
        found.update(file for file in files if _compiled(file) - compiled[file])


@contextmanager
def opened_in(paths: Collection[Path], how: int = flags.OPEN) -> Iterator[set[Path]]:
    """Like `opened`, for when the files are not known yet: a folder stands for those in it."""
    found: set[Path] = set()
    if not (watcher := _watcher_for(paths)):
        yield found
        return
    watched: dict[int, Path] = {}
    names: set[tuple[int, str]] = set()
    over = Event()

    def collect() -> None:
        names.update((e.wd, e.name) for e in watcher.read(timeout=0) if e.mask == how)

    def keep_up() -> None:
        """The kernel queues only 16,384 events, and a large build opens more headers."""
        while not over.wait(0.05):
            collect()

    with watcher:
        for path in paths:
            with suppress(OSError):
                watched[watcher.add_watch(path, flags.OPEN)] = path
        (reader := Thread(target=keep_up, daemon=True)).start()
        try:
            yield found
        finally:
            over.set()
            reader.join()
        collect()
    found.update(watched[number] / name for number, name in names)


def _compiled(file: Path) -> set[Path]:
    if file.suffix != ".py":
        return set()
    folder = file.parent if file.parent.name == "__pycache__" else bytecode_of(file).parent
    return set(folder.glob(f"{file.stem}.*"))


def _watcher_for(paths: Collection[Path]) -> INotify | None:
    try:
        return INotify() if paths else None
    except OSError:
        return None
