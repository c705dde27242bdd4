"""Google Benchmark's JSON, CSV and console output, which UMF and IREE print too."""

from bot.formats.google_benchmark import console, files
from bot.formats.google_benchmark.entries import add_entries
from bot.formats.reading import Results, Source, as_fields, as_text, gpu_machine


def read(source: Source, results: Results) -> None:
    precise = [*files.from_json(source), *files.from_csv(source)]
    # A script may show the console's rounded table and then print the same results in full.
    known = {entry.name for entries in precise for entry in entries}
    rounded = [entry for entry in console.entries(source) if entry.name not in known]
    for entries in (*precise, rounded):
        add_entries(entries, results)
    for document in source.objects:
        context = as_fields(document.get("context"))
        model, arch = as_text(context.get("hdp_name")), as_text(context.get("hdp_gcn_arch_name"))
        results.machine = gpu_machine(model, arch) or results.machine
