"""Finding HIP programs, and how to build each with hipcc alone."""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from itertools import islice
from pathlib import PurePosixPath

from bot.commands.init.sources import (
    MOST_BENCHMARKS,
    DetectedSuite,
    Sources,
    run_keys,
    sounds_like_a_benchmark,
)

_SOURCES = (".hip", ".cpp", ".cc", ".cxx")
_HEADERS = (".h", ".hpp", ".hh", ".hxx", ".cuh")
_MAIN = re.compile(r"\bint\s+main\s*\(|\bBENCHMARK_MAIN\b")
_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


class CppFiles:
    """A project's C++ and HIP files, and which include which."""

    def __init__(self, sources: Sources) -> None:
        self.texts = dict(sources.read(*_SOURCES, *_HEADERS))
        self._by_name: dict[str, list[PurePosixPath]] = defaultdict(list)
        for path in self.texts:
            self._by_name[path.name].append(path)
        self._included: dict[PurePosixPath, dict[PurePosixPath, str]] = {}

    @cached_property
    def has_hip(self) -> bool:
        return any(map(self._is_hip, self.texts))

    def hip_programs(self, among: Callable[[PurePosixPath], bool]) -> list[PurePosixPath]:
        mains = (path for path in self._sources() if among(path) and _MAIN.search(self.texts[path]))
        hip = (path for path in mains if any(map(self._is_hip, self.needs(path)[0])))
        return list(islice(hip, MOST_BENCHMARKS))

    def needs(self, program: PurePosixPath) -> tuple[list[PurePosixPath], list[str]]:
        """The files that a program is made of, and the folders to search for its headers."""
        files, seen, folders = [program], {program}, dict[str, None]()
        for file in files:
            included = self._includes(file)
            folders |= dict.fromkeys(filter(None, included.values()))
            for each in *included, *self._implementations.get(file, ()):
                if each not in seen:
                    seen.add(each)
                    files.append(each)
        return files, list(folders)

    def to_compile(self, files: list[PurePosixPath]) -> list[PurePosixPath]:
        included = {each for file in files for each in self._includes(file)}
        return [file for file in files if file.suffix in _SOURCES and file not in included]

    @cached_property
    def _implementations(self) -> dict[PurePosixPath, list[PurePosixPath]]:
        """For each header, the sources without a `main` that include it or have its name."""
        found = defaultdict(list)
        for path in self._sources():
            if not _MAIN.search(self.texts[path]):
                named = (h for end in _HEADERS for h in self._by_name.get(path.stem + end, ()))
                for header in *self._includes(path), *named:
                    found[header].append(path)
        return found

    def _sources(self) -> list[PurePosixPath]:
        return [path for path in self.texts if path.suffix in _SOURCES]

    def _is_hip(self, path: PurePosixPath) -> bool:
        return path.suffix == ".hip" or "hip/hip_runtime" in self.texts[path]

    def _includes(self, file: PurePosixPath) -> dict[PurePosixPath, str]:
        """Each with the folder that must be searched for it; none if it lies beside `file`."""
        if file in self._included:
            return self._included[file]
        found = self._included[file] = {}
        for name in _INCLUDE.findall(self.texts[file]):
            beside = PurePosixPath(posixpath.normpath(file.parent / name))
            alike = self._by_name.get(beside.name, ())
            if beside in alike:
                found[beside] = ""
            elif header := next((p for p in alike if f"/{p}".endswith(f"/{name}")), None):
                found[header] = str(header).removesuffix(name).rstrip("/") or "."
        return found


def detect_hip(files: CppFiles) -> DetectedSuite | None:
    if not files.has_hip:
        return None
    suite = DetectedSuite("hip", "HIP programs", ["mkdir -p build"])
    for path in files.hip_programs(sounds_like_a_benchmark) or files.hip_programs(bool):
        named = path.parent.name if path.stem == "main" and path.parent.name else path.stem
        name = re.sub(r"\W", "_", str(path) if named in suite.benchmarks else named)
        parts, folders = files.needs(path)
        google = any("benchmark/benchmark.h" in files.texts[each] for each in parts)
        words = ["hipcc", "-O3", *(f"./{each}" for each in files.to_compile(parts))]
        words += ["-o", f"build/{name}", *(f"-I{folder}" for folder in folders)]
        suite.build.append(shlex.join([*words, "-lbenchmark"] if google else words))
        suite.benchmarks[name] = run_keys(f"build/{name}", google_benchmark=google)
    return suite if suite.benchmarks else None
