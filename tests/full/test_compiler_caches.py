"""Real compilers and CMake, with real ccache and sccache."""

import os
import shutil
import socket
import subprocess
from itertools import pairwise

import pytest

from tests.support.hip import CLANG, PRELUDE
from tests.support.project import ROOT
from tests.support.standins import config, print_time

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
SCCACHE_HITS = "sccache --show-stats | awk '/^Cache hits  / {print $3}'"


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


# Each macro is one input of the object. `flags.h` is looked for in near/, and then in far/.
SOURCE = """
#include "flags.h"
#if __gfx942__ || __gfx908__ || __CUDA_ARCH__ || !(defined(__HIP__) || defined(__CUDACC__))
#include "device.h"
#define IN_SOURCE %(device)d
#else
#define IN_HEADER 0
#define IN_SOURCE 0
#endif
#if !defined(__HIP_DEVICE_COMPILE__) && !defined(__CUDA_ARCH__)
int host() { return %(host)d; }
#endif
#ifndef STEERED
#define STEERED 0
#endif
#ifndef UPGRADED
#define UPGRADED 0
#endif
KERNEL(64) fill(volatile int* p, int n) {
  p[0] = FLAG, p[1] = IN_HEADER, p[2] = IN_SOURCE, p[3] = STEERED, p[4] = UPGRADED;
#ifdef __HIP__
#pragma unroll DEPTH
#else
  p[5] = DEPTH;
#endif
  for (int i = 0; i < n; ++i) p[i] = i;
}
"""
DECLARATIONS = f"""
#if defined(__HIP__)
{PRELUDE}
#elif defined(__CUDACC__)
#define KERNEL(threads) __global__ void
#else
#define KERNEL(threads) void
#endif
"""
HIP = f"{CLANG} -fuse-cuid=none --offload-arch=gfx942"
NEW_DRIVER = f"{HIP} --offload-new-driver"
#: Each with a variable through which its driver takes an option.
COMPILERS = {
    "gcc": ("g++ -x c++ -O2", {"CPATH": "steered"}),
    "old driver, compressed": (f"{HIP} --offload-compress", {"CCC_OVERRIDE_OPTIONS": "+-O1"}),
    "new driver, compressed": (
        f"{NEW_DRIVER} --offload-compress --offload-arch=gfx90a",
        {"CCC_OVERRIDE_OPTIONS": "+-O1"},
    ),
    "hipcc": (
        "hipcc -x hip -O3 -nogpuinc -nogpulib -fuse-cuid=none --offload-arch=gfx908",
        {"HIPCC_COMPILE_FLAGS_APPEND": "-DSTEERED=1"},
    ),
    "nvcc": ("nvcc -x cu", {"NVCC_APPEND_FLAGS": "-Xptxas -O0"}),
}
ARGUMENTS = "-I$PWD/near -I$PWD/far -c $PWD/k.cc -o k.o"
# The code for the host and for the GPU, without the names of temporary files.
CHECKSUM = (
    "readelf -x .text -x .hip_fatbin -x .nv_fatbin -x .llvm.offloading k.o 2>/dev/null"
    " | cksum | cut -d' ' -f1"
)
EXACT = [{"row": "*", "exact": True}]


def source(device=1, host=1):
    steering = '#if __has_include("steer.h")\n#include "steer.h"\n#endif\n'
    return {"k.cc": DECLARATIONS + steering + SOURCE % {"device": device, "host": host}}


def flags(flag, depth=2):
    return f"#define FLAG {flag}\n#define DEPTH {depth}\n"


FILES = source() | {
    "far/flags.h": flags(1),
    "far/device.h": "#define IN_HEADER 1\n",
    "steered/steer.h": "#define STEERED 1\n",
}


@pytest.fixture(autouse=True)
def _tools(monkeypatch):
    monkeypatch.setenv(
        "PATH", f"{os.environ['PATH']}:{ROOT}/.tools/sccache/bin:{ROOT}/.tools/nvcc/bin"
    )
    monkeypatch.setenv("HIP_PLATFORM", "amd")


#: That leaves one driver for each vendor.
LONG = "gcc", "old driver, compressed", "hipcc"


