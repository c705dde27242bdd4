"""Recording what surrounds each side's code: its image, variables, packages and submodules."""

from collections.abc import Mapping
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


class Recorder:
    """Whatever it cannot read is left out, so that it never fails a measurement."""

    def __init__(self, job: Job, sides: Mapping[SideName, Side], repo: Repo) -> None:
        self._job, self._sides = job, sides
        self._submodules = {name: submodules_of(repo, each.recipe) for name, each in sides.items()}
        self._found: dict[tuple[SideName, str], Parts] = {}
        self._packages: dict[object, dict[str, str]] = {}

    def note_packages(self, name: SideName, suite: str) -> None:
        """Call once the side is built, and before another suite's build can change them."""
        side = self._sides[name]
        build, env = side.builds[suite], side.launch_env(suite, matrix={})
        # Suites that build nothing, and have the same variables, see the same packages.
        installs = build.identity.command or build.identity.python or build.identity.setup
        key = build if installs else (name, build.identity.env)
        with suppress(OSError, PlaceError):
            if key not in self._packages:
                found = side.place.call(installed.packages, build.folders.checkout, env)
                self._packages[key] = self._masked(found, env)
            self._found.setdefault((name, suite), {})["package"] = self._packages[key]

    def note_libraries(self, name: SideName, suite: str, libraries: Mapping[str, str]) -> None:
        env = self._sides[name].launch_env(suite, matrix={})
        known = self._found.setdefault((name, suite), {}).setdefault("library", {})
        known.update(self._masked(libraries, env) | known)

    def completed(self, name: SideName, run: Run) -> Run:
        parts = {suite: self._parts(name, suite) for suite in self._job.suites}
        machine = replace(run.machine, image=self._job.runner_of(name).image)
        return replace(run, environments=grouped(parts), machine=machine)

    def _parts(self, name: SideName, suite: str) -> Parts:
        side = self._sides[name]
        # A value may be a secret under its name on the other side, or on this machine.
        others = {f"{n}_{k}": v for n in self._sides for k, v in self._written(n, suite).items()}
        variables = mask_settings(self._written(name, suite), others)
        return {
            "image": {IMAGE: side.image} if side.image else {},
            "variable": self._masked(variables, side.inherited),
            "submodule": self._submodules[name],
            **self._found.get((name, suite), {}),
        }

    def _written(self, name: SideName, suite: str) -> dict[str, str]:
        """Not expanded, since that could bring in a secret of the machine."""
        side = self._sides[name]
        overridden = {key for each in self._sides.values() for key in each.recipe.overrides}
        # A benchmark's own variables are the same on both sides, unless one side overrides them.
        benchmarks = self._job.config.suites[suite].benchmarks.values()
        shared = {k: v for each in benchmarks for k, v in each.env.items() if k in overridden}
        for whole in dict.fromkeys(t.whole for t in self._job.targets if t.suite == suite):
            own, heads = self._job.benchmark_env(name, whole), self._job.benchmark(whole).env
            shared |= {k: v for k, v in own.items() if k not in heads}
        levels = *side.levels(suite), shared, side.recipe.overrides
        return {key: value for level in levels for key, value in level.items()}

    def _masked(self, found: Mapping[str, str], env: Mapping[str, str]) -> dict[str, str]:
        if mask(whole := "\n".join([*found, *found.values()]), env) != whole:
            found = {mask(name, env): mask(value, env) for name, value in found.items()}
        return {name[:_MAX_LENGTH]: value[:_MAX_LENGTH] for name, value in found.items()}
