"""llama.cpp's llama-bench, as CSV, JSON or JSON lines."""

import re
from pathlib import PureWindowsPath

from bot.formats.reading import (
    Results,
    Source,
    as_label,
    as_records,
    fold,
    gpu_machine,
    labelled,
    table_records,
)
from bot.units import parse_unit

#: What describes the build, the machine or the outcome. Any other column may be swept.
_NOT_A_PARAMETER = re.compile(
    r"build.*|.*info|backends|model.*|testtime|(avg|stddev|samples).*|nprompt|ngen"
    r"|cuda|opencl|vulkan|kompute|metal|sycl|rpc|gpublas|blas"
)
# A parameter at its default stays out of the name, which keeps names short, and the same when a
# newer build adds a column.
_DEFAULTS = {
    "nbatch": "2048",
    "nubatch": "512",
    "cpumask": "0x0",
    "poll": "50",
    "typek": "f16",
    "typev": "f16",
    "ngpulayers": "99",
    "splitmode": "layer",
    "usemmap": "1",
}
_OFF = ("0", "none", "auto")


def read(source: Source, results: Results) -> None:
    for record in table_records(source, "avgts", "nprompt", "ngen"):
        keys = {"_".join(column.lower().split()): fold(column) for column in record.table.columns}
        test = {key: record.label(column) for key, column in keys.items() if column != "avgts"}
        _add(test, record.value("avgts"), results)
    for document in source.documents:
        for fields in as_records(document if isinstance(document, list) else [document]):
            if {"n_prompt", "n_gen"} <= fields.keys() and {"avg_ts", "avg_ns"} & fields.keys():
                test = {key: as_label(value) for key, value in fields.items()}
                _add(test, fields.get("avg_ts"), results)


def _add(test: dict[str, str], rate: object, results: Results) -> None:
    path = test.get("model_filename", "")
    model = PureWindowsPath(path).name.removesuffix(".gguf") or test.get("model_type", "")
    lengths = ("pp", test.get("n_prompt", "0")), ("tg", test.get("n_gen", "0"))
    kind = "+".join(f"{phase}{tokens}" for phase, tokens in lengths if tokens != "0")
    swept = {key: test[key] for key in sorted(test) if not _NOT_A_PARAMETER.fullmatch(fold(key))}
    shown = {key: value for key, value in swept.items() if not _is_default(fold(key), value)}
    name = results.distinct(labelled(f"{model} {kind}", shown), (path, *swept.values()))
    results.add(name, "throughput", rate, parse_unit("tokens/s"))
    results.machine = gpu_machine(test.get("gpu_info", "")) or results.machine


def _is_default(key: str, value: str) -> bool:
    return value.lower() == _DEFAULTS[key] if key in _DEFAULTS else value.lower() in _OFF
