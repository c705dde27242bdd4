"""NVBench's JSON."""

from math import isfinite
from typing import Any

from bot.formats.reading import Results, Source, as_flag, as_number, as_records, as_text
from bot.formats.reading.naming import printable
from bot.results import Count
from bot.units import parse_unit

#: The first of these that a state has is its time.
_TIMES = ("nv/cold/time/gpu/mean", "nv/batch/time/gpu/mean", "nv/cpu_only/time/cpu/mean")
_OTHERS = {
    "nv/batch/time/gpu/mean": ("batch time", parse_unit("s")),
    "nv/cold/bw/global/bytes_per_second": ("bandwidth", parse_unit("B/s")),
    "nv/cold/bw/item_rate": ("items_per_second", parse_unit("items/s")),
}
_ELEMENTS = "nv/element_count/"


def read(source: Source, results: Results) -> None:
    for document in source.objects:
        if "devices" not in document and "meta" not in document:
            continue
        results.begin(settings=("Device",))
        used = set()
        for benchmark in as_records(document.get("benchmarks")):
            for state in as_records(benchmark.get("states")):
                results.separate()
                used.add(as_number(state.get("device")))
                _add(as_text(benchmark.get("name")), state, results)
        if "benchmarks" in document:
            # It lists all of the machine's devices, also those that it was not run on.
            devices = as_records(document.get("devices"))
            measured = [each for each in devices if as_number(each.get("id")) in used] or devices
            results.name_gpu(", ".join(sorted({as_text(each.get("name")) for each in measured})))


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
    counts = ((tag, as_number(values[tag])) for tag in values if tag.startswith(_ELEMENTS))
    work = {printable(tag[len(_ELEMENTS) :]): Count(n, n) for tag, n in counts if n and isfinite(n)}
    timed = next((tag for tag in _TIMES if tag in values), "")
    results.add(name, "time", values.get(timed), parse_unit("s"), case=case, work=work)
    for tag, (metric, unit) in _OTHERS.items():
        if tag in values and tag != timed:
            results.add(name, metric, values[tag], unit, case=case, work=work)
