"""`go test -bench`."""

import re

from bot.formats.reading import NUMBER, FormatError, Results, Source
from bot.row_names import PROCESSORS
from bot.units import Unit, parse_unit

_NAME = re.compile(r"Benchmark(?![a-z])\S*")
# Go ends each name in `-8` for 8 processors, and in nothing for one, so `Sort/n-8` may be either.
# A function's own name has no hyphen, and a parameter has only one number.
_OF_A_FUNCTION = re.compile(r"\nBenchmark\w*-(\d{1,4})\s")
_AFTER_A_NUMBER = re.compile(r"\nBenchmark[^\s=-]*[-=](?:\S*[-=])?\d+-(\d{1,4})\s")
_ROW_START = re.compile(r"Benchmark\S*\s+\d+\s+[\d.e+]+ \S+/")
_FAILED = re.compile(r"--- FAIL: (Benchmark\S*)")
_SETTING = re.compile(r"\s?(goos|goarch|pkg|cpu): (\S.*)")
# A truncated result line: it ends before the first unit, or in the middle of one.
_BEGUN = re.compile(
    rf"{_NAME.pattern}(?:(?:\s+{NUMBER}){{0,2}}\s*"
    r"|\s+\d+\s.*\d (?:n|ns|M|MB/?|B|a|al|all|allo|allocs?|(?:ns|B|allocs)/o?))"
)
_PART = re.compile(r"(?<!\S)(?:ns|B|allocs)/op(?!\S)|\s\d+\t *\d")
_IS_NUMBER = re.compile(NUMBER).fullmatch
#: Fast path for the usual result line.
_USUAL_RESULT = re.compile(rf"({_NAME.pattern})\s+\d+((?:\s+\d+(?:\.\d+)?\s+[A-Za-z]+/[a-z]+)+)\s*")
_SETTINGS = (PROCESSORS,)
_METRICS = {
    "ns/op": ("time", parse_unit("ns")),
    "MB/s": ("bandwidth", parse_unit("MB/s")),
    "allocs/op": ("allocs/op", Unit("count", 1.0, "lower")),
}


def read(source: Source, results: Results) -> None:
    is_go = any(words in source.prose for words in ("/op", "goos:", "--- FAIL"))
    if not is_go and not _ROW_START.search(source.prose):
        return
    if is_go:
        source.refuse_cut_row(_BEGUN)
    log = _GoLog(results, _processors(source.prose))
    for number, line in enumerate(source.lines, 1):
        if usual := _USUAL_RESULT.fullmatch(line):
            log.add(usual[1], usual[2].split())
        elif setting := _SETTING.match(line):
            log.note(setting[1], setting[2].strip(), number)
        elif "--- FAIL" in line and (failed := _FAILED.search(line)):
            results.fail(log.package + failed[1], "it failed")
        elif words := line.split():
            log.read(line, words, number if number == len(source.lines) else None)


def _processors(text: str) -> set[str]:
    """The counts of processors that end the names, where that is certain."""
    text = f"\n{text}"
    if counts := set(_OF_A_FUNCTION.findall(text)):
        return counts
    if not (found := _AFTER_A_NUMBER.search(text)):
        return set()
    return set() if re.search(rf"\nBenchmark(?!\S*-{found[1]}\s)", text) else {found[1]}


class _GoLog:
    """Lines of one name are repetitions, up to the settings that start another run."""

    def __init__(self, results: Results, processors: set[str]) -> None:
        self.package = ""
        self._processors = processors
        self._results = results
        self._settings: dict[str, str] | None = None
        #: The benchmark whose numbers are still to come. What it prints lands before them.
        self._open = ""
        self._seen_any = False

    def note(self, key: str, value: str, line: int) -> None:
        if self._settings is None:
            self._settings = {}
            self._results.begin(line, self._settings)
        self._settings[key] = value
        if key == "pkg" and " " not in value:
            self.package = f"{value}."

    def read(self, line: str, words: list[str], last_line: int | None) -> None:
        name = words.pop(0) if _NAME.fullmatch(words[0]) else ""
        is_result = _is_result(words)
        if name:
            self._open = name
            self._settings, self._seen_any = None, self._seen_any or name != "Benchmark"
        if self._open and is_result and len(words) % 2:
            self.add(self._open, words[1:])
        elif self._open and is_result and last_line:
            raise FormatError("this result ends without a unit; is it cut short?", last_line)
        elif self._seen_any and _PART.search(line):
            self._results.unreadable(line)

    def add(self, benchmark: str, pairs: list[str]) -> None:
        self._open, self._settings, self._seen_any = "", None, True
        stem, _, ending = benchmark.rpartition("-")
        case = stem if stem and ending.isdigit() else benchmark  # -bench matches without the -8
        name, settings = self.package + benchmark, _SETTINGS if ending in self._processors else ()
        words = iter(pairs)
        for value in words:
            text = next(words)
            metric, unit = _METRICS.get(text) or (text, parse_unit(text))
            self._results.add(name, metric, float(value), unit, case=case, settings=settings)


def _is_result(words: list[str]) -> bool:
    """An iteration count, then pairs of a value and a unit."""
    return (
        len(words) > 2
        and words[0].isdigit()
        and all(map(_IS_NUMBER, words[1::2]))
        and "/" in "".join(words[2::2])
        and not any(map(_IS_NUMBER, words[2::2]))
    )
