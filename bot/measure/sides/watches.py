"""Watches which files the set-up and base's first launches open, to settle what `Doubts` asks."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, product
from pathlib import Path

from bot.measure.sides import lookups
from bot.measure.sides.borrowing import Borrowing
from bot.measure.sides.openings import READ, opened
from bot.measure.sides.setup_reads import used_of
from bot.measure.sides.side import Side
from bot.measure.sides.users_copies import led_to
from bot.results import SideName, Target


def installed_once(path: Path) -> str:
    name = ascii(path.name)[1:-1]
    return f"their builds have one {name}, outside their folders. Keep it in the checkout"


class Watches:
    def __init__(
        self,
        sides: Mapping[SideName, Side],
        setup_files: dict[str, list[str]],
        raise_doubts: Callable[[Target, Sequence[str], Sequence[str]], None],
    ) -> None:
        """`setup_files` gains, by suite, the changed files that its set-up opens."""
        self._sides, self._users = sides, sides["head"].users
        self._setup_files, self._raise = setup_files, raise_doubts
        #: The paths that a target takes from head, and whether base must not run head's programs.
        self.from_head: dict[Target, tuple[list[str], bool]] = {}
        #: What the user has built and a target may load, each with base's own.
        self.users_builds: dict[Target, dict[Path, Path]] = {}
        #: The sources and data outside the sides' folders that changed during both builds.
        self.written_twice: dict[Target, list[Path]] = {}

    @contextmanager
    def watch_setup(self, suite: str) -> Iterator[None]:
        """Wrap head's set-up, to see which of the changed files it uses."""
        head = self._sides["head"]
        build = head.heads[suite]
        if self._users.changed:  # or a `git status` in the set-up would open them all
            head.place.call(lookups.settle_index, build.folders.checkout, head.inherited)
        with used_of(self._users.changed, build.folders.checkout) as read:
            yield
        for each in (name for name, own in head.heads.items() if own is build):
            self._setup_files[each] += read

    def to_watch(self, targets: Iterable[Target]) -> list[list[Target]]:
        """Group the targets that may use others' files. Watching one per group is enough."""
        groups: dict[object, list[Target]] = {}
        for target in targets:
            named, built = self.from_head.get(target, ([], False))
            copies = self.users_builds.get(target, {})
            if target in self.written_twice:  # each variant may load other sources
                groups[target] = [target]
            elif named or copies:
                groups.setdefault((target.whole, built, *named, *copies), []).append(target)
        return list(groups.values())

    @contextmanager
    def watch(self, targets: Sequence[Target], side: SideName) -> Iterator[None]:
        """Wrap one side's launches and server. Only base's first launch of each is watched."""
        targets = targets if side == "base" else []
        with self._watch_heads(targets), self._watch_users(targets), self._watch_written(targets):
            yield

    @contextmanager
    def _watch_written(self, targets: Sequence[Target]) -> Iterator[None]:
        sources = {t: self.written_twice.pop(t) for t in targets if t in self.written_twice}
        with opened(list(chain(*sources.values())), READ) as seen:
            yield
        for target, paths in sources.items():
            self._raise(target, [], [installed_once(each) for each in paths if each in seen][:1])

    @contextmanager
    def _watch_users(self, targets: Sequence[Target]) -> Iterator[None]:
        pairs = {t: self.users_builds.pop(t) for t in targets if t in self.users_builds}
        files = {file for each in pairs.values() for file in chain(*each.items())}
        with opened(files) as seen:
            yield
        for target, copies in pairs.items():
            for path in [each for each in copies if each in seen and copies[each] not in seen][:1]:
                folders = self._sides["base"].folders(target.suite)
                self._raise(target, [led_to("base", copies[path], folders)], [])

    @contextmanager
    def _watch_heads(self, targets: Sequence[Target]) -> Iterator[None]:
        targets = [each for each in targets if each in self.from_head]
        if not targets:
            yield
            return
        named, built = zip(*map(self.from_head.pop, targets), strict=True)
        sides = self._sides["base"], self._sides["head"]
        tracked = self._users.files["head"]
        borrowing = Borrowing(*sides, targets[0].suite, tracked, [*chain(*named)])
        with borrowing.watch(self._users.changed, built=all(built)):
            yield
        for target, path in product(targets, borrowing.taken[:1]):
            why = (
                f"a script under $BENCHBOT_HEAD led base to head's {ascii(str(path))[1:-1]}. "
                "Let it find the project through $BENCHBOT_CHECKOUT, not through its own path"
            )
            self._raise(target, [why], [])
