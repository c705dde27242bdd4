"""ggml's `test-backend-ops perf`: for each back end, a line for each operation."""

import re

from bot.formats.reading import NUMBER, Results, Source
from bot.units import parse_unit

_BACKEND = re.compile(r"Backend \d+/\d+(?:: | \()([^\s)]+)")
_DEVICE = re.compile(r"\s*Device description: (.+)")
_OPERATION = re.compile(r"\s*([A-Z][A-Z0-9_]*\(.*\)):(.*)")
_RESULT = re.compile(
    rf"\s*\d+ runs - +(?P<time>{NUMBER}) us/run -(?: +{NUMBER} \w+/run -)?"
    rf" +(?P<rate>{NUMBER}) (?P<unit>[kKMGTP]?FLOPS|GB/s)\s*"
)


def read(source: Source, results: Results) -> None:
    if "us/run" not in source.prose or " runs - " not in source.prose:
        return
    backend = ""
    for number, line in enumerate(source.lines, 1):
        if started := _BACKEND.match(line):
            backend = started[1]
            results.begin(number, {"backend": backend})
        elif (device := _DEVICE.match(line)) and backend not in ("CPU", "BLAS"):
            results.name_gpu(device[1].strip())
        elif (operation := _OPERATION.match(line)) and (found := _RESULT.fullmatch(operation[2])):
            results.add_time(operation[1], found["time"], parse_unit("us"))
            # What it calls a GB is 2^30 bytes.
            metric, unit = (
                ("bandwidth", "GiB/s") if "/" in found["unit"] else ("flops", found["unit"])
            )
            results.add(operation[1], metric, found["rate"], parse_unit(unit))
        elif "us/run" in line or " runs - " in line:
            results.unreadable(line)
