"""Leads inherited variables away from the user's own checkout, and to a side's."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from bot.git import SUBMODULE_MODE, Repo
from bot.job import Job
from bot.measure.cache.inputs import is_code
from bot.measure.sides.checkout import files_of

_SEARCH_PATHS = (
    "PATH",
    "PYTHONPATH",
    "LD_LIBRARY_PATH",
    "LIBRARY_PATH",
    "CPATH",
    "JULIA_LOAD_PATH",
)
#: A path among other words, as in `-O2 -I/a -DB=/b`.
_PATH = re.compile(r"""(?:(?<![^\s"'=;,(@])|(?<=-[ILB]))/[^\s"';,)]+""")
#: No command runs or measures these.
_INCIDENTAL = re.compile(r"(.*/)?(\.[^/]*|README[^/]*|[^/]*\.(md|rst|pyc))")


class UsersCheckout:
    def __init__(self, job: Job, repo: Repo) -> None:
        self._job, self.repo = job, repo
        #: In a workflow, variables name the workspace and not benchbot's clone.
        self._tops = [repo.path, *filter(None, [repo.nearby])]
        # Both are asked between launches.
        self._ways: dict[tuple[Path, str], Path | None] = {}
        self._moves: dict[str, Path | None] = {}

    def redirected(
        self, inherited: Mapping[str, str], checkout: Path, home: Path | None
    ) -> dict[str, str]:
        """`inherited`, leading to the side's code where it led to the user's.

        `home` stands in for their HOME, where a build may install. On a search path the user's
        folder stays, behind the side's: it may hold tools.
        """
        twins = [(top, checkout) for top in self._tops]
        if home and (users := Path(inherited.get("HOME", "/"))).name:
            twins.append((users, home))

        def searched(entry: str) -> str:
            found = (own / rest for top, own in twins if (rest := self._below(top, entry)))
            return next((f"{each}:{entry}" for each in found), entry)

        def moved(text: str) -> str | None:
            if not (rest := self._moved(text)):
                return None
            return f"{checkout / rest}{'/' * text.endswith('/')}"

        def replaced(entry: str) -> str:
            if "/" not in entry:
                return entry
            return moved(entry) or _PATH.sub(lambda path: moved(path[0]) or path[0], entry)

        return {
            name: ":".join(map(searched if name in _SEARCH_PATHS else replaced, value.split(":")))
            for name, value in inherited.items()
        }

    def way_to(self, path: str) -> Path | None:
        """From the top of the checkout to an absolute path, if that is in it."""
        return next((rest for top in self._tops if (rest := self._below(top, path))), None)

    def _moved(self, path: str) -> Path | None:
        """The way to a path of which each side is to use its own."""
        if path not in self._moves:
            rest = self.way_to(path)
            # A link may lead out of the checkout, by a way that does not exist from a side's.
            inside = rest and self.way_to(os.path.realpath(path))
            self._moves[path] = rest if rest and inside and self._is_owned(rest, path) else None
        return self._moves[path]

    def _is_owned(self, rest: Path, path: str) -> bool:
        """What git tracks is a side's own. It stays the user's if that has data and no change."""
        if rest == Path():
            return True
        above = set(map(str, rest.parents))  # a submodule, or a link
        tracked = [f for f in self._committed if f in above or f"{f}/".startswith(f"{rest}/")]
        if not tracked:
            return False
        used = [each for each in tracked if each == str(rest) or not _INCIDENTAL.fullmatch(each)]
        if self._changed.intersection(used):
            return True
        has_submodule = any(self._committed[each].startswith(SUBMODULE_MODE) for each in used)
        if not used or (has_submodule and not self._job.config.checkout.submodules):
            return False
        copied = set(tracked) - self._pointers
        others = (each for each in _files(Path(path), rest) if each not in copied)
        return all(is_code(each) or _INCIDENTAL.fullmatch(each) for each in others)

    @cached_property
    def _committed(self) -> dict[str, str]:
        commits = (replace(each, working_tree=False) for each in self._job.sides.values())
        return {k: v for each in commits for k, v in files_of(self.repo, each).items()}

    @cached_property
    def _changed(self) -> set[str]:
        sides = [set(files_of(self.repo, each).items()) for each in self._job.sides.values()]
        return {path for path, _ in sides[0] ^ sides[-1]}

    @cached_property
    def _pointers(self) -> set[str]:
        """The files of Git LFS, where a side does not get their content."""
        if self._job.config.checkout.lfs:
            return set()
        return set(self.repo.paths("ls-files", ":(attr:filter=lfs)"))

    def _below(self, top: Path, value: str) -> Path | None:
        if (top, value) not in self._ways:
            self._ways[top, value] = _below(top, value)
        return self._ways[top, value]


def _below(top: Path, value: str) -> Path | None:
    """The way from `top` to an absolute path. Either may be spelled through a link."""
    if not value.startswith("/"):
        return None
    path, real_top = Path(os.path.normpath(value)), os.path.realpath(top)
    for start in (*reversed(path.parents), path):
        if (real := Path(os.path.realpath(start))).is_relative_to(real_top):
            return real.relative_to(real_top) / path.relative_to(start)
    return None


def _files(path: Path, name: Path) -> Iterator[str]:
    """The files and links at or below `path`, as if that were called `name`."""
    if os.path.isfile(path):  # noqa: PTH113 - a Path raises for a name that is too long
        yield str(name)
    for folder, folders, files in os.walk(path):
        links = (each for each in folders if Path(folder, each).is_symlink())
        yield from (str(name / Path(folder, each).relative_to(path)) for each in (*files, *links))
