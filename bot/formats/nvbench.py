"""NVBench's JSON."""

from typing import Any

from bot.formats.reading import Results, Source, as_flag, as_records, as_text, gpu_machine
from bot.units import parse_unit

#: The first of these that a state has is its time.
_TIMES = ("nv/cold/time/gpu/mean", "nv/batch/time/gpu/mean", "nv/cpu_only/time/cpu/mean")
_BANDWIDTH = "nv/cold/bw/global/bytes_per_second"


def read(source: Source, results: Results) -> None:
    for document in source.objects:
        if "devices" not in document and "meta" not in document:
            continue
        for benchmark in as_records(document.get("benchmarks")):
            for state in as_records(benchmark.get("states")):
                results.separate()
                _add(as_text(benchmark.get("name")), state, results)
        if "benchmarks" in document:
            models = {as_text(each.get("name")) for each in as_records(document.get("devices"))}
            results.machine = gpu_machine(", ".join(sorted(models)))


def _add(case: str, state: dict[str, Any], results: Results) -> None:
    name = f"{case} {as_text(state.get('name'))}".strip()
    if as_flag(state.get("is_skipped")):
        # A benchmark that throws is also marked as skipped.
        if (reason := as_text(state.get("skip_reason"))).startswith("Unexpected error"):
            results.fail(name, reason)
        return
    values = {
        as_text(summary.get("tag")).lower(): datum.get("value")
        for summary in as_records(state.get("summaries"))
        for datum in as_records(summary.get("data"))
        if as_text(datum.get("name")).lower() == "value"
    }
    time = next((values[tag] for tag in _TIMES if tag in values), None)
    results.add_time(name, time, parse_unit("s"), case=case)
    if _BANDWIDTH in values:
        results.add(name, "bandwidth", values[_BANDWIDTH], parse_unit("B/s"), case=case)
