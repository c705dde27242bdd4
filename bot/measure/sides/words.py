"""Guesses the paths in a command's text. Used to raise doubts, never to skip work."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from string import Template

HEAD = r"\$\{?BENCHBOT_HEAD\b\}?"


def heads_paths(command: str) -> list[str]:
    """The paths under `$BENCHBOT_HEAD`, relative to it."""
    found = re.findall(rf"""{HEAD}["']?/+([\w./+@-]{{1,255}})""", command)
    return [str(Path(each)) for each in found]


def relative_paths(command: str) -> list[str]:
    unquoted = re.sub("[\"']", "", command)
    words = (word.removeprefix("./") for word in re.findall(r"[\w$./{}+@-]+", unquoted))
    words = (re.sub(r"^\$\{?BENCHBOT_CHECKOUT\}?/", "", word) for word in words)
    return [word for word in words if not word.startswith(("/", "$")) and len(word) < 256]


def script_paths(text: str, folder: PurePosixPath) -> list[str]:
    """What a script in `folder` may name: from the checkout, from there, or after `$HERE/`."""
    words = re.findall(r"[\w./+@-]{1,255}", re.sub(r"(?m)(^|\s)#.*", "", text))
    names = (name for word in words for name in (word, word.partition("/")[2]) if name)
    paths = (os.path.normpath(each) for name in names for each in (name, folder / name))
    return list(dict.fromkeys(paths))


def read_paths(command: str, env: Mapping[str, str]) -> set[Path]:
    """The absolute paths in a command, other than those that its output is sent to."""
    text = re.sub(r">\s*\S+|[\"']", "", Template(command).safe_substitute(env))
    return {Path(each) for each in re.findall(r"(?<![\w$./}-])/[\w./+@-]{1,1000}", text)}


def possible_programs(command: str) -> list[Path]:
    """Paths relative to the checkout. Empty if the command may start Python."""
    if re.search(r"python|pytest|torchrun|\.(py|sh)\b", command):
        return []
    folders = [Path(), *map(Path, re.findall(r"\bcd\s+([\w./+@-]{1,255})", command))]
    return [folder / word for folder in folders for word in relative_paths(command)]


def python_starts(command: str, head: Path, files: dict[str, str]) -> list[Path]:
    """The folders that Python puts first on its path for this command. `files` are head's."""
    heads = list(map(Path, heads_paths(command)))
    starts = [Path()] if re.search(r"python[\d.]*\s+-[mc]\s", command) else []
    if re.search(r"\bpytest\b", command):
        return [*(head / root for path in heads for root in _pytest_roots(path, files)), *starts]
    scripts = *(head / path for path in heads), *map(Path, relative_paths(command))
    return starts or [path.parent for path in scripts if path.suffix == ".py"][:1]


def _pytest_roots(path: Path, files: dict[str, str]) -> Iterator[Path]:
    """For tests and each conftest.py above them, the nearest folder that is no package."""
    nearest = path.parent if str(path) in files else path
    for folder in (nearest, *nearest.parents):
        if folder == nearest or str(folder / "conftest.py") in files:
            outside = (f for f in (folder, *folder.parents) if str(f / "__init__.py") not in files)
            yield next(outside, Path())
