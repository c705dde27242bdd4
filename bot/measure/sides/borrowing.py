"""Detects when a script leads base to head's code."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from bot.measure.sides import lookups
from bot.measure.sides.imports import is_harness
from bot.measure.sides.openings import MOST_WATCHED, opened
from bot.measure.sides.side import Side
from bot.measure.sides.words import HEAD, heads_paths


@contextmanager
def watch_bases_build(side: Side, head: Side, suite: str) -> Iterator[None]:
    """Wrap a build, to learn whether a harness that it takes from head brings head's sources."""
    build = side.builds[suite]
    values = (value for level in side.levels(suite) for value in level.values())
    text = " ".join([build.identity.command or "", *values])
    if side is head or not (build.identity.command and re.search(HEAD, text)):
        yield
        return
    # The top of the checkout is no harness: it holds the code under test too.
    named = [each for each in heads_paths(text) if Path(each).parts]
    borrowing = Borrowing(side, head, suite, head.users.files["head"], named)
    with borrowing.watch(head.users.changed, built=False):
        yield
    build.borrowed = min(borrowing.taken, default=None)


class Borrowing:
    def __init__(
        self, base: Side, head: Side, suite: str, tracked: Collection[str], named: Sequence[str]
    ) -> None:
        """`named` are the paths that the commands take from head on purpose."""
        self._base, self._head, self._suite = base, head, suite
        self._tracked, self._named = tracked, named
        #: Head's files that base opened in place of its own.
        self.taken: list[Path] = []

    @contextmanager
    def watch(self, changed: Collection[str], *, built: bool) -> Iterator[None]:
        """Watch a base launch for `changed` sources and, with `built`, head's build outputs."""
        base, head = (side.folders(self._suite).checkout for side in (self._base, self._head))
        made = self._made(self._head) if built else []
        packages = self._packages(changed)
        files: list[Path] = []
        for kind in packages, self._sources(changed), made:
            # Base has no file of its own for what only head's commit or the set-up has.
            files += islice((each for each in kind if (base / each).exists()), MOST_WATCHED)
        own = self._bases_code() if any(each.suffix == ".py" for each in files) else []
        # Refresh git's index, so that a `git status` in the script does not open these files.
        self._head.place.call(lookups.settle_index, head, self._head.inherited)
        with opened([*own, *(top / each for each in files for top in (base, head))]) as seen:
            yield
        ran = {each.suffix for each in seen.intersection(own)}
        self.taken = [
            each
            for each in files
            if head / each in seen
            and base / each not in seen
            # If base also ran its own code, assume that head's Python file is just a helper.
            and not (each.suffix == ".py" and (".py" in ran if each in packages else ran))
        ]

    def _packages(self, changed: Collection[str]) -> list[Path]:
        """The `__init__.py` of each package that holds a changed file."""
        marks = {str(folder / "__init__.py") for each in changed for folder in Path(each).parents}
        return self._sources([each for each in marks if each in self._tracked])

    def _sources(self, paths: Collection[str]) -> list[Path]:
        """The source files that may be the code under test, as opposed to the harness."""
        return [
            path
            for path in map(Path, sorted(paths))
            if path.suffix in lookups.SOURCES
            and not any(map(is_harness, path.with_suffix("").parts))
            and not any(map(path.is_relative_to, self._named))
        ]

    def _made(self, side: Side) -> list[Path]:
        found = side.place.call(lookups.loadable_files, side.folders(self._suite).checkout)
        return [each for each in found if str(each) not in self._tracked]

    def _bases_code(self) -> list[Path]:
        """The project's packages wherever base has them, what it built, and its sources."""
        folders, sources = self._base.folders(self._suite), self._sources(self._tracked)
        names = {each.parent.name for each in sources if each.name == "__init__.py"}
        packages = self._base.place.call(lookups.packages_named, folders.root, names)
        others = (folders.checkout / each for each in (*self._made(self._base), *sources))
        return [*packages[:MOST_WATCHED], *islice(others, MOST_WATCHED)]
