"""llama.cpp's llama-bench, as Markdown, CSV, JSON or JSON lines."""

import re
from pathlib import PureWindowsPath

from bot.formats.reading import (
    Results,
    Source,
    TableRow,
    Unreadable,
    as_label,
    as_number,
    fold,
    labelled,
    table_records,
)
from bot.formats.reading.naming import printable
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
#: What tells two tests of one name apart, most telling first.
_TELLING = (
    "backends",
    "cuda",
    "vulkan",
    "sycl",
    "gpu_info",
    "cpu_info",
    "model_type",
    "model_size",
)
_LONG_NAMES = {
    "model": "model_type",
    "size": "model_size",
    "params": "model_n_params",
    "backend": "backends",
    "ngl": "n_gpu_layers",
    "threads": "n_threads",
    "sm": "split_mode",
    "fa": "flash_attn",
    "nkvo": "no_kv_offload",
    "mmap": "use_mmap",
    "embd": "embeddings",
    "dev": "devices",
    "ts": "tensor_split",
}
_KIND = re.compile(
    r"(?=\w)(?:pp ?(?P<n_prompt>\d+))?\+?(?:tg ?(?P<n_gen>\d+))?(?: @ d(?P<n_depth>\d+))?"
)
_RATE = re.compile(r"(\S+)\s+(?:\S{1,3}\s+[\d.]+|±\s*-?nan)")


def read(source: Source, results: Results) -> None:
    for record in table_records(source, results, "avgts", "nprompt", "ngen"):
        keys = {"_".join(column.lower().split()): fold(column) for column in record.table.columns}
        swept = [column for column in keys.values() if not _NOT_A_PARAMETER.fullmatch(column)]
        record.require("modelfilename", "nprompt", "ngen", *filter(None, swept))
        test = {key: record.label(column) for key, column in keys.items() if column != "avgts"}
        _add(test, record.value("avgts"), results)
    if "t/s" in source.prose:
        for record in table_records(source, results, "backend", "model", "test", "ts"):
            _add_markdown(record, results)
    for document, records in source.listed:
        if isinstance(document, list):
            results.begin()
        for fields in records:
            if "n_prompt" in fields and "n_gen" in fields and {"avg_ts", "avg_ns"} & fields.keys():
                test = {key: as_label(value) for key, value in fields.items()}
                _add(test, fields.get("avg_ts"), results)


def _add_markdown(record: TableRow, results: Results) -> None:
    """The default table has short names for its columns, and only those that are not at default."""
    cells = dict(zip(map(str.lower, record.table.columns), record.cells, strict=False))
    kind = _KIND.fullmatch(cells.pop("test", ""))
    rate = _RATE.fullmatch(cells.pop("t/s", ""))
    test = {_LONG_NAMES.get(key, key): as_label(cell) for key, cell in cells.items()}
    if kind:
        test |= {key: tokens or "0" for key, tokens in kind.groupdict().items()}
    if record.damage or not (kind and rate and all(cells.values())):
        _add(test, Unreadable.line(" | ".join(record.cells)), results)
    else:
        _add(test, rate[1], results)


def _add(test: dict[str, str], rate: object, results: Results) -> None:
    path = test.get("model_filename", "")
    model = PureWindowsPath(path).name.removesuffix(".gguf") or test.get("model_type", "")
    lengths = ("pp", test.get("n_prompt", "0")), ("tg", test.get("n_gen", "0"))
    kind = "+".join(f"{phase}{tokens}" for phase, tokens in lengths if tokens != "0")
    swept = {key: test[key] for key in sorted(test) if not _NOT_A_PARAMETER.fullmatch(fold(key))}
    shown = {key: value for key, value in swept.items() if not _is_default(fold(key), value)}
    name = labelled(f"{model} {kind}", shown) or "a row"
    name = results.distinct(name, (path, *swept.values()))
    results.describe({key: test[key] for key in _TELLING if key in test}, test.get("build_commit"))
    if as_number(rate) == 0:
        results.fail(name, "it made no tokens")
    else:
        # Builds differ in their defaults. The depth is a part of the work.
        settings = tuple(printable(key) for key in shown if key != "n_depth")
        results.add(name, "throughput", rate, parse_unit("tokens/s"), settings=settings)
    results.name_gpu(test.get("gpu_info", ""))


def _is_default(key: str, value: str) -> bool:
    return value.lower() == _DEFAULTS[key] if key in _DEFAULTS else value.lower() in _OFF
