"""Every path at which one pass of clang looked for a header, or might have.

While each of them holds what it held, or is still empty, the pass would make the same text.
ccache's direct mode notes only the headers that were found, and so misses one that hides another.

It is imported once for each compiled file, so it uses only the standard library.
"""

# Paths here are bytes, which pathlib does not take.
# ruff: noqa: PTH112, PTH113, PTH118, PTH120

import os
import re
from collections.abc import Iterable, Iterator

#: With these, clang prints its search path and each `#include`, with its macros expanded.
OPTIONS = "-v", "-dI"
PRINTED_INCLUDE = re.compile(rb'\n#\w+ ([<"])(.*)[>"] /\* clang -E -dI \*/')

_SEARCH_PATH = re.compile(rb'(?s)\n#include "\.\.\." search starts here:(.*)\nEnd of search list')
#: A folder that may exist by the next build, or may no longer be a link to another one.
_LEFT_OUT = re.compile(rb'\nignoring \w+ directory "(.*)"')
#: A file is entered (1) or left (2), or a header is looked for.
_STEP = re.compile(rb'\n# \d+ "(.*)" ([12])|' + PRINTED_INCLUDE.pattern)
#: These take text from elsewhere than a header.
_OTHER_INPUTS = re.compile(rb"__(?:DATE|TIME|TIMESTAMP)__|__has_embed|#\s*embed\b|-ivfsoverlay")
_TEST = re.compile(rb'__has_include(?:_next)?\s*\(\s*([<"])([^>"]+)[>"]\s*\)')
_TEST_EXISTS = re.compile(rb"defined[\s(]*__has_include")
_TESTS_NOTHING = re.compile(
    rb"\s*(#\s*(ifn?def|else|endif|define\s+__has_include)|//|/?\*\s(?!.*\*/\s*\S))"
)
_CONDITION = re.compile(rb"\s*#\s*(el)?if\b")
_PLAIN_MACRO = re.compile(rb'\s*#\s*define\s+\w+\s[^"]*$')


class UnknownSearchError(Exception):
    """The pass may have read or looked for something that it does not name."""


class Search:
    def __init__(self, folders: Iterable[bytes], names: Iterable[bytes], paths: Iterable[bytes]):
        """Each of `names` is looked for in every folder, and `paths` are looked at as they are."""
        self.folders, self.names, self.paths = (sorted({*each}) for each in (folders, names, paths))

    def found(self) -> Iterator[bytes]:
        """The files that are there now."""
        folders = (os.path.join(each, b"") for each in self.folders if os.path.isdir(each))
        paths = [*self.paths, *(folder + name for folder in folders for name in self.names)]
        # Most are not there, which `access` says without raising an error.
        return (path for path in paths if os.access(path, os.F_OK) and os.path.isfile(path))


def search_of(job: list[bytes], text: bytes, messages: bytes) -> Search:
    """`text` and `messages` are what the job printed with `-E` and `OPTIONS`."""
    if not (listed := _SEARCH_PATH.search(messages)):
        raise UnknownSearchError
    folders = re.findall(rb"\n (.*)", listed[1])
    if not all(map(os.path.isdir, folders)):  # such as a header map
        raise UnknownSearchError
    stack, read, wanted = [job[-1]], {job[-1]}, set()
    for escaped, step, mark, name in _STEP.findall(text):
        if name:
            wanted.add((stack[-1], mark, name))
        elif step == b"1":
            stack.append(unescaped(escaped))
            read.add(stack[-1])
        elif len(stack) > 1:
            stack.pop()
    read -= {b"<built-in>", b"<command line>"}
    wanted.update((b"", *each) for each in _tested_in(b" ".join(job)))
    for file in read:
        with open(file, "rb") as source:  # noqa: PTH123
            wanted.update((file, *each) for each in _tested_in(source.read()))
    beside = (os.path.join(os.path.dirname(f), name) for f, mark, name in wanted if mark == b'"')
    absolute = (name for _, _, name in wanted if name.startswith(b"/"))
    names = (name for _, _, name in wanted)
    return Search([*folders, *_LEFT_OUT.findall(messages)], names, [*read, *beside, *absolute])


def unescaped(path: bytes) -> bytes:
    """A path as the preprocessor prints it in a line marker."""
    return path.decode("unicode_escape").encode("latin-1")


def _tested_in(source: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The names in `__has_include`, each with its opening mark. No option prints them.

    A macro with arguments can change the name, and any macro can be used in another folder.
    """
    if _OTHER_INPUTS.search(source):
        raise UnknownSearchError
    if b"__has_include" not in source:
        return
    for line in re.sub(rb"\\\r?\n", b"", source).splitlines():
        if b"__has_include" not in line or _TESTS_NOTHING.match(line):
            continue
        rest = _TEST.sub(b"", _TEST_EXISTS.sub(b"", line))
        if b"__has_include" in rest or not (_CONDITION.match(line) or _PLAIN_MACRO.match(line)):
            raise UnknownSearchError
        yield from _TEST.findall(line)
