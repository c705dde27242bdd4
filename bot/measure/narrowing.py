"""`BENCHMARK_FILTER`: a regular expression for exactly the cases that are still open."""

import re
from collections.abc import Collection

#: C++'s std::regex, which Google Benchmark uses, refuses much longer patterns.
MAX_FILTER_LENGTH = 8192

# POSIX leaves a backslash before any other character undefined, and libstdc++ refuses it.
_SPECIAL = re.compile(r"[.\[\\()*+?{|^$]")


def case_filter(cases: Collection[str]) -> str | None:
    """An anchored POSIX extended expression, or None where there can be none."""
    if not cases or sum(map(len, cases)) > MAX_FILTER_LENGTH:
        return None
    pattern = "^(" + "|".join(_SPECIAL.sub(r"\\\g<0>", case) for case in sorted(cases)) + ")$"
    return pattern if len(pattern) <= MAX_FILTER_LENGTH and pattern.isprintable() else None
