"""primbench, the harness of rocPRIM and rocRAND."""

from bot.formats.reading import Results, Source, as_fields, as_records, as_text, gpu_machine
from bot.units import parse_unit


def read(source: Source, results: Results) -> None:
    for document in source.objects:
        general = as_fields(as_fields(document.get("context")).get("general"))
        for each in as_records(document.get("specializations")):
            case = as_text(each.get("name"))
            name = f"{as_text(general.get('algorithm'))} {case}".strip()
            results.separate({"gpu": as_text(general.get("gpu_name"))})
            for metric in ("bytes_per_second", "items_per_second"):
                results.add(name, metric, each.get(metric), parse_unit(metric), case=case)
            model, arch = as_text(general.get("gpu_name")), as_text(general.get("gpu_arch"))
            results.machine = gpu_machine(model, arch)
