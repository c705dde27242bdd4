"""Finding where other text has parted one of the phrases that a format is recognised by.

A buffer is flushed at any byte, so a line from standard error can land inside a word. The
reader then sees neither half, and would leave a result out or give it to the wrong case.
"""

import re

_PHRASES = {
    "babelstream": (
        "Function ",
        "MBytes/sec",
        "MiBytes/sec",
        "Precision: ",
        "Array size: ",
        "Bandwidth (GB/s)",
    ),
    "blas-bench": ("transA,transB,",),
    "catch2": ("benchmark name ", " samples ", " iterations ", "Benchmark failed ("),
    "ck-profiler": ("Best Perf", "Best configuration parameters:", ", lengths {"),
    "go-bench": ("--- FAIL:", "Benchmark"),
    "miopen-driver": (
        *("MIOpenDriver ", "GPU Kernel Time ", " Elapsed: ", "stats: name,"),
        *("Forward Convolution ", "Backward Convolution "),
    ),
    "rccl-tests": ("Collective test starting: ",),
    "velocity-bench": (
        *(" - total time for whole calculation:", "million keys/second", "Avg workload time ="),
        *(
            " elapsed time :",
            "Figure Of Merit ",
            "[Num Mega Segments",
            "Model time =",
            " elapsed: ",
        ),
    ),
}


def parted_phrase(format_name: str, text: str) -> str | None:
    for phrase in _PHRASES.get(format_name, ()):
        middle = len(phrase) // 2
        # One half is whole wherever the cut is, which spares most texts the search.
        whole = text.count(phrase)
        if text.count(phrase[:middle]) == whole == text.count(phrase[middle:]):
            continue
        for cut in range(1, len(phrase)):
            head, tail = phrase[:cut], phrase[cut:]
            if head.strip() and tail.strip() and _is_parted(head, tail, text):
                return phrase.strip()
    return None


def _is_parted(head: str, tail: str, text: str) -> bool:
    """A line starts with the tail, and the line above holds the head without it."""
    for below in re.finditer(re.escape(f"\n{tail}"), text):
        above = text[text.rfind("\n", 0, below.start()) + 1 : below.start()]
        start = "" if head[0] == " " else r"(?<![A-Za-z])"
        if head + tail not in above and re.search(f"{start}{re.escape(head)}.", above):
            return True
    return False
