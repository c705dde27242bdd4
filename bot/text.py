"""Small helpers for text: counts, durations, and foreign text made harmless for a log."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping
from string import Template

_COLOUR = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
# Controls, and the marks that reorder or break a line, or that UTF-8 cannot hold.
_CONTROL = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_BREAK = re.compile("\r\n|[\r\v\f\x85\u2028\u2029]")
# The runner compares by culture, which passes over invisible characters, so they are no shield.
_INVISIBLE = "[\xad\u034f\u061c\u180e\u200b-\u200f\u2060-\u206f\ufe00-\ufe0f\ufeff]*"
_OLD_COMMAND = re.compile(rf"(#{_INVISIBLE}#{_INVISIBLE})(?=\[)")
_COMMAND = re.compile(rf"^([^\w\n:]*:{_INVISIBLE})(?=:)", re.MULTILINE)


def block(text: str) -> str:
    """Lines with no terminal escape and no workflow command."""
    return _COMMAND.sub(r"\1 ", _harmless(text))


def inline(text: str) -> str:
    """One line with no terminal escape. It must not start a line of a log: see `block`."""
    if text.isprintable() and "#" not in text:
        return text
    return _harmless(text).replace("\n", " ").replace("\t", " ")


def file_name(name: str) -> str:
    plain = re.sub(r"[^\w.=+-]+", "_", name, flags=re.ASCII)[:100]
    return name if plain == name else f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def expand(text: str, env: Mapping[str, str]) -> str:
    """`$NAME` and `${NAME}`, empty if unset as in a shell. `$$` is a dollar sign."""
    return Template(text).safe_substitute(defaultdict(str, env)) if "$" in text else text


def colourless(text: str) -> str:
    return _COLOUR.sub("", text)


def _harmless(text: str) -> str:
    text = _CONTROL.sub("\ufffd", _BREAK.sub("\n", colourless(text)))
    return _OLD_COMMAND.sub(r"\1 ", text)


def one_line(text: str, limit: int = 400) -> str:
    """The end of foreign output, for the middle of an error message."""
    return inline(" ".join(text.split())[-limit:])


def clip(text: str, limit: int) -> str:
    """Cut from the middle, since names often differ only at their ends."""
    if len(text) <= limit:
        return text
    end = limit // 3
    return f"{text[: limit - end - 1]}…{text[len(text) - end :]}"


def tail(text: str, lines: int = 20) -> str:
    """The end of a command's output."""
    return "\n".join(clip(line, 200) for line in text.rstrip().splitlines()[-lines:])


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{round(seconds / 3600, 1):g} h"
