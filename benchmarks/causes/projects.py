"""A pipeline of five stages in Python and in C++, its harnesses, and ways to slow one stage."""

from dataclasses import dataclass

STAGES = "tokenize", "weigh", "smooth", "rank", "summarize"

PYTHON = """\
import copy
import time


def checksum(values, count):
    total = 0
    for i in range(count):
        total = (total * 31 + values[i & 63]) & 0xFFFF
    return total


def validate(values, count):
    bad = 0
    for i in range(count):
        bad += values[i & 63] * i % 7 == 9
    return bad

{stages}

def pipeline(values):
    return {calls}
"""
PYTHON_STAGE = """
def {name}(values):
    total = checksum(values, 100)
    for i in range({count}):
        total += values[i & 63] * {factor} % 11
    {extra}
    return total

"""
CPP = """\
#include <algorithm>
#include <vector>
#include "work.h"
#define APART __attribute__((noinline))

APART unsigned checksum(const unsigned* values, int count) {{
  unsigned total = 0;
  for (int i = 0; i < count; ++i) total = (total * 31 + values[i & 63]) % 65521;
  return total;
}}

APART unsigned validate(const unsigned* values, int count) {{
  unsigned bad = 1;
  for (int i = 0; i < count; ++i) bad = (bad * 17 + values[i & 63]) % 65519;
  return bad;
}}
{stages}
unsigned pipeline(const unsigned* values) {{ return {calls}; }}
"""
CPP_STAGE = """
APART unsigned {name}(const unsigned* values) {{
  unsigned total = checksum(values, 100);
  for (int i = 0; i < {count}; ++i) total = (total * {factor} + values[i & 63]) % 65521;
  {extra}
  return total;
}}
"""
#: By kind of slowdown, a statement in Python and in C++ that costs about `n` turns of a loop.
EXTRA = {
    "longer loop": ("", ""),
    "renamed too": ("", ""),
    "new call": ("total += validate(values, {n})", "total += validate(values, {n});"),
    "shared helper": ("total += checksum(values, {n})", "total += checksum(values, {n});"),
    "library": (
        "copy.deepcopy([values[:8]] + list(range({n} // 4)))",
        "std::vector<unsigned> all({n} / 4);"
        " for (auto& each : all) each = total = total * 1103515245 + 12345;"
        " std::sort(all.begin(), all.end()); total += all[1];",
    ),
    "sleep": ("time.sleep({n} * 4e-8)", ""),
}

PYTEST = """\
from work import pipeline

def test_pipeline(benchmark):
    benchmark(pipeline, list(range(64)))
"""
#: Each script first prepares for a while, which is not timed.
SCRIPT = """\
import time
from work import pipeline

def prepare():
    return sorted(str(i * 7919 % 10007) for i in range(300_000))

def main():
    prepare()
    values, times, end = list(range(64)), [], time.perf_counter() + {seconds}
    while {condition}:
        start = time.perf_counter()
        pipeline(values)
        times.append(time.perf_counter() - start)
    print("pipeline", min(times) * 1e6)

main()
"""
GOOGLE = """\
#include <algorithm>
#include <benchmark/benchmark.h>
#include "work.h"
static void run(benchmark::State& state) {
  unsigned values[64] = {3, 1, 4, 1, 5};
  for (auto _ : state) benchmark::DoNotOptimize(pipeline(values));
}
static double least(const std::vector<double>& all) {
  return *std::min_element(all.begin(), all.end());
}
BENCHMARK(run)->Unit(benchmark::kMicrosecond)->ComputeStatistics("min", least);
BENCHMARK_MAIN();
"""
PROGRAM = """\
#include <cstdio>
#include <ctime>
#include "work.h"
volatile unsigned sink;
__attribute__((noinline)) void prepare() {{
  for (int i = 0; i < 30000000; ++i) sink = sink * 3 + i;
}}
int main() {{
  prepare();
  unsigned values[64] = {{3, 1, 4, 1, 5}};
  long best = CLOCKS_PER_SEC, end = clock() + {seconds} * CLOCKS_PER_SEC;
  for (long calls = 0; {condition}; calls += 50) {{
    long start = clock();
    for (int i = 0; i < 50; ++i) sink = pipeline(values);
    if (long took = clock() - start; took < best) best = took;
  }}
  printf("pipeline %f\\n", best / 50.0);
}}
"""
#: The row is the fastest time of any launch so far, which a busy machine changes least.
_BEST = (
    "| tr -d , | awk '/^(pipeline|test_pipeline|run_min) / {print $2}' >> seen;"
    " sort -g seen | head -1"
)
_LINE = {"regex": r"^(?P<time_us>[\d.]+)$"}
#: The turns of each stage's loop.
_COUNTS = 1500, 500, 1000, 300, 700


