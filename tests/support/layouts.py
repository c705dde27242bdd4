"""Projects that are laid out unlike the examples, for `init` to find its way in."""

_BENCH = """
#include "spin.h"
#include <benchmark/benchmark.h>
static void spin(benchmark::State& state) {
  for (auto _ : state) state.SetIterationTime(COST * 1e-3);
}
BENCHMARK(spin)->UseManualTime()->Iterations(2);
"""
# Its program comes from a function, under another name and in another folder.
CMAKE = {
    "cpp/CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.20)
        project(odd CXX)
        include(cmake/programs.cmake)
        if(ODD_BENCHMARKS)
          add_subdirectory(tools/speed)
        endif()
    """,
    "cpp/cmake/programs.cmake": """
        option(ODD_BENCHMARKS "" OFF)
        function(odd_program name)
          find_package(benchmark REQUIRED)
          add_executable(${name}_speed ${name}.cc)
          set_target_properties(${name}_speed PROPERTIES
            OUTPUT_NAME run-${name} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
          target_link_libraries(${name}_speed benchmark::benchmark_main)
        endfunction()
    """,
    "cpp/tools/speed/CMakeLists.txt": "odd_program(spin)",
    "cpp/tools/speed/spin.cc": _BENCH,
    "cpp/tools/speed/spin.h": "#define COST 1\n",
    "cpp/attic/CMakeLists.txt": "add_executable(old o.cc)\ntarget_link_libraries(old benchmark)",
}
CMAKE_SLOWER = {"cpp/tools/speed/spin.h": "#define COST 2\n"}

# It asks for a newer CMake than Debian 12 has.
NEW_CMAKE = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.30)
        project(new CXX)
        find_package(benchmark REQUIRED)
        add_executable(spin cpp/tools/speed/spin.cc)
        target_link_libraries(spin benchmark::benchmark_main)
    """,
    **{name: text for name, text in CMAKE.items() if "/spin." in name},
}

PYTEST = {
    "pyproject.toml": """
        [project]
        name = "odd"
        version = "1"
        [tool.setuptools.packages.find]
        where = ["python"]
    """,
    "python/odd/__init__.py": "WAIT = 0.002\n",
    "qa/speed/test_wait.py": """
import time, odd
class TestWait:
    def test_wait(self, benchmark):
        benchmark.pedantic(time.sleep, args=(odd.WAIT,), rounds=5)
""",
}
PYTEST_SLOWER = {"python/odd/__init__.py": "WAIT = 0.04\n"}

# It launches its kernel only where there is a GPU, so that it also runs here.
HIP = {
    "include/odd/scale.h": "void scale();\n",
    "kernels/level1.hip": """
#include <hip/hip_runtime.h>
#include <unistd.h>
#include "odd/scale.h"
#include "wait.h"
__global__ void twice(float* p) { if (p) p[threadIdx.x] *= 2; }
void scale() {
  if (access("/dev/kfd", F_OK) == 0) twice<<<1, 64>>>(nullptr);
  usleep(WAIT);
}
""",
    "kernels/wait.h": "#define WAIT 1000\n",
    "apps/perf/main.cpp": "#include <odd/scale.h>\nint main() { scale(); }\n",
}
HIP_SLOWER = {"kernels/wait.h": "#define WAIT 500000\n"}
