"""What `cache: true` saves on a HIP project with CMake and ccache."""

import argparse
import os
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cost.processes import BENCHBOT, cost_of, machine

FILES = 20
CMAKE = """\
cmake_minimum_required(VERSION 3.17)
project(parts CXX)
file(GLOB parts part*.cc)
add_library(parts STATIC ${parts})
target_include_directories(parts PUBLIC ${CMAKE_SOURCE_DIR})
target_compile_options(parts PRIVATE --offload-arch=gfx90a)
"""
HEADER = """\
#include <hip/hip_runtime.h>
template <class T, int N, int Step> __global__ void tile(const T* a, const T* b, T* c, int k) {
  T sums[N][N] = {};
  for (int i = 0; i < k; i += Step)
    for (int x = 0; x < N; ++x)
      for (int y = 0; y < N; ++y) sums[x][y] += a[i * N + x + threadIdx.x] * b[i * N + y];
  for (int x = 0; x < N * N; ++x) c[threadIdx.x * N * N + x] = sums[x / N][x % N];
}
"""
PART = """\
#include "tile.h"
void part{number}(float* f, double* d, int k) {{
  tile<float, 16, {step}><<<{number}, 64>>>(f, f, f, k);
  tile<float, 8, {step}><<<{number}, 64>>>(f, f, f, k);
  tile<double, 8, {step}><<<{number}, 64>>>(d, d, d, k);
}}
"""
#: It notes each of the project's files that is really compiled.
COMPILER = """\
#!/bin/sh
case "$*" in *'-###'*) ;; *' -c '*part*.cc*) echo >> {logs}/compiles ;; esac
exec hipcc "$@"
"""
CONFIG = """\
rows: [{{row: "*", exact: true}}]
suites:
  parts:
    cache: {cache}
    env: {{CXX: {logs}/hipcc, HIP_PLATFORM: amd, HCC_AMDGPU_TARGET: gfx90a}}
    build: |
      echo >> {logs}/builds
      cmake -B build -DCMAKE_BUILD_TYPE=Release
      cmake --build build --parallel $(nproc)
    benchmarks:
      constant:
        run: date +%s.%N >> {logs}/launches; echo 1
        format: {{regex: "(?P<value>1)"}}
"""


@dataclass(frozen=True)
class Work:
    #: From the start of the command to its first launch.
    wait: float
    cpu_seconds: float
    builds: int
    compiles: int

    def __str__(self) -> str:
        return f"{self.wait:.1f} s | {self.cpu_seconds:.1f} s | {self.builds} | {self.compiles}"


class Project:
    def __init__(self, folder: Path, *, cache: bool) -> None:
        self._path, self._logs = folder / "project", folder / "logs"
        self._env = {**os.environ, "XDG_CACHE_HOME": str(folder / "cache")}
        (self._path / ".github").mkdir(parents=True)
        self._logs.mkdir()
        (self._logs / "hipcc").write_text(COMPILER.format(logs=self._logs))
        (self._logs / "hipcc").chmod(0o755)
        self._git("init", "--quiet")
        files = {f"part{n}.cc": PART.format(number=n, step=1) for n in range(1, FILES + 1)}
        config = CONFIG.format(cache=str(cache).lower(), logs=self._logs)
        files |= {"CMakeLists.txt": CMAKE, "tile.h": HEADER, ".github/benchbot.yml": config}
        self._base = self._commit(files)

    def change(self, number: int) -> None:
        self._commit({f"part{number}.cc": PART.format(number=number, step=2)})

    def run(self) -> Work:
        for name in "builds", "compiles", "launches":
            (self._logs / name).write_text("")
        started, cpu = time.time(), _cpu_seconds()
        cost_of([*BENCHBOT, "run", "--base", self._base], self._path, self._env)
        wait = float(self._read("launches")[0]) - started
        counts = len(self._read("builds")), len(self._read("compiles"))
        return Work(wait, _cpu_seconds() - cpu, *counts)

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


def _cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def cases(folder: Path) -> Iterator[tuple[str, Work]]:
    plain, cached = Project(folder / "off", cache=False), Project(folder / "on", cache=True)
    plain.change(2)
    yield "Any run, with `cache` off", plain.run()
    cached.change(2)
    yield "The first run", cached.run()
    yield "The same two commits again", cached.run()
    cached.change(3)
    yield "A push that changes one file", cached.run()


def main() -> None:
    argparse.ArgumentParser(prog="python -m benchmarks builds", description=__doc__).parse_args()
    print(f"{FILES} HIP files; {machine()}\n")
    print("| Case | Wait | CPU time | Builds | Files compiled | Share of the wait |")
    print("|---|--:|--:|--:|--:|--:|")
    with TemporaryDirectory() as folder:
        plain = None
        for case, work in cases(Path(folder)):
            plain = plain or work
            print(f"| {case} | {work} | {work.wait / plain.wait:.0%} |", flush=True)


if __name__ == "__main__":
    main()
