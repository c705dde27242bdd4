"""The variants that each side has. Those of a matrix with `files` are known after its build."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from bot.config.matrix import Matrix, Variant, file_globs, variants_of
from bot.config.suite import Benchmark
from bot.measure.places.files import find
from bot.measure.places.place import Place
from bot.results import Failure, SideName
from bot.text import expand


class Variants:
    """The variants of one benchmark."""

    def __init__(self, benchmark: Benchmark, levels: Iterable[Mapping[str, str]]) -> None:
        """`levels` are all the variables that the config and the user give it, on any side."""
        self._benchmark = benchmark
        self._shared = benchmark.shareable(benchmark.shared_variables, levels)
        self._known: dict[SideName, dict[str, Variant]] = {}

    @property
    def labels(self) -> list[str]:
        """Head's come first, so that shards agree on the order even if base's build fails."""
        return list(self._known.get("head", {}) | self._known.get("base", {}))

    def look(
        self, side: SideName, finder: "FileFinder", own: Matrix, own_env: Mapping[str, str]
    ) -> Failure | None:
        """Learn which variants a side has, once it is built. `own` is its own config's matrix.

        Base has what head's globs find there, and what its own do: head may have moved the files.
        """
        if side in self._known:
            return None
        matrix, olds = self._benchmark.matrix, []
        try:
            heads = finder.variants(matrix, finder.env, required=side == "head")
            if (own, own_env) != (matrix, finder.env) and (file_globs(own) or file_globs(matrix)):
                olds = finder.variants(own, own_env, required=False)
        except ValueError as error:
            return Failure(None, str(error))
        lost = [old for old in olds if not any(each.extends(old) for each in heads)]
        self._known[side] = {each.label: each for each in (*lost, *heads)}
        return None

    @property
    def only_on_base(self) -> list[str]:
        return [each for each in self._known.get("base", ()) if each not in self._known["head"]]

    def exists(self, side: SideName, label: str) -> bool:
        return label in self._known[side]

    def of(self, label: str) -> Variant:
        """The variant with this label. It has no variables if neither side is known to have it."""
        if variant := next((each[label] for each in self._known.values() if label in each), None):
            return variant
        listed = (each for each in self._benchmark.variants() if each.label == label)
        return next(listed, Variant(label))

    def for_server(self, label: str) -> dict[str, str]:
        """The variant's variables, except those in `shared-by` that no other derives from."""
        return {k: value for k, value in self.of(label).env.items() if k not in self._shared}


class FileFinder:
    """Finds one side's files. Their paths become `env` values of launches that have `env`."""

    def __init__(self, place: Place, checkout: Path, env: Mapping[str, str]) -> None:
        self._place, self._checkout, self.env = place, checkout, env
        #: A file keeps the name that it first got, however another glob spells its folder.
        self._names: dict[tuple[str, Path], str] = {}

    def variants(self, matrix: Matrix, env: Mapping[str, str], *, required: bool) -> list[Variant]:
        """`env` fills the globs. Raises ValueError: with `required`, also for an idle glob."""
        found = {}
        for name, globs in file_globs(matrix).items():
            paths = {glob: dict(self._paths(glob, env)) for glob in globs}
            if required and (idle := [glob for glob in globs if not paths[glob]]):
                why = f"no file matches {idle[0]} after the build, for the matrix's {name}"
                raise ValueError(why)
            files = [(file, text) for each in paths.values() for text, file in each.items()]
            found[name] = sorted({self._names.get((name, file), text) for file, text in files})
            self._names = {(name, file): text for file, text in files} | self._names
        return variants_of(matrix, found)

    def _paths(self, glob: str, env: Mapping[str, str]) -> Iterator[tuple[str, Path]]:
        """A folder such as `$BENCHBOT_INPUT/` stays as written, if that leads launches there."""
        written = re.match(r"(?:[^*?\[]*/)?", glob)
        assert written
        folder, rest = written[0], glob[written.end() :]
        if (real := expand(folder, env)) != expand(folder, self.env):
            folder = real.removeprefix(f"{self._checkout}/").replace("$", "$$")
        for each in self._place.call(find, self._checkout / real, [expand(rest, env)])[0]:
            if each.is_file:
                yield folder + each.name.replace("$", "$$"), each.path
