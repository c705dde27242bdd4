"""What pip must install for a project's Python benchmarks."""

import re
import shlex
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import Any

from bot.commands.init.sources import Sources

_IMPORT = re.compile(r"^(?:from|import) +([\w.]+)", re.MULTILINE)
_FOR_TESTS = re.compile(r"test(s|ing)?|bench(marks?|marking)?|perf", re.IGNORECASE)
_ROOT = PurePosixPath()


def pip_installs(sources: Sources, benchmarks: Mapping[PurePosixPath, str]) -> list[str]:
    """Install the packages with their extras and groups for tests, and any imported extra."""
    imported = _imported(sources, benchmarks.values())
    packages = _packages(sources, benchmarks, imported)
    wanted, groups = [], []
    if _ROOT not in packages and sources.has("requirements.txt"):
        wanted += ["-r", "requirements.txt"]
    for folder in sorted({_ROOT, *packages}):
        settings = _pyproject(sources, folder)
        declared = settings.get("project", {}).get("optional-dependencies", {})
        extras = [name for name in declared if _FOR_TESTS.fullmatch(name) or name in imported]
        path, file = (".", "") if folder == _ROOT else (f"./{folder}", f"{folder}/pyproject.toml:")
        if folder in packages:
            wanted += ["-e", f"{path}[{','.join(extras)}]" if extras else path]
        for_tests = filter(_FOR_TESTS.fullmatch, settings.get("dependency-groups", {}))
        groups += [f"--group={file}{name}" for name in for_tests]
    installs = [["pip>=25.1"]] if groups else []  # the first with --group
    installs.append([*wanted, *groups, "pytest", "pytest-benchmark"])
    return [f"python -m pip install --quiet {shlex.join(each)}" for each in installs]


def _packages(
    sources: Sources, benchmarks: Iterable[PurePosixPath], imported: set[str]
) -> set[PurePosixPath]:
    """The folders to install: the root and those that are imported, or else the benchmarks' own."""
    found = set()
    folders = {path.parent for path in sources.paths if path.name in ("pyproject.toml", "setup.py")}
    for folder in folders:
        if (folder == _ROOT or _provides(sources, folder, imported)) and _builds(sources, folder):
            found.add(folder)
    around = {folder for path in benchmarks for folder in path.parents}
    return found or {folder for folder in folders & around if _builds(sources, folder)}


def _builds(sources: Sources, folder: PurePosixPath) -> bool:
    # Beside an __init__.py, setup.py is a module like any other.
    script = sources.has(f"{folder}/setup.py")
    if script and (folder == _ROOT or not sources.has(f"{folder}/__init__.py")):
        return True
    return bool(_pyproject(sources, folder).keys() & {"project", "build-system"})


def _provides(sources: Sources, folder: PurePosixPath, imported: set[str]) -> bool:
    names = (name for name in imported if not _FOR_TESTS.fullmatch(name))
    files = [file for name in names for file in (f"{name}/__init__.py", f"src/{name}/__init__.py")]
    return sources.has(*(f"{folder}/{file}" for file in files))


def _imported(sources: Sources, texts: Iterable[str]) -> set[str]:
    """The packages that these files import at their top level, and the project's own modules.

    `torch.cuda` is not the project's, so it says nothing about an extra named `cuda`.
    """
    own = {part for path in sources.paths if path.suffix == ".py" for part in path.parent.parts}
    modules = (name.split(".") for text in texts for name in _IMPORT.findall(text))
    return {part for parts in modules for part in (parts if parts[0] in own else parts[:1])}


def _pyproject(sources: Sources, folder: PurePosixPath) -> dict[str, Any]:
    return sources.toml(folder / "pyproject.toml")
