"""Real CMake, with real ccache and sccache."""

import os
import shutil

import pytest

from tests.support.project import ROOT
from tests.support.standins import config

CMAKE = """\
cmake_minimum_required(VERSION 3.17)
project(p C)
add_library(parts SHARED one.c two.c)
target_include_directories(parts PUBLIC ${CMAKE_SOURCE_DIR}/include)
add_executable(bench main.c)
target_link_libraries(bench parts)
"""
MAIN = r"""
#include <stdio.h>
#include "parts.h"
int main() { printf("[{\"name\": \"cost\", \"unit\": \"B\", \"value\": %d}]", one() + two()); }
"""
MISSES = {
    "ccache": "grep -c '^cache_miss' $CCACHE_STATSLOG || true",
    "sccache": "sccache --show-stats | awk '/^Cache misses  / {print $3}'",
}


def part(name, cost):
    return {f"{name}.c": f'#include "parts.h"\nint {name}() {{ return {cost}; }}\n'}


@pytest.mark.parametrize("tool", MISSES)
def test_a_change_to_one_file_compiles_one_file(project, tmp_path, monkeypatch, tool):
    if tool == "sccache":  # and no ccache, which would be preferred
        (tools := tmp_path / "bin").mkdir()
        for program in os.scandir(os.path.realpath("/usr/bin")):
            if program.name != "ccache":
                (tools / program.name).symlink_to(program.path)
        monkeypatch.setenv("PATH", f"{ROOT}/.tools/sccache/bin:{tools}")
    assert shutil.which(tool)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ("too-long-for-a-socket" * 5)))
    build = f"""
        cmake -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo
        cmake --build build
        ({MISSES[tool]}) >> {tmp_path}/misses
    """
    suite = {"cache": True, "build": build, "env": {"CCACHE_STATSLOG": "$TMPDIR/compiles"}}
    files = {"CMakeLists.txt": CMAKE, "main.c": MAIN, "include/parts.h": "int one(), two();"}
    settings = config({"b": "build/bench"}, suite, rows=[{"row": "*", "exact": True}])
    project.commit(files | part("one", 1) | part("two", 10), settings)
    project.commit(part("one", 2))
    assert project.run().rows["cost"]["values"] == [11, 12]
    project.commit(part("two", 20))
    assert project.run().rows["cost"]["values"] == [12, 22]
    cold, *warm = map(int, (tmp_path / "misses").read_text().split())
    assert (cold >= 3, warm) == (True, [1, 1])