@pytest.mark.parametrize(
    "compiler", [pytest.param(e, marks=[pytest.mark.long] * (e in LONG)) for e in COMPILERS]
)
def test_a_cached_build_equals_a_rebuild_after_each_kind_of_edit(project, tmp_path, compiler):
    command, steering = COMPILERS[compiler]
    program, options = command.split(" ", 1)
    # It has the compiler's name, by which the caches know how to treat it.
    wrapper = f'#!/bin/sh\nexec {shutil.which(program)} %s "$@"\n'
    build = f"""
        for tool in $(cat {tmp_path}/tools); do
          $tool $PWD/bin/{program} {options} {ARGUMENTS}
          echo $(git rev-parse HEAD) $tool $({CHECKSUM}) >> {tmp_path}/objects
        done
        echo $(grep -c _cache_hit $CCACHE_STATSLOG) $({SCCACHE_HITS}) >> {tmp_path}/hits
    """

    def settings(**env):
        suite = {"cache": True, "build": build, "env": {"CCACHE_STATSLOG": "$TMPDIR/log", **env}}
        return config({"b": print_time("t", "1")}, suite | {"kernels": False}, rows=EXACT)

    def objects(tools, pairs, *options):
        (tmp_path / "tools").write_text(tools)
        (tmp_path / "objects").write_text("")
        for base, head in pairs:
            outcome = project.report("run", "--base", base, "--head", head, *options)
            assert not outcome.report["failures"], outcome.comment
        lines = map(str.split, (tmp_path / "objects").read_text().splitlines())
        return {(edits[commit], tool): checksum for commit, tool, checksum in lines}

    edits = {
        project.commit(FILES | {f"bin/{program}": wrapper % ""}, settings()): "first",
        project.commit({"README": "words"}): "none",
        project.commit(source(device=2)): "device code",
        project.commit(source(device=2, host=2)): "host code",
        project.commit({"far/flags.h": flags(2)}): "a header",
        project.commit({"far/device.h": "#define IN_HEADER 2\n"}): "a header of device code",
        project.commit({"near/flags.h": flags(3)}): "a header that hides another",
        project.commit({"near/flags.h": flags(3, depth=8)}): "a macro in a pragma",
        project.commit({f"bin/{program}": wrapper % "-DUPGRADED=1"}): "the compiler",
        project.commit(config=settings(**steering)): "a variable of the driver",
    }
    pairs = list(zip(*[iter(edits)] * 2, strict=True))

    cached = objects("ccache sccache", pairs)
    hits = (tmp_path / "hits").read_text().splitlines()
    rebuilt = objects("ccache", pairs, "--rebuild")

    assert cached == {
        (edit, tool): rebuilt[edit, "ccache"] for edit in edits.values() for tool in MISSES
    }
    assert len(set(rebuilt.values())) == len(edits) - 1, "every edit but one changes the object"
    assert any("0" not in line.split() for line in hits[:2]), "an unchanged file is not compiled"
    assert set((tmp_path / "hits").read_text().splitlines()[len(hits) :]) == {"0 0"}


SCCACHE = f"{ROOT}/.tools/sccache/bin/sccache"
#: How a build calls the cache, and whether an unchanged file is then found in it.
CALLS = {
    "by name": (f"ccache {NEW_DRIVER}", True),
    "through a link": (f"PATH=/usr/lib/ccache:$PATH {NEW_DRIVER}", True),
    "by full path": (f"/usr/bin/ccache {NEW_DRIVER}", True),
    "with its own compiler check": (f"CCACHE_COMPILERCHECK=content ccache {NEW_DRIVER}", True),
    "in depend mode": (f"env -u CCACHE_NODEPEND CCACHE_DEPEND=1 ccache {NEW_DRIVER} -MD", False),
    "in direct mode": (f"env -u CCACHE_NODIRECT ccache {NEW_DRIVER}", False),
    "in direct mode, with its own check": (
        f"env -u CCACHE_NODIRECT CCACHE_COMPILERCHECK=content ccache {NEW_DRIVER}",
        False,
    ),
    "with its own preprocessor": (f"CCACHE_PREFIX_CPP=nice ccache {NEW_DRIVER}", False),
    "with no variables": (
        f'env -i PATH="$PATH" CCACHE_DIR="$CCACHE_DIR" ccache {NEW_DRIVER}',
        False,
    ),
    "through a link of its own": (f'ln -s "$(which ccache)" clang++-19; ./{NEW_DRIVER}', True),
    "sccache by name": (f"sccache {NEW_DRIVER}", True),
    "sccache by full path": (f"{SCCACHE} {NEW_DRIVER}", False),
    "one behind the other": (f"PATH=/usr/lib/ccache:$PATH sccache {NEW_DRIVER}", True),
}


