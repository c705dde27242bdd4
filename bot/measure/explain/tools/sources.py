"""A sampled function's file and line, spelt alike on both sides, and whose code it is."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from bot.kernel_results import MAX_NAME
from bot.measure.explain.tools.python_functions import PythonFunctions
from bot.traces.stacks import Frame

_MAX_SOURCE_BYTES = 8 << 20
_INSTALLED = re.compile(r".*/(?:site|dist)-packages/(.+)")
_STANDARD = re.compile(r".*/lib(?:64)?/python\d[\d.t]*/(.+)|.*/include/(.+)")
#: What a build fetches or a project copies in.
_BORROWED = re.compile(r"(^|/)(_deps|third[_-]?party|3rdparty|vendor|external)/")
_LAST_WORD = re.compile(r"~?\w+$")
_TEMPLATE_ARGUMENTS = re.compile(r"<[^<>]*>|\(anonymous namespace\)")


class Sources:
    def __init__(self, checkouts: Sequence[Path]) -> None:
        self._checkouts = checkouts
        self._lines: dict[str, list[str]] = {}
        self._places: dict[str, tuple[str, bool]] = {}
        self._definitions: dict[tuple[str, str], int] = {}
        self._functions: dict[str, PythonFunctions] = {}

    def frame(self, name: str, path: str, line: int) -> Frame:
        """`line` is any of the function's. The frame has the one that defines it."""
        if path not in self._places:
            self._places[path] = self._locate(path)
        file, own = self._places[path]
        if own and path.endswith(".py"):
            if path not in self._functions:
                self._functions[path] = PythonFunctions("\n".join(self.lines(path)))
            if found := self._functions[path].at(name, line):
                return Frame(found.name[:MAX_NAME], file[:MAX_NAME], found.line, own)
        if (name, path) not in self._definitions:
            self._definitions[name, path] = self._definition(name, path, max(line, 0))
        return Frame(name[:MAX_NAME], file[:MAX_NAME], self._definitions[name, path], own)

    def lines(self, path: str) -> list[str]:
        if path not in self._lines:
            file = self._checkouts[0] / path
            try:
                readable = file.is_file() and file.stat().st_size <= _MAX_SOURCE_BYTES
                text = file.read_text(errors="replace") if readable else ""
            except (OSError, ValueError):
                text = ""
            self._lines[path] = text.split("\n")
        return self._lines[path]

    def is_built_here(self, path: str) -> bool:
        """In a side's folder, which also has its virtual environment and its caches."""
        return any(Path(path).is_relative_to(each.parent) for each in self._checkouts)

    def _locate(self, path: str) -> tuple[str, bool]:
        path = os.path.normpath(path)
        if installed := _INSTALLED.fullmatch(path):
            # `pip install .` copies the project's files.
            top, name = self._checkouts[0], installed[1]
            copies = (each / name for each in (top, top / "src", top / "python", top / "lib"))
            original = next((each for each in copies if os.path.isfile(each)), None)  # noqa: PTH113
            return (str(original.relative_to(top)), True) if original else (name, False)
        for checkout in self._checkouts:
            whole = checkout / path
            if whole.is_relative_to(checkout) and os.path.isfile(whole):  # noqa: PTH113
                name = str(whole.relative_to(checkout))
                return name, not _BORROWED.search(name)
            if Path(path).is_relative_to(checkout.parent):
                return str(Path(path).relative_to(checkout.parent)), False
        standard = _STANDARD.fullmatch(path)
        return (standard[1] or standard[2] if standard else path), False

    def _definition(self, name: str, path: str, line: int) -> int:
        """The nearest line, upwards, that could define it. Failing that, `line`."""
        plain, count = name, 1
        while count and len(name) < 4096:
            plain, count = _TEMPLATE_ARGUMENTS.subn("", plain)
        if not (word := _LAST_WORD.search(plain.partition("(")[0])):
            return line
        lead, tail = (r"def ", "") if path.endswith(".py") else (r"(?<![\w.])", r"(?![^{]*;\s*$)")
        defines = re.compile(rf"{lead}{word[0]}\s*[(\[]{tail}").search
        lines = self.lines(path)[:line]
        return next((n for n in range(len(lines), 0, -1) if defines(lines[n - 1][:500])), line)
