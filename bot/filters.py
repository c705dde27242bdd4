"""Regular expressions that choose rows: the user's `--filter`, and `BENCHMARK_FILTER`."""

import re
from collections.abc import Collection

from bot.errors import InputError

#: C++'s std::regex, which Google Benchmark uses, refuses much longer patterns.
MAX_FILTER_LENGTH = 8192

# POSIX leaves a backslash before any other character undefined, and libstdc++ refuses it.
_SPECIAL = re.compile(r"[.\[\\()*+?{|^$]")

_ONE_NAME = re.compile(r"\^((?:[^\\.^$*+?{}\[\]|()]|\\\W)+)\$")


def check_filter(pattern: str | None) -> str | None:
    """The user's `--filter`, if it is a regular expression."""
    try:
        re.compile(pattern or "")
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"--filter {pattern!r} is not a regular expression: {error}") from None
    return pattern


def narrowed_by(pattern: str | None, globs: Collection[str]) -> str:
    """The user's `--filter` and `--benchmark`, in words."""
    parts = [f"the filter {pattern}"] if pattern else []
    if pattern and "[" in pattern.replace("\\[", ""):
        parts[0] += " (a regular expression, in which a bracket is written \\[)"
    return " and ".join(parts + [f"--benchmark {glob}" for glob in globs])


def only_name(pattern: str) -> str | None:
    """The one name that a filter such as `^sgemm/4096$` matches."""
    found = _ONE_NAME.fullmatch(pattern)
    return found and re.sub(r"\\(.)", r"\1", found[1])


def row_filter(name: str) -> str:
    """A `--filter` for exactly this row, which costs no whole launch."""
    return f"^{_literal(name)}$"


def _literal(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def case_filter(cases: Collection[str]) -> str | None:
    """A POSIX extended expression for exactly these cases, or None where there can be none."""
    if not cases or sum(map(len, cases)) > MAX_FILTER_LENGTH:
        return None
    pattern = "^(" + "|".join(map(_literal, sorted(cases))) + ")$"
    return pattern if len(pattern) <= MAX_FILTER_LENGTH and pattern.isprintable() else None
