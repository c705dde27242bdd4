"""What the files that a pull request changes select of one suite."""

from collections.abc import Sequence
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from bot.config import Suite
from bot.errors import InputError


class Touched(NamedTuple):
    #: The first file that selects the suite. None if none does.
    file: str | None
    #: The benchmarks to run. None for all.
    benchmarks: list[str] | None


def touched_by(files: Sequence[str], name: str, suite: Suite) -> Touched:
    """A file of the suite that no benchmark claims, such as a shared header, may slow any."""
    own = _matching(suite.paths, files, f"suites.{name}")
    claims = {
        key: _matching(each.paths, files, f"suites.{name}.benchmarks.{key}")
        for key, each in suite.benchmarks.items()
        if each.paths
    }
    claimed = set().union(*claims.values())
    first = next((file for file in files if file in own or file in claimed), None)
    if own - claimed or all(claims.values()):
        return Touched(first, None)
    return Touched(first, [key for key in suite.benchmarks if claims.get(key, True)])


def _matching(globs: Sequence[str], files: Sequence[str], where: str) -> set[str]:
    try:
        spec = GitIgnoreSpec.from_lines(glob.removeprefix("./") for glob in globs)
    except ValueError as error:
        raise InputError(f"{where}.paths: {error}") from None
    return set(filter(spec.match_file, files))
