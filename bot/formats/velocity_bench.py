"""Velocity-Bench: free text, in which each workload has one line that counts."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from bot.formats.reading import Results, Source
from bot.units import parse_unit


class _Workload(NamedTuple):
    #: Empty if the result line has the name.
    name: str
    #: A substring that is checked first, to skip the regex on most texts.
    words: str
    #: Matches the result line. If the value is missing from it, the workload fails.
    pattern: str
    unit: str = ""


_TIME = r"(?: *(?P<value>\S{1,40}?) *(?P<unit>m?s)\b)?"
_WORKLOADS = (
    _Workload(
        "hashtable", "keys/second", r"(?<!\S)(?:(?P<value>\S+) +)?million keys/second", "M keys/s"
    ),
    _Workload(
        "",
        "total time",
        rf"(?<![\w-])(?P<name>[\w-]*) - total time for whole calculation *:{_TIME}",
    ),
    _Workload("workload", "avg workload", rf"Avg workload time *={_TIME}"),
    _Workload("svm", "elapsed time", rf"\bTotal +elapsed time *:{_TIME}"),
    _Workload(
        "quicksilver",
        "of merit",
        r"Figure Of Merit +(?:(?P<value>[^\s\[]*) *\[Num Mega Segments|\d(?![^\n]*\[Num ))",
        "M segments/s",
    ),
)
_GLUED_DIGITS = re.compile(r"(?!\d{4}-\d\d-|\d\d:\d\d)[\d.]+[^\d.\s]")
_EASYWAVE = re.compile(r"Model time *= *([\d:]+), *elapsed: *(?:(\S+) +msec)?", re.IGNORECASE)


def read(source: Source, results: Results) -> None:
    text = source.prose.replace("\t", " ")
    found = sorted(_values(source, text))
    # Hashtable's total time only repeats its rate.
    has_rate = any(unit == "M keys/s" for *_, unit in found)
    line, counted = 1, 0
    for position, name, value, unit_text in found:
        if name == "hashtable" and has_rate and unit_text != "M keys/s":
            continue
        # A workload reports its verification before its value.
        results.begin(line + (counted > 0))
        line, counted = line + text.count("\n", counted, position), position + 1
        unit = parse_unit(unit_text.lower() or "s")
        if unit.base == "s":
            results.add_time(name, value, unit)
        else:
            results.add(name, "throughput", value, unit)
    if source.mentions("model time"):
        _add_easywave(text, results)
    if source.mentions("eWave"):
        source.hint("Easywave prints no time; read its easywave.log with `results:`")


def _values(source: Source, text: str) -> Iterator[tuple[int, str, str, str]]:
    """Where each line is, its workload, its value and its unit."""
    for name, words, pattern, unit in _WORKLOADS:
        if not source.mentions(words):
            continue
        if name == "svm" and not any(map(source.mentions, ("svm", "processing elapsed time"))):
            continue
        if name == "workload" and source.mentions("matching features"):
            name = "cudasift"
        for match in re.finditer(pattern, text, re.IGNORECASE):
            groups = match.groupdict("")
            named = name or groups["name"].lower()
            value = groups["value"] if named and not _lost_digits(text, match) else ""
            yield match.start(), named or "a workload", value, unit or groups["unit"]


def _lost_digits(text: str, match: re.Match[str]) -> bool:
    """Whether a log line split the value, leaving its first digits on the line above."""
    start = match.start("value")
    if start < 1 or text[start - 1] != "\n":
        return False
    return bool(_GLUED_DIGITS.match(text, text.rfind("\n", 0, start - 1) + 1))


def _add_easywave(text: str, results: Results) -> None:
    """The log has a line for each step, and every launch appends to it. The latest comes first."""
    later = ""
    for model_time, milliseconds in reversed(_EASYWAVE.findall(text)):
        if not later or model_time >= later:
            results.separate()
            results.add_time("easywave", milliseconds, parse_unit("ms"))
        later = model_time
