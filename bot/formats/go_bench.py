"""`go test -bench`."""

import re

from bot.formats.reading import NUMBER, FormatError, Results, Source
from bot.units import Unit, parse_unit

_NAME = re.compile(r"Benchmark(?![a-z])\S*")
#: A name that nothing has been printed onto.
_WHOLE_NAME = re.compile(r"\s*\S+(?:(?<!\d)-\d{1,3}\s|\s\s|\t|$)")
_ROW_START = re.compile(r"Benchmark\S*\s+\d+\s+[\d.e+]+ \S+/")
_FAILED = re.compile(r"--- FAIL: (Benchmark\S*)")
_SETTING = re.compile(r"\s?(goos|goarch|pkg|cpu): (\S.*)")
# It stops before the first unit, or within one of Go's own.
_BEGUN = re.compile(
    rf"{_NAME.pattern}(?:(?:\s+{NUMBER}){{0,2}}\s*"
    r"|\s+\d+\s.*\d (?:n|ns|M|MB/?|B|a|al|all|allo|allocs?|(?:ns|B|allocs)/o?))"
)
_PART = re.compile(r"(?<!\S)(?:ns|B|allocs)/op(?!\S)|\s\d+\t *\d")
_IS_NUMBER = re.compile(NUMBER).fullmatch
#: What follows the name in most lines. One match is quicker than a look at each word.
_USUAL_RESULT = re.compile(r"\S+\s+\d+(?:\s+\d+(?:\.\d+)?\s+[A-Za-z]+/[a-z]+)+\s*")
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
    log = _GoLog(results)
    for number, line in enumerate(source.lines, 1):
        if setting := _SETTING.match(line):
            log.note(setting[1], setting[2].strip(), number)
        elif "--- FAIL" in line and (failed := _FAILED.search(line)):
            results.fail(log.package + failed[1], "it failed")
        elif words := line.split():
            log.read(line, words, number if number == len(source.lines) else None)


class _GoLog:
    """Lines of one name are repetitions, up to the settings that start another run."""

    def __init__(self, results: Results) -> None:
        self.package = ""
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
        is_result = (name and _USUAL_RESULT.fullmatch(line)) or _is_result(words)
        if name:
            self._open = name if is_result or _WHOLE_NAME.match(line) else ""
            self._settings, self._seen_any = None, self._seen_any or name != "Benchmark"
        if self._open and is_result and len(words) % 2:
            _add(self.package, self._open, words[1:], self._results)
            self._open = ""
        elif self._open and is_result and last_line:
            raise FormatError("this result ends without a unit; is it cut short?", last_line)
        elif self._seen_any and _PART.search(line):
            self._results.unreadable(line, self._open and self.package + self._open)


def _is_result(words: list[str]) -> bool:
    """An iteration count, then pairs of a value and a unit."""
    return (
        len(words) > 2
        and words[0].isdigit()
        and all(map(_IS_NUMBER, words[1::2]))
        and "/" in "".join(words[2::2])
        and not any(map(_IS_NUMBER, words[2::2]))
    )


def _add(package: str, benchmark: str, pairs: list[str], results: Results) -> None:
    stem, _, processors = benchmark.rpartition("-")
    case = stem if stem and processors.isdigit() else benchmark  # -bench does not know that count
    for value, text in zip(pairs[::2], pairs[1::2], strict=True):
        metric, unit = _METRICS.get(text) or (text, parse_unit(text))
        results.add(package + benchmark, metric, float(value), unit, case=case)
