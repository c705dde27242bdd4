"""Where Python would find the project's own code on each side, asked without importing it."""

import hashlib
import re
import shutil
import sys
import zipfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from bot.job import Job, Recipe, SideName
from bot.measure.checkout import source_files
from bot.measure.folders import Folders, Sides
from bot.measure.process import run_process
from bot.measure.workspace import Workspace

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
"""
_SITES = "import site; print(*site.getsitepackages(), sep='\\n')"
_INSTALLED = re.compile(r".*\.(dist-info|egg-info|egg-link|pth)")
_PROBE_SECONDS = 30
# Both sides may rightly take these from head.
_HARNESS = {"test", "tests", "conftest", "setup", "bench", "benches", "benchmark", "benchmarks"}


class Imports:
    """Made before the job's builds."""

    def __init__(self, job: Job, workspace: Workspace) -> None:
        base, head = workspace.source("base").checkout, workspace.source("head").checkout
        packages, modules = _packages(job.head, head), _modules(job.head, head)
        sources = (modules | packages).items()
        self._changed = {name for name, path in sources if _code(base / path) != _code(head / path)}
        # A loose module may be a script that shares its name with a library, so it must differ.
        self._names = {*packages, *self._changed} - _HARNESS - sys.stdlib_module_names

    def shared(
        self,
        sides: Sides,
        starts: Sequence[Path],
        scripts: Collection[Path],
        envs: Mapping[SideName, Mapping[str, str]],
    ) -> Iterator[str]:
        """Why the sides would import the same code. `starts` are from each side's checkout.

        `scripts` are those that the command takes from head on purpose.
        """
        head = sides.head
        wheels = [*head.input.rglob("*.whl"), *head.checkout.glob("*/*.whl")]
        names = sorted(self._names.union(*map(_wheel_packages, wheels)))
        if not names:
            return
        ours = _origins(head.checkout, starts, names, envs["head"])
        theirs = _origins(sides.base.checkout, starts, names, envs["base"])
        for name in sorted(ours.keys() & theirs.keys()):
            if ours[name] in scripts:
                continue
            if ours[name] == theirs[name]:
                cure = _cure(ours[name], head, envs["head"])
                yield f"Python finds {name} at {sides.shown(ours[name])} for both. {cure}"
            elif name in self._changed and _code(ours[name]) == _code(theirs[name]):
                yield f"the commits differ in {name}, but its installed copies do not"


def _cure(origin: Path, head: Folders, env: Mapping[str, str]) -> str:
    if origin.is_relative_to(head.checkout):
        return "Keep a script that `$BENCHBOT_HEAD` names in a folder apart from the package"
    if Path(env.get("VIRTUAL_ENV", "")).is_relative_to(head.root):
        return "Install it in `build`; pip skips a wheel of a version that it finds installed"
    return "Set `python: true` and install the package in `build`"


def _origins(
    checkout: Path, starts: Sequence[Path], names: list[str], env: Mapping[str, str]
) -> dict[str, Path]:
    first = "\n".join(str(checkout / start) for start in starts)
    lines = (line.partition(" ") for line in _ask(checkout, env, _WHERE, first, *names))
    return {name: Path(origin) for name, _, origin in lines}


def site_folders(cwd: Path, env: Mapping[str, str]) -> list[Path]:
    return [Path(line) for line in _ask(cwd, env, _SITES)]


def installed(sites: Sequence[Path]) -> dict[Path, int]:
    """What installers have recorded there, and when."""
    entries = (entry for site in sites for entry in site.glob("*"))
    return {each: each.lstat().st_mtime_ns for each in entries if _INSTALLED.fullmatch(each.name)}


def _ask(cwd: Path, env: Mapping[str, str], program: str, *arguments: str) -> list[str]:
    python = shutil.which("python3", path=env.get("PATH"))
    if not python:
        return []
    argv = [python, "-c", program, *arguments]
    return run_process(argv, cwd, env, _PROBE_SECONDS, keep_stdout=True).stdout.splitlines()


def _packages(recipe: Recipe, checkout: Path) -> dict[str, Path]:
    """The packages at the top of the project, or one folder down as in `src/`."""
    files = source_files(recipe, checkout, ":(glob)*/__init__.py", ":(glob)*/*/__init__.py")
    folders = {file.parent for file in files}
    tops = (file for file in files if file.parent.parent not in folders)
    return {file.parent.name: file for file in tops if file.parent.name.isidentifier()}


def _modules(recipe: Recipe, checkout: Path) -> dict[str, Path]:
    files = source_files(recipe, checkout, ":(glob)*.py", ":(glob)src/*.py")
    return {file.stem: file for file in files if file.stem.isidentifier()}


def _wheel_packages(wheel: Path) -> set[str]:
    """Its outermost packages. Those in a namespace have a dot, as `iree.runtime` does."""
    try:
        with zipfile.ZipFile(wheel) as archive:
            files = list(map(PurePosixPath, archive.namelist()))
    except (zipfile.BadZipFile, OSError):
        return set()  # the build that installs it says so
    folders = {file.parent for file in files if file.name == "__init__.py"}
    tops = (each.parts for each in folders if folders.isdisjoint(each.parents))
    return {".".join(parts) for parts in tops if parts and all(map(str.isidentifier, parts))}


def _code(origin: Path) -> dict[Path, bytes]:
    """A module's source, or for an `__init__.py` the code of its whole package."""
    files = origin.parent.rglob("*") if origin.name == "__init__.py" else [origin]
    code = (each for each in files if each.suffix in (".py", ".so") and each.is_file())
    return {each.relative_to(origin.parent): _digest(each) for each in code}


def _digest(file: Path) -> bytes:
    return hashlib.sha256(file.read_bytes()).digest()
