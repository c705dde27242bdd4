"""`go test -bench`."""

import re

from bot.formats.reading import NUMBER, FormatError, Results, Source
from bot.units import Unit, parse_unit

_NAME = re.compile(r"Benchmark(?![a-z])\S*")
_FAILED = re.compile(r"--- FAIL: (Benchmark\S*)")
# It stops before the first unit, or within one of Go's own.
_BEGUN = re.compile(
    rf"{_NAME.pattern}(?:(?:\s+{NUMBER}){{0,2}}\s*"
    r"|\s+\d+\s.*\d (?:n|ns|M|MB/?|B|a|al|all|allo|allocs?|(?:ns|B|allocs)/o?))"
)
_IS_NUMBER = re.compile(NUMBER).fullmatch
_METRICS = {
    "ns/op": ("time", parse_unit("ns")),
    "MB/s": ("bandwidth", parse_unit("MB/s")),
    "allocs/op": ("allocs/op", Unit("count", 1.0, "lower")),
}


def read(source: Source, results: Results) -> None:
    if (
        not source.mentions("/op")
        and not source.mentions("goos:")
        and "--- FAIL" not in source.prose
    ):
        return
    source.refuse_cut_row(_BEGUN)
    package = benchmark = ""
    for number, line in enumerate(source.lines, 1):
        words = line.split()
        if line.startswith("pkg:") and len(words) == 2:
            package = f"{words[1]}."
        elif failed := _FAILED.search(line):
            results.fail(package + failed[1], "it failed")
        elif words:
            # What a benchmark prints lands between its name and its numbers.
            if _NAME.fullmatch(words[0]):
                benchmark = words.pop(0)
            if benchmark and _is_result(words):
                if len(words) % 2 == 0:
                    raise FormatError("this result ends without a unit; is it cut short?", number)
                _add(package, benchmark, words[1:], results)
                benchmark = ""


def _is_result(words: list[str]) -> bool:
    """An iteration count, then pairs of a value and a unit."""
    return (
        len(words) > 2
        and words[0].isdigit()
        and all(map(_IS_NUMBER, words[1::2]))
        and any("/" in unit for unit in words[2::2])
    )


def _add(package: str, benchmark: str, pairs: list[str], results: Results) -> None:
    case = re.sub(r"-\d+$", "", benchmark)  # -bench does not know the processor count
    for value, text in zip(pairs[::2], pairs[1::2], strict=True):
        metric, unit = _METRICS.get(text) or (text, parse_unit(text))
        results.add(package + benchmark, metric, value, unit, case=case)
