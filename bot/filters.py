"""Regular expressions that choose rows: the user's `--filter`, and `BENCHMARK_FILTER`."""

import re
from collections.abc import Collection

from bot.errors import InputError

#: C++'s std::regex, which Google Benchmark uses, refuses much longer patterns.
MAX_FILTER_LENGTH = 8192

# POSIX leaves a backslash before any other character undefined, and libstdc++ refuses it.
_SPECIAL = re.compile(r"[.\[\\()*+?{|^$]")

# One piece of a Python expression that POSIX has too, with the same meaning or an exact spelling.
_PIECE = re.compile(
    r"""(?P<group>\(\?:|\((?![?*+{|)]))(?![|)])
      | (?P<digit>\\d)
      | \\(?P<escaped>[^\w\s])
      | (?P<repeat>[*+?]|\{\d{1,2}(?:,\d{0,2})?\})\??(?![*+?{])
      | (?P<same>\[\^?[\w .,/<>:=+-]+\] | \|(?![|)]|$) | [^\\\[({*+?|])""",
    re.VERBOSE | re.ASCII,
)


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


def as_posix(pattern: str) -> str | None:
    """The user's filter as a POSIX extended expression, or None if it may not mean the same.

    A command that misread it would drop rows without a word. Without one it prints them all.
    """
    pieces, position = [], 0
    while position < len(pattern):
        piece = _PIECE.match(pattern, position)
        if piece is None or not piece[0].isprintable() or not piece[0].isascii():
            return None
        text = piece[piece.lastgroup or 0]
        spellings = {"group": "(", "digit": "[0-9]", "escaped": _literal(text)}
        pieces.append(spellings.get(piece.lastgroup or "", text))
        position = piece.end()
    return None if pattern.startswith("|") else "".join(pieces)


def without_variant(posix: str, label: str) -> str:
    """Less the ` [label]` that ends a row's name, since the command does not know of it."""
    return posix.replace(_literal(f" [{label}]"), "") if label else posix


def _literal(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def case_filter(cases: Collection[str]) -> str | None:
    """A POSIX extended expression for exactly these cases, or None where there can be none."""
    if not cases or sum(map(len, cases)) > MAX_FILTER_LENGTH:
        return None
    pattern = "^(" + "|".join(map(_literal, sorted(cases))) + ")$"
    return pattern if len(pattern) <= MAX_FILTER_LENGTH and pattern.isprintable() else None
