"""What the files that a pull request changes select of one suite."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from bot.config.root import Config
from bot.config.suite import Suite
from bot.errors import InputError


class Touched(NamedTuple):
    #: The first file that selects the suite. None if none does.
    file: str | None
    #: The benchmarks to run. None for all.
    benchmarks: list[str] | None


def touched_by(files: Sequence[str], name: str, suite: Suite) -> Touched:
    """A file of the suite that no benchmark claims, such as a shared header, may slow any.

    A name that ends in a slash is a submodule, in which any file may have changed.
    """
    own = _matching(suite.paths, files, f"suites.{name}")
    claims = {
        key: _matching(each.paths, files, f"suites.{name}.benchmarks.{key}")
        for key, each in suite.benchmarks.items()
        if each.paths
    }
    claimed = set().union(*claims.values())
    first = next((file for file in files if file in own or file in claimed), None)
    if own - claimed or any(file.endswith("/") for file in own) or all(claims.values()):
        return Touched(first, None)
    return Touched(first, [key for key in suite.benchmarks if claims.get(key, True)])


def idle_paths(config: Config, files: Sequence[str]) -> Iterator[str]:
    """A warning for each glob of `paths` that none of the repository's files matches."""
    for name, suite in config.suites.items():
        for glob in dict.fromkeys(each for each in suite.all_paths if not each.startswith("!")):
            if not any(_matches([glob], files, f"suites.{name}")):
                yield f"In suites.{name}, `paths` has {glob!r}, which matches no file."


def _matching(globs: Sequence[str], files: Sequence[str], where: str) -> set[str]:
    return set(_matches(globs, files, where))


def _matches(globs: Sequence[str], files: Sequence[str], where: str) -> Iterator[str]:
    globs = [glob.removeprefix("./") for glob in globs]
    try:
        spec = GitIgnoreSpec.from_lines(globs)
    except ValueError as error:
        raise InputError(f"{where}.paths: {error}") from None
    return (
        f for f in files if (_may_match_in(f, globs) if f.endswith("/") else spec.match_file(f))
    )


def _may_match_in(folder: str, globs: Sequence[str]) -> bool:
    widened = ("*" if _reaches(glob, folder) else glob for glob in globs)
    return GitIgnoreSpec.from_lines(widened).match_file(f"{folder}any")


def _reaches(glob: str, folder: str) -> bool:
    if glob.startswith("!"):
        return False
    if "/" not in glob.rstrip("/"):  # it matches at any depth
        return True
    for part, name in zip(glob.strip("/").split("/"), folder.split("/")[:-1], strict=False):
        if part == "**":
            break
        if not fnmatchcase(name, part):
            return False
    return True
