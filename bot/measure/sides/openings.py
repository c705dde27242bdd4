"""Which of some files any process on this machine opens, in a container too."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from inotify_simple import INotify, flags


@contextmanager
def opened(files: Collection[Path]) -> Iterator[set[Path]]:
    """The set is filled at the end. It lacks the files that the kernel had no watch left for."""
    found: set[Path] = set()
    try:
        watcher = INotify() if files else None
    except OSError:
        watcher = None
    if watcher is None:
        yield found
        return
    with watcher:
        watched: dict[int, Path] = {}
        for file in files:
            # Python opens a module's bytecode in place of its source.
            compiled = (
                file.parent.glob(f"__pycache__/{file.stem}.*") if file.suffix == ".py" else ()
            )
            for each in (file, *compiled):
                with suppress(OSError):
                    mask = flags.OPEN | flags.ONESHOT | flags.DONT_FOLLOW
                    watched[watcher.add_watch(each, mask)] = file
        yield found
        found.update(watched[e.wd] for e in watcher.read(timeout=0) if e.mask & flags.OPEN)