@dataclass(frozen=True)
class Planted:
    harness: str
    kind: str
    stage: str
    #: Roughly how much slower it makes the pipeline.
    size: float

    @property
    def in_python(self) -> bool:
        return self.harness.startswith(("pytest", "Python"))

    @property
    def right(self) -> set[str]:
        """The functions whose text changed, or which are newly called."""
        return {self.stage, *(["validate"] if self.kind == "new call" else [])}

    def work(self, *, slowed: bool) -> dict[str, str]:
        whole, stage = (PYTHON, PYTHON_STAGE) if self.in_python else (CPP, CPP_STAGE)
        turns, stages, names = int(self.size * (sum(_COUNTS) + 500)), [], []
        innocent = next(each for each in STAGES if each != self.stage)
        for factor, (name, count) in enumerate(zip(STAGES, _COUNTS, strict=True), 3):
            extra = ""
            if slowed and name == self.stage:
                extra = EXTRA[self.kind][not self.in_python].format(n=turns)
                count += 0 if extra else turns
            if slowed and name == innocent and self.kind == "renamed too":
                name += "_all"
            stages.append(stage.format(name=name, count=count, factor=factor, extra=extra))
            names.append(f"{name}(values)")
        text = whole.format(stages="".join(stages), calls=" + ".join(names))
        return {"work.py" if self.in_python else "work.cc": text}

    def harness_and_suite(self, seconds: float) -> tuple[dict[str, str], dict[str, object]]:
        fixed_time = self.harness.endswith("time")
        if self.harness == "pytest-benchmark":
            run = f"python -m pytest -q -p no:hypothesispytest --benchmark-max-time={seconds}"
            run += " --benchmark-columns=min --benchmark-time-unit=us"
            return {"test_work.py": PYTEST}, _suite(run)
        if self.in_python:
            work = f"len(times) < {seconds * 4000}"
            condition = "time.perf_counter() < end" if fixed_time else work
            script = SCRIPT.format(seconds=seconds, condition=condition)
            return {"bench.py": script}, _suite("python bench.py")
        # Half of the builds have no line tables, as a release build has none.
        debug = "-g" if STAGES.index(self.stage) % 2 else ""
        build = f"g++ -O2 {debug} work.cc bench.cc -o bench"
        files = {"work.h": "unsigned pipeline(const unsigned* values);\n"}
        if self.harness == "Google Benchmark":
            run = f"./bench --benchmark_min_time={seconds / 50} --benchmark_repetitions=40"
            suite = _suite(run)
            return files | {"bench.cc": GOOGLE}, suite | {"build": f"{build} -lbenchmark"}
        condition = "clock() < end" if fixed_time else f"calls < {seconds * 50_000}"
        files["bench.cc"] = PROGRAM.format(seconds=seconds, condition=condition)
        return files, _suite("./bench") | {"build": build}


def _suite(run: str) -> dict[str, object]:
    return {"benchmarks": {"pipeline": {"run": f"{run} {_BEST}", "format": _LINE}}}
