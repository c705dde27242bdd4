"""One side of a job: where its commands run, and with which variables."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from bot.devices import Device
from bot.job import Recipe
from bot.measure.cache.compilers import NO_COMPILER_CACHE
from bot.measure.places import short_paths
from bot.measure.places.files import identify
from bot.measure.places.place import Place
from bot.measure.places.shell import Shell
from bot.measure.sides.environment import (
    activated,
    apart,
    inheritable,
    layered,
    overridden,
    private_caches,
    private_folders,
    steering,
    user_bases,
)
from bot.measure.sides.folders import Folders, furnish
from bot.measure.sides.users_checkout import UsersCheckout
from bot.measure.sides.workspace import Build
from bot.results import SideName

Level = Mapping[str, str]


@dataclass
class Side:
    name: SideName
    recipe: Recipe
    shell: Shell
    #: By suite: this side's builds, and head's.
    builds: Mapping[str, Build]
    heads: Mapping[str, Build]
    #: `$BENCHBOT_SHARED`.
    shared: Path
    #: The user's own checkout, which no command should need.
    users: UsersCheckout
    runner_env: Level
    #: What its container is built on, with the digest.
    image: str | None = None
    _tmpdirs: dict[Folders, Path] = field(default_factory=dict)

    @property
    def place(self) -> Place:
        return self.shell.place

    @cached_property
    def inherited(self) -> dict[str, str]:
        return inheritable(self.place.environ, has_home=self.place.is_here)

    def folders(self, suite: str) -> Folders:
        return self.builds[suite].folders

    def output(self, suite: str) -> Path:
        """`$BENCHBOT_OUTPUT`. Each lane has one, which a launch shares only with its server."""
        return self.folders(suite).root / f"output-{self.place.channel:03}"

    def in_lane(self, number: int, device: Device) -> "Side":
        """Its commands run on that device, beside those of other lanes. Lane 0 is the builds'."""
        place = self.place.on_channel(number) if number else self.place
        return replace(self, shell=replace(self.shell, place=place, device=device))

    def furnish(self, folders: Folders) -> None:
        caches = list(private_caches(self.inherited, folders).values())
        bases = user_bases(self.place.environ, has_home=self.place.is_here)
        self.place.call(furnish, folders, caches, bases)

    def levels(self, suite: str) -> list[Level]:
        """The config's variables that are this side's own."""
        return [self.runner_env, self.recipe.suites[suite].env]

    def unclear_paths(self, suite: str, *levels: Level) -> Iterator[str]:
        """Of the inherited variables that neither the config nor benchbot sets."""
        private = private_folders(self.inherited)
        stated = set(private).union(*self.levels(suite), *levels, self.recipe.overrides)
        left = {k: v for k, v in steering(self.inherited).items() if k not in stated}
        return self.users.unclear(left)

    def setup_env(self, suite: str, home: Folders) -> dict[str, str]:
        """The set-up serves both sides, so it gets neither `--base-env` nor `--head-env`."""
        build = self.heads[suite]
        start = self._start(build.folders, home) | NO_COMPILER_CACHE | self._head(suite)
        assert build.identity.setup
        return layered(start, self.runner_env, dict(build.identity.setup.env))

    def build_env(self, suite: str) -> dict[str, str]:
        """A kept build is reused with other heads, so it does not get `$BENCHBOT_HEAD`."""
        return self._env(suite, {} if self.builds[suite].is_kept else self._head(suite), [], {})

    def launch_env(self, suite: str, *levels: Level, matrix: Level) -> dict[str, str]:
        """`levels` and `matrix` are head's, on both sides."""
        folders = {"TMPDIR": str(self.tmpdir(suite)), "BENCHBOT_OUTPUT": str(self.output(suite))}
        own = NO_COMPILER_CACHE | self._head(suite) | folders
        return self._env(suite, own, list(levels), matrix)

    def tmpdir(self, suite: str) -> Path:
        """Short for launches only. A build could write the name into files that outlast it."""
        folders = self.folders(suite)
        if self.shell.prefix.elsewhere:  # another node would not have this one's /tmp
            return folders.tmp
        if folders not in self._tmpdirs:
            self._tmpdirs[folders] = self.place.call(short_paths.shorten, folders.tmp)
        return self._tmpdirs[folders]

    def _env(self, suite: str, more: Level, levels: list[Level], matrix: Level) -> dict[str, str]:
        own = self.folders(suite)
        start = {**self._start(own, own), **more}
        if self.builds[suite].is_kept:  # its default is under TMPDIR, which is not kept
            start.setdefault("TORCHINDUCTOR_CACHE_DIR", str(own.cache / "torchinductor"))
        env = overridden(start, self.levels(suite) + levels, {**matrix, **self.recipe.overrides})
        return activated(env, own.venv) if self.recipe.suites[suite].python else env

    def _start(self, own: Folders, home: Folders) -> dict[str, str]:
        here = self.place.is_here
        inherited = self.users.redirected(self.inherited, own.checkout, home.home, here=here)
        return {
            **apart(inherited, home),
            **self.shell.device_env,
            "PWD": str(own.checkout),
            "BENCHBOT_CHECKOUT": str(own.checkout),
            "BENCHBOT_SHARED": str(self.shared),
            "BENCHBOT_GPU_ARCH": self.shell.device.machine.arch or "",
        }

    def _head(self, suite: str) -> dict[str, str]:
        return {"BENCHBOT_HEAD": str(self.heads[suite].folders.checkout)}


def is_shared(path: Path, sides: Mapping[SideName, Side]) -> bool:
    """Two containers can have different files at one path."""
    return len({side.place.call(identify, path) for side in sides.values()}) == 1
