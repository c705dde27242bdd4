"""The lines in which a tool says, outside its results, that they are not to be trusted."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from bot.formats.reading.namesakes import Output
from bot.formats.reading.naming import without_addresses
from bot.formats.reading.source import TERMINAL_CODE

#: By format. A group `name` says which row failed. Without it, all rows of that run did.
#: The reason is the group `reason`, or else the line.
_SIGNS = {
    "babelstream": r"(?i:Validation failed on|FAILED validation)",
    "blas-bench": r"(?:rocBLAS|hipBLAS(?:Lt)?) status error|rocBLAS error|NO solution found"
    r"|\.[ch]pp:\d+: Failure|Expected equality of these values",
    "ck-profiler": r"Error: [Ii]ncorrect results|failed verification|max err: .{0,99}wrong values"
    r"|Error: No kernel is applicable",
    "go-bench": r"\npanic: |\nFAIL\t",
    "hyperfine": r"Ignoring non-zero exit code",
    "llama-bench": r"error: failed to (?:load model|create context|run (?:prompt|gen|depth))"
    r"|failed to decode (?:prompt|generation) batch",
    "miopen-driver": r"(?<!\b0 )\bFAILED\b|(?:Forward|Backward)[\w ]{0,60} Failed\b"
    r"|(?i:verification (?:has )?failed|failed verification)|\nMismatch at ",
    "pytest-benchmark": r"\n(?:FAILED|ERROR) (?P<name>\S+::\S.*?)(?= - |\n|\Z)",
    "rccl-tests": r"Out of bounds values *: *\d+ FAILED|Test (?:NCCL|CUDA|HIP) failure"
    r"|Test timeout \(",
    "sycl-bench": r"SYCL error: ",
    "test-backend-ops": r"\n *Backend \S+: FAIL",
    "transferbench": r"Unexpected mismatch at index|\[ERROR\] (?:Transfer|Unable|HIP|HSA)",
    "velocity-bench": r"(?i:(?P<reason>verification (?:is )?(?:failed|unsuccessful)))",
}
#: aiter's scripts go on after a wrong answer, exit with 0, and print their times in any format.
_AITER = r"\[checkAllclose [^\]\n]{0,200}(?:failed|catastrophic)!"

#: How each tool writes its results to a file, where no log can land in them.
_FILE_OPTIONS = {
    "catch2": "--reporter xml --out FILE",
    "google-benchmark": "--benchmark_out=FILE",
    "hyperfine": "--export-json FILE",
    "llama-bench": "--output json > FILE",
    "rccl-tests": "-Z json -x FILE",
    "rocprof-stats": "--output-format csv --output-file FILE",
    "rocprof-workload": "--output-format csv --output-file FILE",
    "sycl-bench": "--output=FILE.csv",
}
_TABLE_OPTIONS = "Triton's save_path, pandas' to_csv or tritonbench's --output"


def note_failures(format_name: str, outputs: Sequence[Output], text: str, printed: str) -> None:
    """Attach each failure message to the output that it appears in.

    `printed` is what the tool wrote elsewhere, such as on standard error. A message there has no
    position, so it fails all outputs, unless the results already name the failed cases.
    """
    outputs = [output for output in outputs if output.used]
    printed = TERMINAL_CODE.sub("", printed)
    for output in outputs:
        if output.damage:
            output.damage += f", so the whole table fails; {_how_to_write_a_file(format_name)}"
    if format_name in _SIGNS and outputs:
        _note_signs(_SIGNS[format_name], outputs, text, printed)
    for stream in text, printed:
        if "[checkAllclose" in stream and (sign := next(_signs(_AITER, stream), None)):
            for output in outputs:
                output.complaints[None] = sign[2]


def _how_to_write_a_file(format_name: str) -> str:
    option = _TABLE_OPTIONS if format_name in ("csv", "table") else _FILE_OPTIONS.get(format_name)
    how = option or "`> FILE`, without `2>&1`"
    return f"write it to a file with {how}, and name that in `results:`"


def _note_signs(pattern: str, outputs: Sequence[Output], text: str, printed: str) -> None:
    placed = [output for output in outputs if output.line]
    starts = [output.line or 0 for output in placed]
    anywhere: dict[str | None, str] = {}
    for line, name, reason in _signs(pattern, text):
        if len(placed) < len(outputs):
            anywhere.setdefault(name, reason)
        elif not (output := placed[max(bisect_right(starts, line) - 1, 0)]).has_failed_case:
            output.complaints.setdefault(name, reason)
    for _, name, reason in _signs(pattern, printed):
        anywhere.setdefault(name, reason)
    if not any(output.has_failed_case for output in outputs):
        for output in outputs:
            output.complaints = anywhere | output.complaints


def _signs(pattern: str, text: str) -> Iterator[tuple[int, str | None, str]]:
    """Each sign's line, the row that it names, and the words that are around it."""
    text = f"\n{text}"
    line = counted = 0
    for sign in re.finditer(pattern, text):
        start = sign.start() + sign[0].startswith("\n")
        line, counted = line + text.count("\n", counted, start), start
        before = text[max(start - 60, 0) : start].rpartition("\n")[2]
        words = before + text[start : start + 200].partition("\n")[0]
        groups = sign.groupdict()
        name = without_addresses(groups.get("name", "")) or None
        yield line, name, groups.get("reason", "").lower() or " ".join(words.split())
