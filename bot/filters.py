"""Regular expressions that choose rows: the user's `--filter`, and `BENCHMARK_FILTER`."""

import re
from collections.abc import Collection

from bot.errors import InputError

#: C++'s std::regex, which Google Benchmark uses, refuses much longer patterns.
MAX_FILTER_LENGTH = 8192

# POSIX leaves a backslash before any other character undefined, and libstdc++ refuses it.
_SPECIAL = re.compile(r"[.\[\\()*+?{|^$]")


def check_filter(pattern: str | None) -> str | None:
    """The user's `--filter`, if it is a regular expression."""
    try:
        re.compile(pattern or "")
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"--filter {pattern!r} is not a regular expression: {error}") from None
    return pattern


def case_filter(cases: Collection[str]) -> str | None:
    """A POSIX extended expression for exactly these cases, or None where there can be none."""
    if not cases or sum(map(len, cases)) > MAX_FILTER_LENGTH:
        return None
    pattern = "^(" + "|".join(_SPECIAL.sub(r"\\\g<0>", case) for case in sorted(cases)) + ")$"
    return pattern if len(pattern) <= MAX_FILTER_LENGTH and pattern.isprintable() else None
