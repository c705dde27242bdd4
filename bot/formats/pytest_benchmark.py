"""pytest-benchmark's JSON, from `--benchmark-json` or a saved run."""

from bot.formats.reading import Results, Source, as_fields, as_records, as_text
from bot.units import parse_unit


def read(source: Source, results: Results) -> None:
    for document in source.objects:
        listed = document.get("benchmarks")
        if not isinstance(listed, list) or not any(
            "stats" in each for each in as_records(listed[:3])
        ):
            continue
        for test in as_records(listed):
            case = as_text(test.get("name"))
            stats = as_fields(test.get("stats"))
            time = stats.get("median", stats.get("mean"))
            results.separate()
            name = as_text(test.get("fullname")) or case
            # Addresses change between processes, so drop such parameters from the filter name.
            case = case.partition("[")[0] if " at 0x" in case else case
            results.add_time(name, time, parse_unit("s"), case=case)
