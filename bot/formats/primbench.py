"""primbench, the harness of rocPRIM and rocRAND."""

from bot.formats.reading import Results, Source, as_fields, as_records, as_text
from bot.units import parse_unit


def read(source: Source, results: Results) -> None:
    for document in source.objects:
        general = as_fields(as_fields(document.get("context")).get("general"))
        gpu = as_fields(general.get("gpu"))  # from results_version 4 on
        model = as_text(gpu.get("name", general.get("gpu_name")))
        for each in as_records(document.get("specializations")):
            case = as_text(each.get("name"))
            name = f"{as_text(general.get('algorithm'))} {case}".strip()
            results.separate({"gpu": model})
            for metric in ("bytes_per_second", "items_per_second"):
                results.add(name, metric, each.get(metric), parse_unit(metric), case=case)
            results.name_gpu(model, as_text(gpu.get("arch", general.get("gpu_arch"))))
