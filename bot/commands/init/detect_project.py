"""Finding the benchmarks that a repository already has, for its starter config."""

from dataclasses import dataclass

from bot.commands.init.cmake_project import detect_cmake
from bot.commands.init.hip_project import CppFiles, detect_hip
from bot.commands.init.pytest_project import detect_pytest
from bot.commands.init.sources import DetectedSuite, Sources
from bot.git import Repo
from bot.text import inline


@dataclass(frozen=True)
class DetectedProject:
    hip: bool
    submodules: bool
    suites: list[DetectedSuite]
    #: What is unsure and what was left out, each on one line.
    notes: list[str]


def detect_project(repo: Repo) -> DetectedProject:
    sources, notes = Sources(repo), list[str]()
    cpp = CppFiles(sources)
    compiled = detect_cmake(sources, notes.append, hip=cpp.has_hip) or detect_hip(cpp)
    suites = [suite for suite in (compiled, detect_pytest(sources)) if suite]
    return DetectedProject(cpp.has_hip, sources.has(".gitmodules"), suites, [*map(inline, notes)])
