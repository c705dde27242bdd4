"""rocfft-bench and hipfft-bench: a token that spells out the transform, then each trial's time."""

import re

from bot.formats.reading import NUMBER, Results, Source
from bot.units import parse_unit

_TOKEN = re.compile(r"\s*Token: *(\S+)\s*")
_TIMES = re.compile(rf"\s*Execution gpu time:((?:\s+{NUMBER})+)\s+ms\s*")
_RATES = re.compile(rf"\s*Execution gflops:((?:\s+{NUMBER})+)\s*")


def read(source: Source, results: Results) -> None:
    if not source.mentions("Execution gpu time"):
        return
    name, trials = "transform", 0
    for number, line in enumerate(source.lines, 1):
        if token := _TOKEN.fullmatch(line):
            name = token[1]
            results.begin(number)
        elif times := _TIMES.fullmatch(line):
            results.separate()  # dyna-rocfft-bench has a line for each library
            trials = len(times[1].split())
            for time in times[1].split():
                results.add_time(name, time, parse_unit("ms"))
        elif (rates := _RATES.fullmatch(line)) and len(rates[1].split()) == trials:
            for rate in rates[1].split():
                results.add(name, "flops", rate, parse_unit("GFLOP/s"))
        elif line.lstrip().startswith(("Execution gpu time", "Execution gflops")):
            results.unreadable(line)
