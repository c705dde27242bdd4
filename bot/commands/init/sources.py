"""The project detectors' input and output types."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import tomli

from bot.errors import InputError
from bot.git import Repo

#: Keeps the starter config short; the user adds the rest.
MOST_BENCHMARKS = 8
_HEAD_BYTES = 200_000
_VENDORED = {"third_party", "third-party", "thirdparty", "3rdparty", "extern", "external", "vendor"}


@dataclass(frozen=True)
class DetectedSuite:
    name: str
    #: What was found, in words.
    about: str
    build: list[str]
    #: Each benchmark's keys, as in the config.
    benchmarks: dict[str, dict[str, str]] = field(default_factory=dict)
    python: bool = False
    #: For a CMake project, the oldest CMake that it accepts.
    cmake: str | None = None


class Sources:
    """Tracked and untracked files, without ignored files and vendored code."""

    def __init__(self, repo: Repo) -> None:
        self.root = repo.path
        names = repo.paths("ls-files", "--cached", "--others", "--exclude-standard")
        paths = (PurePosixPath(name) for name in sorted(names) if name.isprintable())
        self.paths = [path for path in paths if not is_vendored(path)]
        self._listed = set(self.paths)

    def read(self, *endings: str) -> Iterator[tuple[PurePosixPath, str]]:
        for path in self.paths:
            if path.name.endswith(endings) and (self.root / path).is_file():
                yield path, self.text(path)

    def text(self, path: PurePosixPath) -> str:
        """Empty if there is no such file."""
        if path not in self._listed or not (self.root / path).is_file():
            return ""
        with (self.root / path).open(encoding="utf-8", errors="replace") as file:
            return file.read(_HEAD_BYTES)

    def toml(self, path: PurePosixPath) -> dict[str, Any]:
        try:
            return tomli.loads(self.text(path))
        except tomli.TOMLDecodeError as error:
            raise InputError(f"{path} is not valid TOML: {error}") from None

    def has(self, *names: str) -> bool:
        return any(PurePosixPath(name) in self._listed for name in names)


def is_vendored(path: PurePosixPath) -> bool:
    return bool(_VENDORED.intersection(path.parts))


def sounds_like_a_benchmark(path: object) -> bool:
    return bool(re.search("bench|perf", str(path), re.IGNORECASE))


def run_keys(command: str, *, google_benchmark: bool) -> dict[str, str]:
    """A program of unknown output is timed as a whole."""
    if google_benchmark:
        return {"run": f"{command} --benchmark_format=json"}
    return {"run": command, "format": "time"}
