"""tritonbench: its JSON, and what the columns of its tables mean, since they state no unit."""

import re
from typing import Any

from bot.formats.reading import (
    Results,
    Source,
    Table,
    TableRow,
    as_fields,
    as_number,
    as_text,
    doubt_about,
    unit_of_name,
)
from bot.units import Unit, parse_unit

_UNITS = {
    **dict.fromkeys(("latency", "walltime", "compile_time", "cuda_time"), parse_unit("ms")),
    **dict.fromkeys(("cpu_peak_mem", "gpu_peak_mem"), parse_unit("GB")),
    **dict.fromkeys(("speedup", "nsys_gpu_speedup", "accuracy"), Unit("", 1.0, "higher")),
    "mem_footprint_compression_ratio": Unit("", 1.0, "higher"),
    "tflops": parse_unit("TFLOP/s"),
    "gbps": parse_unit("GB/s"),
    "tbps": parse_unit("TB/s"),
    "flops": Unit("", 1.0, None),  # an operation count, not a rate
}
#: These columns belong to no back end.
_OF_THE_INPUT = {"hw_roofline", "input_shape", "flops"}
_SUMMARIES = ("average", "hashes")
_KEY = re.compile(r"tritonbench_([^\[]+)\[x_(.*)-([^-]+)\]_(.+)")
_LATENCY = re.compile(r"\d+\.\d{6} \(±\d+\.\d\d%\)")
_TEXT = re.compile(r"best_config|\w+_(?:trace|rep|rep_ir|hash)$|input_shape")


def read(source: Source, results: Results) -> None:
    for document in source.documents:
        fields = as_fields(document)
        metrics = fields.get("metrics", document)
        if isinstance(metrics, dict) and any(key.startswith("tritonbench_") for key in metrics):
            results.begin()
            _add(metrics, results)
            results.name_gpu(as_text(as_fields(fields.get("environ")).get("device")))


def _add(metrics: dict[str, Any], results: Results) -> None:
    for key, value in metrics.items():
        found = _KEY.fullmatch(key[:2000])
        if not found or found[2] in _SUMMARIES or _TEXT.match(found[4]):
            continue
        name, column = f"{found[1]} x={found[2]}", f"{found[3]}-{found[4]}"
        if is_check(column):
            add_answer(name, column, value, results)
        elif found[4] == "determinism" and value in ("pass", "non_deterministic", "fail"):
            if value == "fail":
                results.fail(name, f"{column} is fail")
        elif not results.is_blank(name, column, value):
            known = unit_of(column)
            note = None if known else doubt_about(column)
            results.add(name, column, value, known or unit_of_name(column), note=note)


def unit_of(column: str) -> Unit | None:
    """A column is named for a back end and a metric: `triton_softmax-latency`."""
    return _UNITS.get(column.rpartition("-")[2].lower())


def is_check(column: str) -> bool:
    """Its `accuracy` is 1 or `True` for a right answer, and 0 or `False` for a wrong one."""
    return column.lower().endswith("-accuracy")


def add_answer(name: str, column: str, printed: object, results: Results) -> None:
    number = {"true": 1.0, "false": 0.0}.get(as_text(printed).lower(), printed)
    if as_number(number) == 0:
        results.fail(name, "its answer is not that of the baseline", column)
    elif not results.is_blank(name, column, number):
        results.add(name, column, number, _UNITS["accuracy"])


def has_columns(columns: list[str]) -> bool:
    metrics = [each for each in [*filter(None, columns)][1:] if each.lower() not in _OF_THE_INPUT]
    return all("-" in each for each in metrics) and any(map(unit_of, metrics))


def printed(table: Table) -> bool:
    """Whether tritonbench printed it. Headers are not enough: other scripts use them too."""
    if not has_columns(table.columns):
        return False
    first = next(filter(None, table.columns)).lower()
    has_summary = len(without_summary(table)) < len(table.records)
    # An `average` without numbers is no row, but then the latencies have their own style.
    has_spread = any(_LATENCY.fullmatch(cell) for row in table.records[:1] for cell in row.cells)
    return has_summary or has_spread or first == "x_val" or first.startswith("(")


def without_summary(table: Table) -> list[TableRow]:
    return [row for row in table.records if next(filter(None, row.cells), "") not in _SUMMARIES]
