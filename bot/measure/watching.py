"""The traffic of files in each side's place. A container's /tmp cannot be seen from outside."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from bot.measure.places.place import Place, PlaceError
from bot.measure.traffic import Traffic, Tree, traffic

#: No lane has this channel.
_CHANNEL = 0xFFFE

# In a place, the one watch that is under way.
_watches: list[Traffic] = []
_open = ExitStack()


@dataclass
class Used:
    """As `Traffic` has them."""

    written: set[Path] = field(default_factory=set)
    read: set[Path] = field(default_factory=set)
    found: set[Path] = field(default_factory=set)


class Watch:
    """Thread-safe. Only one may be under way in a place."""

    def __init__(self, places: Sequence[Place]) -> None:
        self._places = places

    @property
    def is_reused(self) -> bool:
        return any(each.call(_is_reused) for each in self._places)

    @property
    def swept(self) -> set[Path]:
        return {Path(folder) for each in self._places for folder in each.call(_swept)}

    @property
    def has_writes(self) -> bool:
        return any(each.call(_has_writes) for each in self._places)

    @property
    def used(self) -> Used:
        used = Used()
        for own in (each.call(_used) for each in self._places):
            used = Used(used.written | own.written, used.read | own.read, used.found | own.found)
        return used


@contextmanager
def watch(
    trees: Sequence[tuple[Place, Sequence[Tree]]],
    ignored: Collection[str] = (),
    *,
    is_timed: bool = False,
) -> Iterator[Watch]:
    places = [place.on_channel(_CHANNEL) for place, _ in trees]
    try:
        for place, (_, own) in zip(places, trees, strict=True):
            place.call(_start, own, ignored, is_timed)
        yield Watch(places)
    finally:
        for place in places:
            with suppress(PlaceError):  # the lanes meet that too, and report it
                place.call(_stop)


def any_changed(files: Collection[Path], since: float) -> bool:
    """By ctime, since a copy or an archive may keep an old mtime."""
    for file in files:
        with suppress(OSError):
            if file.stat().st_ctime > since:
                return True
    return False


def _start(trees: Sequence[Tree], ignored: Collection[str], is_timed: bool) -> None:
    _watches[:] = [_open.enter_context(traffic(trees, ignored, is_timed=is_timed))]


def _stop() -> None:
    _open.close()


def _is_reused() -> bool:
    return _watches[0].is_reused


def _swept() -> set[str]:
    (seen,) = _watches
    with seen.caught_up():
        return set(seen.swept)


def _has_writes() -> bool:
    return _watches[0].has_writes


def _used() -> Used:
    (seen,) = _watches
    with seen.caught_up():
        found = {Path(folder, name) for folder, names in seen.found.items() for name in names}
        return Used(set(map(Path, seen.written)), set(map(Path, seen.read)), found)