@pytest.fixture
def own_caches(tmp_path, monkeypatch):
    """The runner's own ccache folder, and its own sccache server."""
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    monkeypatch.setenv("SCCACHE_DIR", str(tmp_path / "sccache"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        monkeypatch.setenv("SCCACHE_SERVER_PORT", str(free.getsockname()[1]))
    subprocess.run([SCCACHE, "--start-server"], check=True, capture_output=True)
    yield
    subprocess.run([SCCACHE, "--stop-server"], check=True, capture_output=True)


@pytest.mark.usefixtures("own_caches")
@pytest.mark.parametrize("cache", [True, False])
def test_a_makefile_may_call_the_caches_in_any_way(project, tmp_path, monkeypatch, cache):
    if cache:
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "with a space"))
    recipes = (
        f"{command} -DCALL={number} -Ifar -c k.cc -o k.o; {CHECKSUM} >> sums; sh hits.sh"
        for number, command in enumerate([NEW_DRIVER, *(command for command, _ in CALLS.values())])
    )
    makefile = "all:\n" + "".join(f"\t{recipe.replace('$', '$$')}\n" for recipe in recipes)
    count = f'echo $(($(grep -c _cache_hit "$CCACHE_STATSLOG") + $({SCCACHE_HITS}))) >> hits'
    build = f"""
        touch "$CCACHE_STATSLOG"
        make
        cat sums > {tmp_path}/sums-$(cat number)
        cp hits {tmp_path}
    """
    suite = {"cache": cache, "build": build, "env": {"CCACHE_STATSLOG": "$TMPDIR/log"}}
    settings = config({"b": print_time("t", "1")}, suite | {"kernels": False}, rows=EXACT)
    project.commit(FILES | {"Makefile": makefile, "hits.sh": count, "number": "1"}, settings)
    project.commit({"far/device.h": "#define IN_HEADER 2\n", "number": "2"})
    assert project.run().status == 0

    old, new = ((tmp_path / f"sums-{number}").read_text().split() for number in (1, 2))
    assert old[0] != new[0]
    assert dict(zip(CALLS, old[1:], strict=True)) == dict.fromkeys(CALLS, old[0])
    assert dict(zip(CALLS, new[1:], strict=True)) == dict.fromkeys(CALLS, new[0])

    project.commit({"README": "words"})
    assert project.run().status == 0
    totals = pairwise(map(int, (tmp_path / "hits").read_text().split()))
    found = {call: after > before for call, (before, after) in zip(CALLS, totals, strict=True)}
    assert found == {call: hit for call, (_, hit) in CALLS.items()}


@pytest.mark.usefixtures("own_caches")
@pytest.mark.parametrize("tool", MISSES)
def test_a_launch_that_compiles_gets_no_stale_object(project, tool):
    run = f"{tool} {NEW_DRIVER} -Ifar -c k.cc -o k.o; " + print_time("code", f"$({CHECKSUM})")
    project.commit(FILES, config({"b": run}, {"kernels": False}, rows=EXACT))
    project.commit({"far/device.h": "#define IN_HEADER 2\n"})
    base, head = project.run().rows["code"]["values"]
    assert base != head


#: Programs whose exit status is the number in the file `cost`, which no preprocessor reads.
UNSEEN = {
    "a.s": '.globl main\nmain: mov $COST, %eax\nret\n.include "cost"\n',
    "b.c": 'asm(".include \\"cost\\"");\nint main() { asm("mov $COST, %eax"); }\n',
}


@pytest.mark.parametrize("tool", MISSES)
@pytest.mark.parametrize("file", UNSEEN)
def test_what_only_the_assembler_reads_is_compiled_again(project, tool, file):
    suite = {"cache": True, "build": f"{tool} gcc -std=gnu89 -c {file} -o a.o; gcc a.o"}
    settings = config({"b": print_time("t", "$(./a.out; echo $?)")}, suite, rows=EXACT)
    project.commit({file: UNSEEN[file], "cost": ".set COST, 10\n"}, settings)
    project.commit({"cost": ".set COST, 30\n"})
    assert project.run().rows["t"]["values"] == [0.01, 0.03]


@pytest.mark.parametrize("tool", MISSES)
@pytest.mark.parametrize("path", ["HERE", "__FILE__", "__builtin_FILE()"])
def test_a_program_that_knows_its_folder_reads_its_own_side(project, tool, path):
    program = f"#include <stdio.h>\nint main() {{ puts({path}); }}\n"
    build = f"""{tool} gcc -DHERE='"'$PWD/a.c'"' -c $PWD/a.c -o a.o; gcc a.o"""
    run = print_time("t", "$(cat $(dirname $(./a.out))/cost)")
    settings = config({"b": run}, {"cache": True, "build": build}, rows=EXACT)
    project.commit({"a.c": program, "cost": "10"}, settings)
    project.commit({"cost": "30"})
    assert project.run().rows["t"]["values"] == [0.01, 0.03]
