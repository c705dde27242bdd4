"""The variants that each side has. Those of a matrix with `files` are known after its build."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from bot.config import Benchmark, Variant
from bot.config.matrix import file_globs, variants_of
from bot.errors import InputError
from bot.job import Job, SideName
from bot.measure.environment import expand, variables_behind
from bot.measure.result_files import matches
from bot.results import Failure, Target
from bot.shards import is_chosen


class Variants:
    def __init__(self, job: Job) -> None:
        #: The chosen variants of the matrices with `files`, on any side and for any shard.
        self.found: list[Target] = []
        self._job = job
        #: By side and benchmark, and then by label.
        self._known: dict[tuple[SideName, Target], dict[str, Variant]] = {}

    def look(
        self, side: SideName, target: Target, checkout: Path, env: Mapping[str, str]
    ) -> Failure | None:
        """Learn which variants of the target's benchmark a side has, once it is built."""
        if (side, target.whole) not in self._known:
            benchmark = self._job.benchmark(target)
            try:
                variants = _find(benchmark, checkout, env, required=side == "head")
            except InputError as error:
                return Failure(None, str(error))
            self._known[side, target.whole] = {each.label: each for each in variants}
        return None

    def note_found(self, whole: Target, stored: Iterable[Target]) -> None:
        """Head's come first, so that shards agree on them whatever becomes of base's build."""
        labels = [*self._known["head", whole], *self._known.get(("base", whole), ())]
        targets = dict.fromkeys([*(whole._replace(variant=label) for label in labels), *stored])
        self.found += [each for each in targets if is_chosen(each, self._job.chosen)]

    def exists(self, side: SideName, target: Target) -> bool:
        return target.variant in self._known[side, target.whole]

    def of(self, target: Target) -> Variant:
        """Without variables, if no side is known to have it."""
        for side in self._job.sides:
            if variant := self._known.get((side, target.whole), {}).get(target.variant):
                return variant
        listed = (e for e in self._job.benchmark(target).variants() if e.label == target.variant)
        return next(listed, Variant(target.variant))

    def for_server(self, target: Target) -> dict[str, str]:
        """The variant's variables that its server's commands name."""
        job, benchmark = self._job, self._job.benchmark(target)
        assert benchmark.server
        env = job.runner_settings.env | job.config.suites[target.suite].env | benchmark.env
        own = self.of(target).env
        named = variables_behind(f"{benchmark.server.start} {benchmark.server.ready}", env | own)
        return {name: value for name, value in own.items() if name in named}

    def batches(self, targets: Sequence[Target]) -> list[list[Target]]:
        """Variants of one benchmark, with those that can share a server together."""
        batches: dict[object, list[Target]] = {}
        for target in targets:
            shares = self._job.benchmark(target).server
            key = frozenset(self.for_server(target).items()) if shares else target
            batches.setdefault(key, []).append(target)
        return list(batches.values())


def _find(
    benchmark: Benchmark, checkout: Path, env: Mapping[str, str], *, required: bool
) -> list[Variant]:
    """With `required`, a glob that matches no file is an error."""
    found = {}
    for name, globs in file_globs(benchmark.matrix).items():
        paths = {glob: list(_paths(glob, checkout, env)) for glob in globs}
        if required and (idle := [glob for glob in globs if not paths[glob]]):
            raise InputError(f"no file matches {idle[0]} after the build, for the matrix's {name}")
        found[name] = sorted({path for each in paths.values() for path in each})
    try:
        return variants_of(benchmark.matrix, found)
    except ValueError as error:
        raise InputError(str(error)) from None


def _paths(glob: str, checkout: Path, env: Mapping[str, str]) -> Iterator[str]:
    """As values of `env`. A folder such as `$BENCHBOT_INPUT/` stays as written, for both sides."""
    written = re.match(r"(?:[^*?\[]*/)?", glob)
    assert written
    folder, rest = written[0], glob[written.end() :]
    for name, path in matches(checkout / expand(folder, env), expand(rest, env)).items():
        if path.is_file():
            yield folder + name.replace("$", "$$")
