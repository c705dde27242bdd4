"""What CMakeLists.txt files say, as far as can be told without running CMake."""

import posixpath
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from bot.commands.init.sources import Sources

_LINK = re.compile(r"target_link_libraries\s*\(\s*([\w.+-]+)\s([^)]*)\)", re.IGNORECASE)
_LIBRARY = re.compile(r"add_library\s*\(\s*([\w.+-]+)", re.IGNORECASE)
_GOOGLE_BENCHMARK = re.compile(r"(?<![\w/-])benchmark(_main)?(?![\w/-])")
_SUBDIRECTORY = re.compile(r'add_subdirectory\s*\(\s*(?:"([^"]*)"|([^\s)]+))', re.IGNORECASE)
_HERE = re.compile(r"^\$\{CMAKE_CURRENT_(SOURCE|LIST)_DIR\}")
_TOP = re.compile(r"^\$\{\w*SOURCE_DIR\}")
_MINIMUM = re.compile(r"cmake_minimum_required\s*\(\s*VERSION\s+(\d+(?:\.\d+)+)", re.IGNORECASE)
_OPTION = re.compile(r'option\s*\(\s*(\w+)\s*(?:"([^"]*)")?', re.IGNORECASE)
#: In an option's name, and in its help text.
_NAMES_BENCHMARKS = re.compile(r"(BENCH(ES|MARKS?|MARKING)?|PERF)$", re.IGNORECASE)
_BUILDS_BENCHMARKS = re.compile(
    r"(build|enable|compile)( [\w-]+){0,2} \w*benchmarks\W*$", re.IGNORECASE
)
_NO_SWITCH = re.compile(r"DISABLE|SKIP|(?<![A-Z])(NO|RUN)_|SYSTEM|INSTALL|ONLY", re.IGNORECASE)
_OLDEST = "3.5"


class CMakeLists:
    """The lists of one repository, by folder."""

    def __init__(self, sources: Sources) -> None:
        texts = {p: re.sub("#.*", "", text) for p, text in sources.read("CMakeLists.txt", ".cmake")}
        self._lists = {p.parent: text for p, text in texts.items() if p.name == "CMakeLists.txt"}
        self._modules = [text for path, text in texts.items() if path.suffix == ".cmake"]

    def tops(self) -> list[PurePosixPath]:
        """The folders that can be configured, the outermost first."""
        added = {each for folder in self._lists for each in self._added_by(folder, folder)}
        tops = (
            folder
            for folder, text in self._lists.items()
            if not any(parent in self._lists for parent in folder.parents)
            or (folder not in added and _MINIMUM.search(text))
        )
        return sorted(tops, key=lambda folder: len(folder.parts))

    def under(self, top: PurePosixPath) -> list[PurePosixPath]:
        """`top`, and the folders that it may add."""
        folders = [top]
        for folder in folders:
            folders += [each for each in self._added_by(folder, top) if each not in folders]
        return folders

    def google_benchmarks(
        self, folders: Iterable[PurePosixPath] | None = None
    ) -> dict[str, PurePosixPath]:
        """The programs that name Google Benchmark among their libraries, each with its folder."""
        libraries = set(_LIBRARY.findall("\n".join(self._lists.values())))
        return {
            target: folder
            for folder in folders or self._lists
            for target, linked in _LINK.findall(self._lists[folder])
            if _GOOGLE_BENCHMARK.search(linked) and target not in libraries
        }

    def switches(self, top: PurePosixPath) -> list[str]:
        """The options that switch benchmarks on."""
        names = dict.fromkeys(
            name
            for name, about in _OPTION.findall(self.text(top))
            if _NAMES_BENCHMARKS.search(name) or _BUILDS_BENCHMARKS.match(about)
        )
        return [name for name in names if not _NO_SWITCH.search(name)]

    def minimum(self, top: PurePosixPath) -> str:
        """The oldest CMake that all of the project's folders accept."""
        found = (
            each for folder in self.under(top) for each in _MINIMUM.findall(self._lists[folder])
        )
        return max(found, key=lambda text: [*map(int, text.split("."))], default=_OLDEST)

    def text(self, top: PurePosixPath) -> str:
        return "\n".join([*(self._lists[folder] for folder in self.under(top)), *self._modules])

    def _added_by(self, folder: PurePosixPath, top: PurePosixPath) -> list[PurePosixPath]:
        added = []
        for quoted, bare in _SUBDIRECTORY.findall(self._lists[folder]):
            name = _HERE.sub(".", quoted or bare)
            path = top / _TOP.sub(".", name) if _TOP.match(name) else folder / name
            glob = re.sub(r"\$\{\w+\}", "*", posixpath.normpath(path))
            added += [each for each in self._lists if ("/" / each).match(f"/{glob}")]
        return added
