"""The formats, by name."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from bot.errors import InputError, suggest
from bot.formats import (
    babelstream,
    bencher,
    blas_bench,
    catch2,
    ck_profiler,
    compute_benchmarks,
    configured,
    custom_json,
    ggml_ops,
    go_bench,
    google_benchmark,
    hyperfine,
    iree_stats,
    llama_bench,
    miopen_driver,
    nvbench,
    primbench,
    pytest_benchmark,
    rccl_tests,
    rocfft_bench,
    rocprof_stats,
    rocprof_workload,
    roofline,
    saved_runs,
    serving,
    sycl_bench,
    table,
    transferbench,
    tritonbench,
    velocity_bench,
)
from bot.formats.reading import Results, Source

if TYPE_CHECKING:
    from bot.config import FormatSpec

Reader = Callable[[Source, Results], None]

FORMATS: dict[str, Reader] = {
    "babelstream": babelstream.read,
    "bencher": bencher.read,
    "blas-bench": blas_bench.read,
    "catch2": catch2.read,
    "ck-profiler": ck_profiler.read,
    "compute-benchmarks": compute_benchmarks.read,
    "custom-json": custom_json.read,
    "go-bench": go_bench.read,
    "google-benchmark": google_benchmark.read,
    "hyperfine": hyperfine.read,
    "iree-stats": iree_stats.read,
    "llama-bench": llama_bench.read,
    "miopen-driver": miopen_driver.read,
    "nvbench": nvbench.read,
    "primbench": primbench.read,
    "pytest-benchmark": pytest_benchmark.read,
    "rccl-tests": rccl_tests.read,
    "rocfft-bench": rocfft_bench.read,
    "rocprof-stats": rocprof_stats.read,
    "rocprof-workload": rocprof_workload.read,
    "roofline": roofline.read,
    "saved-runs": saved_runs.read,
    "sycl-bench": sycl_bench.read,
    "table": table.read,
    "test-backend-ops": ggml_ops.read,
    "transferbench": transferbench.read,
    "tritonbench": tritonbench.read,
    "velocity-bench": velocity_bench.read,
    "vllm": serving.read,
}
#: Short names, and tools that print a format of another name.
ALIASES = {
    "aiter": "table",
    "ckprofiler": "ck-profiler",
    "gbench": "google-benchmark",
    "go": "go-bench",
    "hipblaslt-bench": "blas-bench",
    "iree-benchmark-module": "google-benchmark",
    "json": "custom-json",
    "miopendriver": "miopen-driver",
    "rocblas-bench": "blas-bench",
    "rocpd": "rocprof-workload",
    "sglang": "vllm",
    "triton": "table",
    "umf": "google-benchmark",
}
#: What is tried first when no format is named. A table of any other kind is the last resort.
DETECTED = {name: read for name, read in FORMATS.items() if name != "table"}
#: Stands for the command's own wall time, so nothing is read.
TIME = "time"


def check_format(spec: "FormatSpec | None") -> None:
    """Refuse a name that no format has."""
    if not isinstance(spec, str) or _spelt(spec) != TIME:
        readers_for(spec)


def readers_for(spec: "FormatSpec | None") -> dict[str, Reader]:
    """The formats to try: all of them, unless `spec` says which."""
    if spec is None:
        return DETECTED
    if not isinstance(spec, str):
        if spec.csv:
            return {"csv": partial(configured.read_csv, spec.csv)}
        return {"regex": partial(configured.read_regex, spec.regex or "", spec.labels)}
    if spec.lstrip().startswith("{"):
        from bot.config.format import parse_custom_format

        return readers_for(parse_custom_format(spec))
    name = _spelt(spec)
    if name == TIME:
        raise InputError("the format `time` times a command and reads no file; name another")
    if name in ("regex", "csv"):
        example = "'(?P<value>[0-9.]+) (?P<unit>ms)'" if name == "regex" else "{name: [M, N]}"
        raise InputError(f"the format `{name}` needs settings, like {{{name}: {example}}}")
    if name not in FORMATS:
        raise InputError(f"unknown format {spec!r}; {suggest(name, [*FORMATS, *ALIASES, TIME])}")
    # tritonbench also prints a table.
    return {each: FORMATS[each] for each in ([name, "table"] if name == "tritonbench" else [name])}


def _spelt(typed: str) -> str:
    name = "-".join(typed.lower().replace("_", " ").split())
    return ALIASES.get(name, name)
