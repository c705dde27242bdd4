"""The folders outside a side's own that its launches may work in. Called inside the side's place.

A program gets there by a path that its command or its source spells out, or by a variable.
"""

import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from bot.measure.traffic import EVERY, SIZE_CALLS, SIZE_COMMANDS, Tree

#: Variables by name. One name may have another value in each variant.
Values = Mapping[str, Collection[str]]

_TEMPORARY = Path("/tmp"), Path("/var/tmp"), Path("/dev/shm")
_SYSTEM = re.compile(r"/(usr|etc|proc|sys|run|s?bin|lib\w*|dev(?!/shm)|var(?!/tmp)|opt/rocm.*)\b")
# grep and Python read these alike.
_NAME = "[A-Za-z0-9_.+@/-]"
#: Between two strings, as in `Path("/tmp") / "out"`.
_JOIN = """["'][)]? *[,/+] *f?["']"""
#: Where a name goes on with a value.
_BLANK = """[$%{*]|["'] *[+<]"""
#: A separator, or as in `${OUT:-/tmp/out}`, `-o/tmp/out` and `sqlite:////tmp/out`.
_BEFORE = """^|[ \t"'=:,;(<>{]|:-|[ "']-[A-Za-z]|:///?"""
_PATH = f"({_BEFORE})(/[A-Za-z]({_NAME}|{_JOIN})*)({_BLANK})?"
#: How a path goes on after a value, as in `$TOP/out`, `top / "out"` and `path.join(top, "out")`.
_REST = f"""([$][A-Za-z0-9_]+|[}})~])/{_NAME}+|/ ?f?["']({_NAME}|{_JOIN})+|path[.]join[(].*"""
_SIZE = rf"\b({'|'.join(SIZE_CALLS)})\b|\b({'|'.join(SIZE_COMMANDS)}) +-"
#: What compilers list is long, and says nothing about launches.
_SEARCH = (
    *("grep", "--recursive", "--only-matching", "--no-filename", "--binary-files=without-match"),
    *(f"--exclude={each}" for each in ("*.d", "*.ninja", "compile_commands.json")),
    *(f"--exclude-dir={each}" for each in (".git", "CMakeFiles", "site-packages")),
)


def named_trees(
    commands: Collection[str], values: Values, checkouts: Collection[Path], own: Collection[Path]
) -> tuple[list[Tree], frozenset[str]]:
    """Those below come before those above them. Also returns the names that paths are made of."""
    files, folders = defaultdict[Path, set[str]](set), defaultdict[Path, set[str]](set)
    own = [each.resolve() for each in own]
    texts = _texts(commands, values, checkouts)
    # A path that is put together at run time is made of these, as `/tmp/$USER/out` is.
    pieces = {piece for text in texts for piece in re.findall(r"[\w.+@-]+", text)}
    spelled = frozenset(pieces.union(*values.values()))
    for path, is_whole in set(_paths(texts)):
        if not path.name or _SYSTEM.match(str(path)) or any(map(path.is_relative_to, own)):
            continue
        if is_whole and os.path.isdir(path):  # noqa: PTH112 - Path's raises if it may not look
            files[path].update(EVERY)
            to_own = {e.relative_to(path).parts[0] for e in own if e.is_relative_to(path)}
            if to_own or path in _TEMPORARY:  # other programs keep their folders there too
                folders[path].update(f"{name}/" for name in spelled - to_own)
            else:
                folders[path].update(EVERY)
            continue
        top = next(filter(os.path.isdir, path.parents))
        name, *rest = path.relative_to(top).parts
        for each in files, folders:
            each[top].add(f"{name}/" if is_whole or rest else name)
    trees = [
        Tree(
            top,
            depth=2,
            skipped=("benchbot-",),
            files=tuple(files[top]),
            folders=tuple(folders[top]),
            spelled=spelled,
        )
        for top in sorted(files, reverse=True)
        if os.access(top, os.W_OK)
    ]
    return trees, spelled


def _texts(commands: Collection[str], values: Values, checkouts: Collection[Path]) -> set[str]:
    """The commands, the sources' paths and calls for sizes, and the variables that those read."""
    steering = {
        name: held
        for name, held in values.items()
        if name.isidentifier() and any(re.search(_PATH, each) for each in held)
    }
    patterns = [f"{_PATH}({_NAME}|[$(){{}}])*", _REST, *(rf"\b{name}\b" for name in steering)]
    texts = {*commands, *_found([*patterns, _SIZE], checkouts)}
    words = {word for text in texts for word in re.findall(r"\w+", text)}
    return texts.union(*(steering[name] for name in words & steering.keys()))


def _paths(texts: Collection[str]) -> Iterator[tuple[Path, bool]]:
    """Each with whether it is whole, or only how a name starts."""
    for found in (each for text in texts for each in re.finditer(_PATH, text)):
        spelled = re.sub(_JOIN, "/", found[2])
        yield Path(os.path.realpath(spelled)), not found[4] or spelled.endswith("/")


def _found(patterns: list[str], checkouts: Collection[Path]) -> set[str]:
    command = [*_SEARCH, "--extended-regexp", "|".join(patterns), *map(str, checkouts), os.devnull]
    done = subprocess.run(command, env={**os.environ, "LC_ALL": "C"}, capture_output=True)
    return set(os.fsdecode(done.stdout).splitlines())
