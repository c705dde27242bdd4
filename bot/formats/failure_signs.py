"""The lines in which a tool says, outside its results, that they are not to be trusted."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from bot.formats.parted_lines import parted_phrase
from bot.formats.reading.namesakes import Output

#: By format. A group `name` says which row failed. Without it, all rows of that run did.
#: The reason is the group `reason`, or else the line.
_SIGNS = {
    "babelstream": r"(?i:Validation failed on|FAILED validation)",
    "blas-bench": r"(?:rocBLAS|hipBLAS(?:Lt)?) status error|rocBLAS error|NO solution found"
    r"|\.[ch]pp:\d+: Failure|Expected equality of these values",
    "ck-profiler": r"Error: [Ii]ncorrect results|failed verification|max err: .{0,99}wrong values",
    "go-bench": r"\npanic: |\nFAIL\t",
    "hyperfine": r"Ignoring non-zero exit code",
    "llama-bench": r"error: failed to (?:load model|create context|run (?:prompt|gen|depth))"
    r"|failed to decode (?:prompt|generation) batch",
    "miopen-driver": r"(?:Forward|Backward)[\w ]{0,60} (?:FAILED|Failed)\b|FAILED, rc = ",
    "pytest-benchmark": r"\n(?:FAILED|ERROR) (?P<name>\S+::\S.*?)(?= - |\n|\Z)",
    "rccl-tests": r"Out of bounds values *: *\d+ FAILED|Test (?:NCCL|CUDA|HIP) failure"
    r"|Test timeout \(",
    "sycl-bench": r"SYCL error: ",
    "transferbench": r"Unexpected mismatch at index|\[ERROR\] (?:Transfer|Unable|HIP|HSA)",
    "velocity-bench": r"(?i:(?P<reason>verification (?:is )?(?:failed|unsuccessful)))",
}


def note_failures(format_name: str, outputs: Sequence[Output], text: str, printed: str) -> None:
    """Hold each sign against the output that it stands in.

    `printed` is what the tool wrote elsewhere, such as on standard error. There a sign has no
    place, and so counts against all outputs. One that names its failed cases needs no sign.
    """
    outputs = [output for output in outputs if output.used]
    if phrase := parted_phrase(format_name, text):
        for output in outputs:
            output.complaints[None] = f"other text has landed inside a line, in {phrase!r}"
    if format_name not in _SIGNS or not outputs:
        return
    placed = [output for output in outputs if output.line]
    starts = [output.line or 0 for output in placed]
    anywhere: dict[str | None, str] = {}
    for line, name, reason in _signs(format_name, text):
        if len(placed) < len(outputs):
            anywhere.setdefault(name, reason)
        elif not (output := placed[max(bisect_right(starts, line) - 1, 0)]).has_failed_case:
            output.complaints.setdefault(name, reason)
    for _, name, reason in _signs(format_name, printed):
        anywhere.setdefault(name, reason)
    if not any(output.has_failed_case for output in outputs):
        for output in outputs:
            output.complaints = anywhere | output.complaints


def _signs(format_name: str, text: str) -> Iterator[tuple[int, str | None, str]]:
    """Each sign's line, the row that it names, and the words that are around it."""
    text = f"\n{text}"
    line = counted = 0
    for sign in re.finditer(_SIGNS[format_name], text):
        start = sign.start() + sign[0].startswith("\n")
        line, counted = line + text.count("\n", counted, start), start
        before = text[max(start - 60, 0) : start].rpartition("\n")[2]
        words = before + text[start : start + 200].partition("\n")[0]
        groups = sign.groupdict()
        yield line, groups.get("name"), groups.get("reason", "").lower() or " ".join(words.split())
