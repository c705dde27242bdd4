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
        self, side: SideName, own: Matrix, place: Place, checkout: Path, env: Mapping[str, str]
    ) -> Failure | None:
        """Learn which variants a side has, once it is built. `own` is its own config's matrix.

        Base has what head's globs find there, and what its own do: head may have moved the files.
        """
        if side in self._known:
            return None
        heads = self._benchmark.matrix
        known: dict[str, Variant] = {}
        try:
            for matrix in (
                [own, heads] if own != heads and (file_globs(own) or file_globs(heads)) else [heads]
            ):
                found = _find(matrix, place, checkout, env, required=side == "head" and not known)
                known = {
                    k: old for k, old in known.items() if not any(v.extends(old) for v in found)
                }
                known |= {each.label: each for each in found}
        except ValueError as error:
            return Failure(None, str(error))
        self._known[side] = known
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


def _find(
    matrix: Matrix, place: Place, checkout: Path, env: Mapping[str, str], *, required: bool
) -> list[Variant]:
    """Raises ValueError: with `required`, also for a glob that matches no file."""
    found = {}
    for name, globs in file_globs(matrix).items():
        paths = {glob: list(_paths(glob, place, checkout, env)) for glob in globs}
        if required and (idle := [glob for glob in globs if not paths[glob]]):
            raise ValueError(f"no file matches {idle[0]} after the build, for the matrix's {name}")
        found[name] = sorted({path for each in paths.values() for path in each})
    return variants_of(matrix, found)


def _paths(glob: str, place: Place, checkout: Path, env: Mapping[str, str]) -> Iterator[str]:
    """As `env` values. A folder such as `$BENCHBOT_INPUT/` stays as written, for both sides."""
    written = re.match(r"(?:[^*?\[]*/)?", glob)
    assert written
    folder, rest = written[0], glob[written.end() :]
    for matches in place.call(find, checkout / expand(folder, env), [expand(rest, env)]):
        yield from (folder + each.name.replace("$", "$$") for each in matches if each.is_file)
