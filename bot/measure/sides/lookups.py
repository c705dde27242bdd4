"""Where a side would find its code, asked inside its place and without running that code."""

import hashlib
import os
import re
import shutil
import time
import zipfile
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from pathlib import Path, PurePosixPath

from bot.measure.cache.inputs import COMPILED
from bot.measure.places import commands, files
from bot.measure.sides.folders import Folders

SOURCES = (".py", ".so", ".c", ".cc", ".cpp", ".cu", ".hip", ".cl", ".h", ".hpp", ".cuh", ".mlir")
# The first argument holds the folders that the command would put first on the path.
_WHERE = """\
import importlib.util, sys
sys.path[:1] = sys.argv[1].splitlines()
for name in sys.argv[2:]:
    try:
        spec = name not in sys.modules and importlib.util.find_spec(name)
    except ImportError:
        continue
    if spec and spec.has_location:
        print(name, spec.origin)
    elif spec and spec.submodule_search_locations:
        print(name, list(spec.submodule_search_locations)[0] + "/__init__.py")
"""
_SITES = "import site; print(*site.getsitepackages(), sep='\\n')"
_INSTALLED = re.compile(r".*\.(dist-info|egg-info|egg-link|pth)")
_PROBE_SECONDS = 30


def origins(
    folders: Folders,
    pythons: Sequence[str],
    starts: Sequence[Path],
    names: Sequence[str],
    env: Mapping[str, str],
) -> dict[str, Path]:
    """The file that Python would import for each name. `starts` are from the checkout.

    If one of the `pythons` finds the side's own copy, the others may only run helpers.
    """
    first = "\n".join(str(folders.checkout / start) for start in starts)
    found: dict[str, Path] = {}
    for python in pythons:
        for line in ask_python(folders.checkout, env, _WHERE, first, *names, python=python):
            name, _, origin = line.partition(" ")
            if name not in found or Path(origin).is_relative_to(folders.root):
                found[name] = Path(origin)
    return found


def code_digest(origin: Path) -> bytes:
    """Of a module's source, or for an `__init__.py` of the code of its whole package."""
    paths = sorted(origin.parent.rglob("*")) if origin.name == "__init__.py" else [origin]
    return _digest(origin.parent, [each for each in paths if each.suffix in (".py", ".so")])


def folder_digest(folder: Path) -> bytes:
    return _digest(folder, sorted(folder.rglob("*")))


def site_folders(env: Mapping[str, str]) -> list[Path]:
    return [Path(line) for line in ask_python(Path("/"), env, _SITES)]


def installed(sites: Sequence[Path]) -> list[tuple[Path, int]]:
    """What installers have recorded there, and when."""
    entries = sorted(entry for site in sites for entry in site.glob("*"))
    return [(each, each.lstat().st_mtime_ns) for each in entries if _INSTALLED.fullmatch(each.name)]


def wheel_packages(folders: Folders) -> set[str]:
    """The outermost packages of a side's wheels. Those in a namespace have a dot."""
    names: list[PurePosixPath] = []
    for wheel in (*folders.input.rglob("*.whl"), *folders.checkout.glob("*/*.whl")):
        with suppress(zipfile.BadZipFile, OSError), zipfile.ZipFile(wheel) as archive:
            names += map(PurePosixPath, archive.namelist())
    packages = {file.parent for file in names if file.name == "__init__.py"}
    tops = (each.parts for each in packages if packages.isdisjoint(each.parents))
    return {".".join(parts) for parts in tops if parts and all(map(str.isidentifier, parts))}


def libraries(env: Mapping[str, str]) -> list[Path]:
    """Where LD_LIBRARY_PATH leads, for each library's name."""
    folders = [Path(env["PWD"], each) for each in env.get("LD_LIBRARY_PATH", "").split(":") if each]
    return list({f.name: f for folder in folders[::-1] for f in folder.glob("*.so*")}.values())


def own_libraries(folders: Folders) -> list[Path]:
    return [path for root in (folders.checkout, folders.input) for path in root.rglob("*.so*")]


def is_program(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK)


def any_file(paths: Sequence[Path]) -> bool:
    return any(map(Path.is_file, paths))


def any_native_program(paths: Sequence[Path]) -> bool:
    programs = (each for each in paths if is_program(each) and ".so" not in each.suffixes)
    return any(files.read(each, 0, 4) == b"\x7fELF" for each in programs)


def is_loadable(path: Path) -> bool:
    return ".so" in path.suffixes or path.suffix in COMPILED or is_program(path)


def is_built(path: Path) -> bool:
    """A program or library, and no link to the machine's, as a virtual environment's Python is."""
    with suppress(OSError):
        in_place = path.resolve().parent == path.parent.resolve()
        return in_place and path.is_file() and is_loadable(path)
    return False


def loadable_files(top: Path) -> list[Path]:
    """The programs, libraries and GPU code below a folder, by their paths from there."""
    found = (Path(folder, name) for folder, _, names in os.walk(top) for name in names)
    return [each.relative_to(top) for each in found if is_loadable(each)]


def built_below(checkout: Path, parts: Sequence[Path]) -> list[Path]:
    """The programs and libraries in those parts, by their paths from the checkout.

    A virtual environment is left out, since benchbot itself may run from the user's.
    """
    parts = [each for each in parts if not (checkout / each / "pyvenv.cfg").exists()]
    below = (part / each for part in parts for each in (Path(), *loadable_files(checkout / part)))
    return [each for each in below if is_built(checkout / each)]


def packages_named(top: Path, names: Set[str]) -> list[Path]:
    """The `__init__.py` of each such package below a folder."""
    return [each for each in top.rglob("__init__.py") if each.parent.name in names]


def settle_index(checkout: Path, env: Mapping[str, str]) -> None:
    """Refresh the index, or git would reopen every file that is not older than it."""
    with suppress(OSError):
        commands.run(["git", "update-index", "-q", "--refresh"], checkout, env, _PROBE_SECONDS)
        os.utime(checkout / ".git/index", (later := time.time() + 1, later))


def ask_python(
    cwd: Path, env: Mapping[str, str], program: str, *arguments: str, python: str | None = None
) -> list[str]:
    """By default, the `python3` on PATH is asked."""
    if not (python := python or shutil.which("python3", path=env.get("PATH"))):
        return []
    argv = [python, "-c", program, *arguments]
    return commands.run(argv, cwd, env, _PROBE_SECONDS, keep_stdout=True).stdout.splitlines()


def _digest(top: Path, paths: Sequence[Path]) -> bytes:
    digest = hashlib.sha256()
    for path in filter(Path.is_file, paths):
        digest.update(bytes(path.relative_to(top)) + b"\0")
        with suppress(OSError), path.open("rb") as file:
            while chunk := file.read(1 << 20):
                digest.update(chunk)
    return digest.digest()
