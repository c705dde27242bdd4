"""The user's own checkout: where the sides differ in it, and which variables lead into it."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from bot.git import Repo
from bot.job import Job
from bot.measure.sides.checkout import files_of
from bot.results import SideName

_SEARCH_PATHS = (
    *("PATH", "PYTHONPATH", "JULIA_LOAD_PATH", "LD_LIBRARY_PATH", "LIBRARY_PATH"),
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LD_RUN_PATH"),
    *("CMAKE_PREFIX_PATH", "CMAKE_LIBRARY_PATH", "CMAKE_INCLUDE_PATH", "CMAKE_PROGRAM_PATH"),
    *("PKG_CONFIG_PATH", "PKG_CONFIG_LIBDIR"),
)
#: A folder that a compiler, a linker or the loader searches.
_SEARCH_FLAG = re.compile(r"(?<!\S)(-[IL]|-isystem\s*|-Wl,-rpath[,=])(/\S+)")
#: A path among other words, as in `-O2 -DB=/b`.
_PATH = re.compile(r"""(?<![^\s"'=;,(@])/[^\s"';,)]+""")
_ANY_HOME = re.compile(r"(?:/root|/home/[^/:\s]+)(?=/)")
#: No command runs or measures these.
_INCIDENTAL = re.compile(r"(.*/)?(\.[^/]*|README[^/]*|[^/]*\.(md|rst))")


class UsersCheckout:
    def __init__(self, job: Job, repo: Repo) -> None:
        self._job, self.repo = job, repo
        #: In a workflow, variables name the workspace and not benchbot's clone.
        self._tops = [repo.path, *filter(None, [repo.nearby])]
        # These are asked between launches.
        self._below, self._real = cache(self._way_from), cache(_real_folder)
        self._links = cache(self._linked_from)

    @cached_property
    def files(self) -> dict[SideName, dict[str, str]]:
        """Each side's files. Empty without a base, as there is nothing to compare them with."""
        sides = self._job.sides if self._job.base else {}
        return {name: files_of(self.repo, recipe) for name, recipe in sides.items()}

    @cached_property
    def changed(self) -> set[str]:
        """The files in which the sides differ."""
        base, head = self.files.get("base", {}), self.files.get("head", {})
        return {path for path, _ in base.items() ^ head.items()}

    def redirected(
        self, inherited: Mapping[str, str], checkout: Path, home: Path | None, *, here: bool = True
    ) -> dict[str, str]:
        """`inherited`, with the side's checkout for the user's, and its folders searched first.

        `home` stands in for their HOME, where a build may install. On a search path the user's
        folder stays, behind the side's: it may hold tools. Unless `here`, the variables are
        an image's, which any user may have made.
        """
        twins = [(top, checkout) for top in self._tops]
        if home and not here:
            paths = ":".join(inherited.values())
            twins += [(Path(each), home) for each in dict.fromkeys(_ANY_HOME.findall(paths))]
        elif home and (users := Path(inherited.get("HOME", "/"))).name:
            twins.append((users, home))

        def searched(entry: str) -> list[str]:
            found = (own / rest for top, own in twins if (rest := self._below(top, entry)))
            return next(([str(each), entry] for each in found), [entry])

        def flags(found: re.Match[str]) -> str:
            return " ".join(found[1] + each for each in searched(found[2]))

        def own_value(name: str, value: str) -> str:
            if name in _SEARCH_PATHS:
                return ":".join(each for entry in value.split(":") for each in searched(entry))
            if "/" not in value:
                return value
            if self.way_to(value) == Path():
                return f"{checkout}{'/' * value.endswith('/')}"
            return _SEARCH_FLAG.sub(flags, value)

        return {name: own_value(name, value) for name, value in inherited.items()}

    def unclear(self, variables: Mapping[str, str]) -> Iterator[str]:
        """Says which variables still name the user's copy of something in which the sides differ.

        That may be code, which is each side's own, or the workload, which is head's.
        """
        for name, value in variables.items():
            if rest := next(filter(self._differs, self.parts_named(name, value)), None):
                yield (
                    f"${name} names your own checkout's {ascii(str(rest))[1:-1]}, which the "
                    "commits change. Make that path relative if it is code, or else set the "
                    "variable in the benchmark's `env`"
                )

    def parts_named(self, name: str, value: str) -> list[Path]:
        """The parts of the checkout that a variable leads to, and that are not redirected."""
        paths = [] if self.way_to(value) == Path() else _paths_in(name, value)
        return list(filter(None, map(self.way_to, paths)))

    def parts_linked(self, variables: Mapping[str, str]) -> set[Path]:
        """The parts of the checkout that a link on a search path leads to, as in `~/bin`."""
        folders = {each for name in _SEARCH_PATHS for each in variables.get(name, "").split(":")}
        real = {self._real(each) for each in folders if each.startswith("/")}
        return {part for folder in real for part in self._links(folder)}

    def _linked_from(self, folder: str) -> set[Path]:
        """A system's folder has hundreds of links, so each is resolved only once."""
        tops, ends = tuple(map(self._real, self._tops)), list[str]()
        with suppress(OSError), os.scandir(folder) as listing:
            ends += (os.path.realpath(each) for each in listing if each.is_symlink())
        inside = (each for each in ends if each.startswith(tops))
        return set(filter(None, map(self.way_to, filter(os.path.isfile, inside))))

    def parts_below(self, home: Path, variables: Mapping[str, str]) -> set[Path]:
        """The parts of the user's HOME that the variables lead to, and that are not redirected."""
        paths = (path for each in variables.items() for path in _paths_in(*each))
        return set(filter(None, (self._below(home, each) for each in paths)))

    def copies_of(self, path: Path) -> list[Path]:
        return [top / path for top in self._tops if os.access(top / path, os.R_OK)]

    def way_to(self, path: str) -> Path | None:
        """From the top of the checkout to an absolute path, if that is in it."""
        return next((rest for top in self._tops if (rest := self._below(top, path))), None)

    def _differs(self, rest: Path) -> bool:
        """A folder above it can be a submodule or a link."""
        if not self.changed.isdisjoint(map(str, (rest, *rest.parents))):
            return True
        start = "".join(f"{each}/" for each in rest.parts)
        return any(f.startswith(start) and not _INCIDENTAL.fullmatch(f) for f in self.changed)

    def _way_from(self, top: Path, value: str) -> Path | None:
        """From `top` to an absolute path. Either may be spelled through a link."""
        if not value.startswith("/"):
            return None
        parts, inside = os.path.normpath(value).split("/"), self._real(top)
        for count in range(1, len(parts) + 1):
            if (real := self._real("/".join(parts[:count]) or "/")).startswith(inside):
                return Path(real.removeprefix(inside), *parts[count:])
        return None


def _paths_in(name: str, value: str) -> list[str]:
    """What may be paths in a variable. On a search path, the side's own folders come first."""
    if name in _SEARCH_PATHS or "/" not in value:
        return []
    return [path for entry in value.split(":") for path in (entry, *_PATH.findall(entry))]


def _real_folder(path: Path | str) -> str:
    """It ends in a slash, so that it starts only the paths that are in it."""
    return f"{os.path.realpath(path).rstrip('/')}/"
