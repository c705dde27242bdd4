"""Picks the files that a benchmark's `artifacts` globs match after a launch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from bot.measure.places.files import File, Match, find
from bot.measure.places.place import Place

#: Takes files, each with its new name.
Keep = Callable[[Mapping[File, Path]], None]


class Artifacts:
    """The artifacts of one benchmark on one side."""

    def __init__(
        self, place: Place, checkout: Path, output: Path, globs: Sequence[str], keep: Keep
    ) -> None:
        self._output = output
        self._place, self._checkout, self._globs, self._keep = place, checkout, globs, keep
        self._built: set[File] | None = None
        self._last: dict[File, Path] = {}
        #: By its number, whether a glob has matched a file after any launch.
        self.matched: dict[int, bool] = {}

    @contextmanager
    def of_one_launch(self) -> Iterator[None]:
        """Save artifacts after every launch: it may be the last, and results get deleted.

        If the launch writes nothing that matches a glob, the build's or the server's are used.
        """
        before = {file for found in self._find() for file in found}
        built = self._built = before if self._built is None else self._built
        earlier = built | {file for file in before if file.path.is_relative_to(self._output)}
        yield
        chosen: dict[File, Path] = {}
        for number, found in enumerate(self._find()):
            self.matched[number] = self.matched.get(number) or bool(found)
            written = {file: name for file, name in found.items() if file not in before}
            chosen |= written or {file: name for file, name in found.items() if file in earlier}
        if chosen != self._last:
            self._last = chosen
            self._keep(chosen)

    def _find(self) -> list[dict[File, Path]]:
        """The matching files and their new names, one dict per glob."""
        if not self._globs:
            return []
        found = self._place.call(find, self._checkout, self._globs, within=True)
        return [{f: self._name(m, f) for m in matches for f in m.files} for matches in found]

    def _name(self, match: Match, file: File) -> Path:
        """The path relative to `$BENCHBOT_OUTPUT`, the checkout or the side's folder."""
        plain = file.path.is_relative_to(self._checkout) and ".." not in file.path.parts
        whole = (
            file.path if plain else match.real.joinpath(*file.path.parts[len(match.path.parts) :])
        )
        if whole.is_relative_to(self._output):
            return "output" / whole.relative_to(self._output)
        tops = self._checkout, self._checkout.parent
        return next((whole.relative_to(top) for top in tops if whole.is_relative_to(top)), whole)
