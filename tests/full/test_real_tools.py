"""Real benchmark programs, through `benchbot run`.

Each change is tenfold or more, and the threshold wide, so that a busy machine cannot hide it.
"""

import pytest

ROUNDS = {"min": 3, "max": 12, "warmup": 0}

GOOGLE_BENCHMARK = """
#include <benchmark/benchmark.h>
#include <cstdio>

static void spin(benchmark::State& state, int steps) {
  std::puts("a line of the program's own");
  for (auto _ : state)
    for (int i = 0; i < steps; ++i) benchmark::DoNotOptimize(i);
}
static void gemm(benchmark::State& state) {
  for (auto _ : state) state.SetIterationTime(1e-3);
  state.counters["TFLOPS"] = TFLOPS;
}
// The CSV reporter aborts on a counter that the first benchmark lacks.
BENCHMARK(gemm)->Arg(4096)->UseManualTime()->Iterations(5);
BENCHMARK_CAPTURE(spin, scan, STEPS)->Iterations(100);
BENCHMARK_MAIN();
"""
PYTEST = """
import time

def test_wait(benchmark):
    benchmark.pedantic(time.sleep, args=({},), rounds=3)
"""


def model(matmuls, size):
    """MLIR for a chain of matrix products, each of which is one dispatch."""
    matrix = f"tensor<{size}x{size}xf32>"
    products = "\n".join(
        f"%m{i + 1} = linalg.matmul ins(%m{i}, %m0 : {matrix}, {matrix})"
        f" outs(%zeros : {matrix}) -> {matrix}"
        for i in range(matmuls)
    )
    return f"""
        func.func @main(%m0: {matrix}) -> {matrix} {{
          %zero = arith.constant 0.0 : f32
          %empty = tensor.empty() : {matrix}
          %zeros = linalg.fill ins(%zero : f32) outs(%empty : {matrix}) -> {matrix}
          {products}
          return %m{matmuls} : {matrix}
        }}"""


def measure(project, base, head, benchmarks, threshold="30%", **suite):
    """The report's rows, by benchmark, name and metric."""
    suites = {"real": {"benchmarks": benchmarks, **suite}}
    project.commit(base, {"threshold": threshold, "rounds": ROUNDS, "suites": suites})
    project.commit(head)
    report = project.run().report
    assert report["failures"] == []
    return {(row["benchmark"], row["name"], row["metric"]): row for row in report["rows"]}


def verdicts(rows):
    return {key: row["verdict"] for key, row in rows.items()}


def test_google_benchmark_in_each_of_its_formats(project):
    def source(steps, tflops):
        return {"bench.cpp": f"#define STEPS {steps}\n#define TFLOPS {tflops}\n{GOOGLE_BENCHMARK}"}

    formats = ("console", "json", "csv")
    run = "./bench --benchmark_repetitions=3 --benchmark_format={}"
    benchmarks = {each: {"run": run.format(each)} for each in formats}
    build = "c++ -O1 bench.cpp -o bench -lbenchmark -lpthread"
    rows = measure(project, source(2000, 80), source(100_000, 40), benchmarks, build=build)
    gemm = "gemm/4096/iterations:5/manual_time"
    expected = {
        ("spin/scan/iterations:100", "time"): "regressed",
        (gemm, "time"): "unchanged",
        (gemm, "TFLOPS"): "regressed",
    }
    assert verdicts(rows) == {(f, *key): said for f in formats for key, said in expected.items()}
    for each in formats:
        assert rows[each, gemm, "TFLOPS"]["values"] == pytest.approx([80e12, 40e12])


def test_iree_dispatch_count_and_binary_size_for_two_gpus(project):
    chips = ("gfx90a", "gfx942")
    build = " && ".join(
        f"iree-compile model.mlir --iree-hal-target-device=hip --iree-rocm-target={chip}"
        " --iree-scheduling-dump-statistics-format=json"
        f" --iree-scheduling-dump-statistics-file={chip}.json -o {chip}.vmfb"
        for chip in chips
    )
    benchmarks = {chip: {"results": f"{chip}.json", "sizes": f"{chip}.vmfb"} for chip in chips}
    base, head = {"model.mlir": model(2, 64)}, {"model.mlir": model(5, 64)}
    rows = measure(project, base, head, benchmarks, threshold="0%", build=build)
    assert len(rows) == 4
    for chip in chips:
        dispatches, size = rows[chip, "module", "dispatches"], rows[chip, f"{chip}.vmfb", "size"]
        assert dispatches["values"] == [2, 5]
        assert size["unit"] == "B"
        for row in dispatches, size:
            assert (row["verdict"], row["exact"], row["confirmed"]) == ("regressed", True, True)


def test_iree_benchmark_module(project):
    build = (
        "iree-compile model.mlir --iree-hal-target-device=local -o model.vmfb"
        " --iree-hal-local-target-device-backends=llvm-cpu --iree-llvmcpu-target-cpu=generic"
    )
    run = (
        "iree-benchmark-module --module=model.vmfb --device=local-sync --function=main"
        " --input=128x128xf32=0 --benchmark_min_time=0.05s --benchmark_format=json"
    )
    base, head = {"model.mlir": model(30, 128)}, {"model.mlir": model(1, 128)}
    rows = measure(project, base, head, {"model": {"run": run}}, build=build)
    assert rows["model", "BM_main/process_time/real_time", "time"]["verdict"] == "improved"


def test_hyperfine(project):
    run = "hyperfine -N --runs 3 --export-json out.json 'sh wait.sh'"
    benchmarks = {"wait": {"run": run, "results": "out.json"}}
    rows = measure(project, {"wait.sh": "sleep 0.005"}, {"wait.sh": "sleep 0.3"}, benchmarks)
    assert verdicts(rows) == {("wait", "sh wait.sh", "time"): "regressed"}
    assert rows["wait", "sh wait.sh", "time"]["values"][1] >= 0.3


def test_pytest_benchmark(project):
    run = "pytest -q -p pytest_benchmark.plugin --benchmark-json=out.json"
    quick = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}
    benchmarks = {"wait": {"run": run, "results": "out.json", "env": quick}}
    base, head = {"test_it.py": PYTEST.format(0.002)}, {"test_it.py": PYTEST.format(0.1)}
    rows = measure(project, base, head, benchmarks)
    assert verdicts(rows) == {("wait", "test_it.py::test_wait", "time"): "regressed"}
