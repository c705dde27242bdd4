"""Reads the scripts that a command starts. Called inside a side's place."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_LONGEST = 1 << 20
_COMMENT = re.compile(r"^\s*#.*", re.MULTILINE)


def sets_variable(name: str, command: str, checkout: Path) -> bool:
    """Whether the command sets it, or a script does that it names, directly or through others."""
    setting = re.compile(rf"""\b{name}(=|["']\] *=(?!=)|["'] *:| :?= )""")
    owed, seen = [(command, checkout)], set[Path]()
    while owed:
        text, folder = owed.pop()
        if setting.search(text):
            return True
        for file in {top / each for each in _files_in(text) for top in (checkout, folder)}:
            with suppress(OSError):
                if file.is_file() and (real := file.resolve()) not in seen:
                    seen.add(real)
                    owed.append((_script(real), real.parent))
    return False


def _files_in(text: str) -> Iterator[str]:
    # A variable before a path mostly stands for the checkout, or the script's own folder.
    for word in set(re.findall(r"[\w.][\w./+-]*", re.sub(r"\$\w+", "", text))):
        yield "Makefile" if word == "make" else word
        yield f"{word.replace('.', '/').lstrip('/')}.py"  # as a module


def _script(file: Path) -> str:
    with file.open(errors="replace") as opened:
        text = opened.read(_LONGEST)
    is_script = text.startswith("#!") or file.suffix in (".sh", ".py") or file.name == "Makefile"
    return _COMMENT.sub("", text) if is_script else ""
