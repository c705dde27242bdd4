"""rocprofiler-compute's roofline.csv: for each GPU, a value, Low and High of each metric."""

import math
import re

from bot.formats.reading import Results, Source, TableRow, table_records
from bot.units import parse_unit, scaled

_METRIC = re.compile(r"(\w+?)(bw|flops|ops)")
_UNITS = {"bw": parse_unit("GB/s"), "flops": parse_unit("GFLOP/s"), "ops": parse_unit("GOP/s")}
_MISSPELT = {"mfmai8opslow": "mfmafi8opslow"}


def read(source: Source, results: Results) -> None:
    if not any(map(source.mentions, ("BwLow", "OpsLow", "HBMBw"))):
        return
    for record in table_records(source, results, "device"):
        record.require("device")
        results.separate()
        for metric in filter(None, map(_METRIC.fullmatch, reversed(record.table.places))):
            value, unit = record.value(metric[0]), _UNITS[metric[2]]
            bounds = _bounds(record, metric[0], unit.scale)
            if value == 0 and bounds in (None, (0, 0)):
                continue  # the chip lacks this type
            spelt = metric[1].upper() + metric[2].capitalize()
            name = f"device {record.label('device')}"
            results.add(name, spelt, value, unit, bounds=bounds, settings=("device",))


def _bounds(record: TableRow, metric: str, scale: float) -> tuple[float, float] | None:
    column = f"{metric}low"
    low = record.value(column if record.text(column) else _MISSPELT.get(column, column))
    high = record.value(f"{metric}high")
    if not isinstance(low, float) or not isinstance(high, float):
        return None
    bounds = scaled(low, scale), scaled(high, scale)
    return bounds if all(map(math.isfinite, bounds)) else None
