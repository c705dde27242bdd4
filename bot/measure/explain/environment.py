"""Recording what surrounds each side's code: its image, variables, packages and submodules."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from bot.environments import IMAGE, Parts, grouped
from bot.git import Repo
from bot.job import Job
from bot.masking import mask, mask_settings
from bot.measure.places.place import PlaceError
from bot.measure.sides import installed
from bot.measure.sides.checkout import submodules_of
from bot.measure.sides.side import Side
from bot.results import Run, SideName

_MAX_LENGTH = 1000
#: The variables that say where packages are looked for.
_SEARCHED = re.compile(r"PATH|ROCM_PATH|PYTHON\w+")
#: Stands for a value from the machine or the image, which may be a secret.
_INHERITED = "(inherited)"
_SAME_SETTINGS = (
    "Both sides are one commit with the same image and variables, so no change was measured. "
    "Give the other side's value too, with `--base-image` or `--base-env`."
)


class Recorder:
    """Whatever it cannot read is left out, so that it never fails a measurement."""

    def __init__(self, job: Job, sides: Mapping[SideName, Side], repo: Repo) -> None:
        self._job, self._sides = job, sides
        self._submodules = {name: submodules_of(repo, each.recipe) for name, each in sides.items()}
        self._found: dict[tuple[SideName, str], Parts] = {}
        self._packages: dict[object, dict[str, str]] = {}

    def note_packages(self, name: SideName, suite: str) -> None:
        """Call once the side is built, and again after its launches, since `uv run` installs too.

        Another suite's build can change them, so call it before that.
        """
        side, versions = self._sides[name], dict[str, set[str]]()
        benchmarks = self._job.config.suites[suite].benchmarks.values()
        levels = {tuple(each.env.items()) for each in benchmarks} or {()}
        with suppress(OSError, PlaceError):
            sites = side.place.call(installed.site_stamps, side.folders(suite).checkout)
            for level in levels:
                for package, version in self._seen(side, suite, dict(level), sites).items():
                    versions.setdefault(package, set()).add(version)
            found = {package: ", ".join(sorted(each)) for package, each in versions.items()}
            self._found.setdefault((name, suite), {})["package"] = found

    def _seen(
        self, side: Side, suite: str, level: Mapping[str, str], sites: Sequence[object]
    ) -> dict[str, str]:
        """The packages that a benchmark with the variables `level` sees."""
        build, plain = side.builds[suite], side.launch_env(suite, matrix={})
        env = side.launch_env(suite, level, matrix={})
        paths = [(k, v) for k, v in env.items() if _SEARCHED.fullmatch(k) and v != plain.get(k)]
        # Suites that build nothing, and have the same variables, see the same packages.
        installs = build.identity.command or build.identity.python or build.identity.setup
        key = build if installs else (side.name, build.identity.env), *paths, *sites
        if key not in self._packages:
            found = side.place.call(installed.packages, build.folders.checkout, env)
            self._packages[key] = self._masked(found, env)
        return self._packages[key]

    def note_libraries(self, name: SideName, suite: str, libraries: Mapping[str, str]) -> None:
        env = self._sides[name].launch_env(suite, matrix={})
        known = self._found.setdefault((name, suite), {}).setdefault("library", {})
        known.update(self._masked(libraries, env) | known)

    def completed(self, name: SideName, run: Run) -> Run:
        parts = {suite: self._parts(name, suite) for suite in self._job.suites}
        machine = replace(run.machine, image=self._job.runner_of(name).image)
        return replace(run, environments=grouped(parts), machine=machine)

    @property
    def doubts(self) -> list[str]:
        """An experiment may ask for the very setting that the other side has already."""
        base, head = self._sides.get("base"), self._sides["head"]
        if not base or not any(each.recipe.overrides or each.recipe.image for each in (base, head)):
            return []

        def settings(side: Side) -> object:
            own = side.recipe
            variables = [self._variables(side.name, suite) for suite in self._job.suites]
            return own.commit, own.working_tree, own.prebuilt, own.suites, side.image, variables

        return [_SAME_SETTINGS] if settings(base) == settings(head) else []

    def _parts(self, name: SideName, suite: str) -> Parts:
        side = self._sides[name]
        # A value may be a secret under its name on the other side, or on this machine.
        others = {f"{n}_{k}": v for n in self._sides for k, v in self._written(n, suite).items()}
        variables = mask_settings(self._variables(name, suite), others)
        return {
            "image": {IMAGE: side.image} if side.image else {},
            "variable": self._masked(variables, side.inherited),
            "submodule": self._submodules[name],
            **self._found.get((name, suite), {}),
        }

    def _variables(self, name: SideName, suite: str) -> dict[str, str]:
        """With those that only the other side sets, and this one has from its machine or image."""
        inherited = self._sides[name].inherited
        return {
            key: value if value == inherited[key] else _INHERITED
            for other in self._sides.keys() - {name}
            for key, value in self._written(other, suite).items()
            if key in inherited
        } | self._written(name, suite)

    def _written(self, name: SideName, suite: str) -> dict[str, str]:
        """Not expanded, since that could bring in a secret of the machine."""
        side = self._sides[name]
        overridden = {key for each in self._sides.values() for key in each.recipe.overrides}
        # A benchmark's own variables are the same on both sides, unless one side overrides them.
        benchmarks = self._job.config.suites[suite].benchmarks.values()
        envs = [b.env | v.env for b in benchmarks for v in b.variants()] if overridden else []
        rest = {key: value for level in side.levels(suite) for key, value in level.items()}
        shared = {}
        for key in sorted(overridden & {key for each in envs for key in each}):
            default = rest.get(key, _INHERITED if key in side.inherited else "(unset)")
            shared[key] = ", ".join(dict.fromkeys(each.get(key, default) for each in envs))
        for whole in dict.fromkeys(t.whole for t in self._job.targets if t.suite == suite):
            own, heads = self._job.benchmark_env(name, whole), self._job.benchmark(whole).env
            shared |= {k: v for k, v in own.items() if k not in heads}
        return {**rest, **shared, **side.recipe.overrides}

    def _masked(self, found: Mapping[str, str], env: Mapping[str, str]) -> dict[str, str]:
        if mask(whole := "\n".join([*found, *found.values()]), env) != whole:
            found = {mask(name, env): mask(value, env) for name, value in found.items()}
        return {name[:_MAX_LENGTH]: value[:_MAX_LENGTH] for name, value in found.items()}
