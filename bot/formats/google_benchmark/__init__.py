"""Google Benchmark's JSON, CSV and console output, which UMF and IREE print too."""

import math

from bot.formats.google_benchmark import console, files
from bot.formats.google_benchmark.entries import Entry, add_entries, mark_aggregates
from bot.formats.reading import Results, Source, as_fields, as_number, as_text
from bot.units import parse_unit

_MAX_REPETITIONS = 100
_SETTINGS = ("iterations", "repeats", "min_time", "min_warmup_time")


def read(source: Source, results: Results) -> None:
    precise = [*files.from_json(source), *files.from_csv(source)]
    rounded = list(console.tables(source))
    if precise and rounded:
        # A script may show the console's rounded table and then print the same results in full.
        known: dict[str, list[Entry]] = {}
        for entry in (entry for _, entries in precise for entry in entries):
            known.setdefault(entry.name, []).append(entry)
        rounded = [(program, _unknown(entries, known)) for program, entries in rounded]
    for program, entries in (*precise, *rounded):
        names = "".join([entry.name for entry in entries])
        settings = [key for key in _SETTINGS if f"/{key}:" in names]
        results.begin(tags={"program": program.rpartition("/")[2]}, settings=settings)
        add_entries(entries, results)
    for document in source.objects:
        context = as_fields(document.get("context"))
        model, arch = as_text(context.get("hdp_name")), as_text(context.get("hdp_gcn_arch_name"))
        results.name_gpu(model, arch)


def _unknown(entries: list[Entry], known: dict[str, list[Entry]]) -> list[Entry]:
    """The console's cases without those for which a file has the same time."""
    mark_aggregates(entries)
    same = {
        entry.name
        for entry in entries
        if entry.aggregate in ("", "mean", "median")
        and any(_is_rounded(entry, full) for full in known.get(entry.name, ())[:_MAX_REPETITIONS])
    }
    return [entry for entry in entries if entry.name not in same]


def _is_rounded(shown: Entry, full: Entry) -> bool:
    if shown.error is not None or full.error is not None:
        return shown.error is not None
    scale = parse_unit(shown.time_unit).scale
    seconds = (as_number(full.time) or 0) * parse_unit(full.time_unit).scale
    return math.isclose(as_number(shown.time) or 0, seconds / scale, rel_tol=0.01, abs_tol=0.001)
