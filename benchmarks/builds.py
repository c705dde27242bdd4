"""What `cache: true` saves on a CMake project with ccache, beside the first release."""

import argparse
import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cost.processes import BENCHBOT, cost_of, machine
from benchmarks.released import released_command

FILES = 24
COMMITS = 16
CMAKE = """\
cmake_minimum_required(VERSION 3.17)
project(parts CXX)
file(GLOB parts part*.cc)
add_library(parts SHARED ${parts})
target_include_directories(parts PUBLIC ${CMAKE_SOURCE_DIR})
add_executable(bench main.cc)
target_link_libraries(bench parts)
"""
PART = """\
#include <algorithm>
#include <map>
#include <sstream>
#include <vector>
#include "parts.h"
long part{number}(int n) {{
  std::map<std::string, std::vector<long>> groups;
  for (int i = 0; i < n; ++i) {{
    std::ostringstream key;
    key << i % {number};
    groups[key.str()].push_back(i);
  }}
  for (auto& group : groups) std::stable_sort(group.second.begin(), group.second.end());
  return groups.size() * {cost};
}}
"""
MAIN = """\
#include <cstdio>
#include "parts.h"
int main() { std::printf(R"([{"name": "cost", "unit": "B", "value": %ld}])", part1(1)); }
"""
CONFIG = """\
rows: [{{row: cost, exact: true}}]
suites:
  parts:
    {cache}
    env: {{CCACHE_STATSLOG: {logs}/compiles}}
    build: |
      git rev-parse HEAD >> {logs}/builds
      cmake -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo
      cmake --build build --parallel $(nproc)
    benchmarks:
      cost: {{run: "date +%s.%N >> {logs}/launches; build/bench"}}
"""


@dataclass(frozen=True)
class Work:
    #: From the start of the command to its first launch.
    wait: float
    seconds: float
    builds: list[str]
    misses: int


class Project:
    def __init__(self, folder: Path, command: Sequence[str], *, cache: bool) -> None:
        self._path, self._logs, self._command = folder / "project", folder / "logs", command
        self._env = {**os.environ, "XDG_CACHE_HOME": str(folder / "cache")}
        if not cache:  # as its users had to
            self._env |= {"CMAKE_CXX_COMPILER_LAUNCHER": "ccache", "CCACHE_DIR": f"{folder}/ccache"}
        (self._path / ".github").mkdir(parents=True)
        self._logs.mkdir()
        self._git("init", "--quiet")
        files = {f"part{n}.cc": PART.format(number=n, cost=100) for n in range(1, FILES + 1)}
        config = CONFIG.format(cache="cache: true" if cache else "", logs=self._logs)
        files |= {"CMakeLists.txt": CMAKE, "main.cc": MAIN, "parts.h": "long part1(int);\n"}
        self.first = self._commit({**files, ".github/benchbot.yml": config})

    def change(self, number: int, cost: int) -> str:
        return self._commit({f"part{number}.cc": PART.format(number=number, cost=cost)})

    def benchbot(self, *arguments: str) -> Work:
        for name in "builds", "compiles", "launches":
            (self._logs / name).write_text("")
        started = time.time()
        seconds = cost_of([*self._command, *arguments], self._path, self._env).seconds
        launched = float(self._read("launches")[0])
        misses = self._read("compiles").count("cache_miss")
        return Work(launched - started, seconds, self._read("builds"), misses)

    def _read(self, log: str) -> list[str]:
        return (self._logs / log).read_text().splitlines()

    def _commit(self, files: dict[str, str]) -> str:
        for name, text in files.items():
            (self._path / name).write_text(text)
        self._git("add", "--all")
        self._git("-c", "user.name=b", "-c", "user.email=b@example.com", "commit", "-qm", "Change")
        return self._git("rev-parse", "HEAD")

    def _git(self, *arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=self._path, text=True).strip()


def story(project: Project) -> Iterator[Work]:
    run = "run", "--base", project.first
    project.change(2, 101)
    yield project.benchbot(*run)
    yield project.benchbot(*run)
    good = project.change(3, 101)
    yield project.benchbot(*run)
    commits = [project.change(1 if n == 11 else n + 3, 150) for n in range(1, COMMITS + 1)]
    yield project.benchbot("bisect", "--good", good, "--bad", commits[-1], "--row", "cost")


def main() -> None:
    argparse.ArgumentParser(prog="python -m benchmarks builds", description=__doc__).parse_args()
    print(f"{FILES + 1} files; {machine()}\n")
    print("| Case | benchbot | First release | Share of its time |\n|---|---|---|--:|")
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        ours = story(Project(folder / "now", BENCHBOT, cache=True))
        theirs = story(Project(folder / "old", released_command(folder), cache=False))
        for case in "The first run", "The same two commits again", "A push that changes one file":
            now, old = next(ours), next(theirs)
            cells = (
                f"{e.wait:.1f} s, {len(e.builds)} built, {e.misses} misses" for e in (now, old)
            )
            print(f"| {case} | {' | '.join(cells)} | {now.wait / old.wait:.0%} |", flush=True)
        now, old = next(ours), next(theirs)
        counts = (
            f"{each.seconds:.0f} s, {len(each.builds)} builds of {len(set(each.builds))} commits"
            for each in (now, old)
        )
        share = now.seconds / old.seconds
        print(f"| Bisecting {COMMITS} commits | {' | '.join(counts)} | {share:.0%} |")


if __name__ == "__main__":
    main()
