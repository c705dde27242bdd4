"""Velocity-Bench: free text, in which each workload has one line that counts."""

import re

from bot.formats.reading import Results, Source
from bot.units import parse_unit

_VALUE = r"(?P<value>\S{1,40}?)"
_TIME = rf"{_VALUE}\s*(?P<unit>m?s)\b"
_TOTAL = re.compile(
    rf"(?<![\w-])(?P<name>[\w-]+) - total time for whole calculation\s*:\s*{_TIME}", re.IGNORECASE
)
_AVERAGE = re.compile(rf"Avg workload time\s*=\s*{_TIME}", re.IGNORECASE)
_SVM = re.compile(rf"\bTotal\s+elapsed time\s*:\s*{_TIME}", re.IGNORECASE)
_HASHTABLE = re.compile(r"(?<!\S)(\S+)\s+million keys/second", re.IGNORECASE)
_QUICKSILVER = re.compile(r"Figure Of Merit\s+([^\s\[]+)\s*\[Num Mega Segments", re.IGNORECASE)
_EASYWAVE = re.compile(r"Model time\s*=\s*[\d:]+,\s*elapsed:\s*(\S+)\s+msec", re.IGNORECASE)
_WRONG = re.compile(r"verification (?:is )?(?:failed|unsuccessful)", re.IGNORECASE)


def read(source: Source, results: Results) -> None:
    found = _values(source)
    for name, value, unit_text in found:
        unit = parse_unit(unit_text.lower())
        if len(found) == 1 and (wrong := _WRONG.search(source.prose)):
            results.fail(name, wrong[0].lower())
        elif unit.base == "s":
            results.add_time(name, value, unit)
        else:
            results.add(name, "throughput", value, unit)
    if source.mentions("eWave"):
        source.hint("Easywave prints no time; read its easywave.log with `results:`")


def _values(source: Source) -> list[tuple[str, str, str]]:
    def matches(words: str, pattern: re.Pattern[str]) -> list[re.Match[str]]:
        return list(pattern.finditer(source.prose)) if source.mentions(words) else []

    found = [("hashtable", m[1], "M keys/s") for m in matches("keys/second", _HASHTABLE)]
    # Hashtable's total time only repeats its rate.
    repeated = {name for name, *_ in found}
    totals = ((m["name"].lower(), m["value"], m["unit"]) for m in matches("total time", _TOTAL))
    found += [each for each in totals if each[0] not in repeated]
    averaged = "cudasift" if source.mentions("matching features") else "workload"
    found += [(averaged, m["value"], m["unit"]) for m in matches("avg workload", _AVERAGE)]
    if source.mentions("processing elapsed time") or source.mentions("svm"):
        found += [("svm", m["value"], m["unit"]) for m in matches("elapsed time", _SVM)]
    found += [("quicksilver", m[1], "M segments/s") for m in matches("of merit", _QUICKSILVER)]
    # The log has a line for each step, and every launch appends to it.
    return found + [("easywave", m[1], "ms") for m in matches("model time", _EASYWAVE)[-1:]]
