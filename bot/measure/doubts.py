"""Signs that the two sides are not what the user means to compare."""

import filecmp
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from bot.git import Repo
from bot.measure.job import Job
from bot.measure.process import run_process
from bot.measure.shell import Shell
from bot.measure.workspace import SideName

# Finds each package without importing it. The first argument stands for the script's folder.
_WHERE = """\
import importlib.util, sys
sys.path[0] = sys.argv[1]
for name in sys.argv[2:]:
    spec = name not in sys.modules and importlib.util.find_spec(name)
    if spec and spec.has_location:
        print(name, spec.origin)
"""
_PROBE_SECONDS = 30


class Doubts:
    """Made before any build, while the checkouts hold only what the commits do."""

    def __init__(self, job: Job, shell: Shell) -> None:
        # Warnings, each once and in the order found.
        self.changed_scripts: dict[str, None] = {}
        self.same_code: dict[str, None] = {}
        self._asked: set[tuple[str, ...]] = set()
        self._workspace = shell.workspace
        self._base, self._head = shell.workspace.side("base"), shell.workspace.side("head")
        self._packages: list[str] = []
        request = job.request
        if not request.base:
            return
        self._packages = _packages(self._head.checkout)
        benchmarks = (request.config.benchmark(t.suite, t.benchmark) for t in job.targets)
        for command in {each.run for each in benchmarks if each and each.run}:
            self._check_scripts(command)
        if job.base_input and job.head_input and _same_files(self._base.input, self._head.input):
            self._warn_same_code("their prebuilt files are identical")

    def examine(self, command: str, envs: Mapping[SideName, Mapping[str, str]]) -> None:
        """Look at one benchmark, once both sides are built."""
        if f"{self._workspace.original}/" in command:
            self._warn_same_code(f"`run` names {self._workspace.original}, not a side's checkout")
        if self._packages:
            self._check_imports(_search_start(command), envs)

    def _check_scripts(self, command: str) -> None:
        for word in _relative_paths(command):
            base, head = self._base.checkout / word, self._head.checkout / word
            if _is_script(base) and head.is_file() and base.read_bytes() != head.read_bytes():
                self.changed_scripts[
                    f"{word} differs between base and head, so the sides may do different work. "
                    f"To give both head's, write $BENCHBOT_HEAD/{word} in `run`."
                ] = None

    def _check_imports(self, start: str, envs: Mapping[SideName, Mapping[str, str]]) -> None:
        question = start, *(envs["head"].get(name, "") for name in ("PATH", "PYTHONPATH"))
        if question in self._asked:
            return
        self._asked.add(question)
        base, head = (self._origins(side, start, envs[side]) for side in ("base", "head"))
        for line in sorted(base & head):
            name, _, origin = line.partition(" ")
            place = origin.replace(f"{self._workspace.root}/", "")
            self._warn_same_code(
                f"Python finds {name} at {place} for both. "
                "Set `python: true` and install the package in `build`"
            )

    def _origins(self, side: SideName, start: str, env: Mapping[str, str]) -> set[str]:
        python = shutil.which("python3", path=env.get("PATH"))
        if not python:
            return set()
        checkout = self._workspace.side(side).checkout
        argv = [python, "-c", _WHERE, str(checkout / start), *self._packages]
        done = run_process(argv, checkout, env, _PROBE_SECONDS, keep_stdout=True)
        return set(done.stdout.splitlines())

    def _warn_same_code(self, why: str) -> None:
        self.same_code[f"It looks as if base and head load the same code: {why}."] = None


def _relative_paths(command: str) -> list[str]:
    words = (word.removeprefix("./") for word in re.findall(r"[\w$./{}+@-]+", command))
    words = (re.sub(r"^\$\{?BENCHBOT_CHECKOUT\}?/", "", word) for word in words)
    return [word for word in words if not word.startswith(("/", "$")) and len(word) < 256]


def _is_script(path: Path) -> bool:
    """Data that a command reads, such as a kernel's source, is meant to differ."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix in (".py", ".sh", ".bash", ".jl", ".pl") or file.read(2) == b"#!"


def _search_start(command: str) -> str:
    """The folder of the checkout that Python puts first on its path for this command."""
    if re.search(r"python[\d.]*\s+-[mc]\s", command):
        return "."
    scripts = [word for word in _relative_paths(command) if word.endswith(".py")]
    # .git holds no package, so it stands for no folder at all.
    return str(Path(scripts[0]).parent) if scripts else ".git"


def _packages(checkout: Path) -> list[str]:
    """The Python packages at the top of the project, or one folder down as in `src/`."""
    patterns = ":(glob)*/__init__.py", ":(glob)*/*/__init__.py"
    listed = Repo(checkout).paths("ls-files", "--cached", "--others", "--", *patterns)
    folders = {Path(path).parent for path in listed}
    names = {folder.name for folder in folders if folder.parent not in folders}
    return sorted(name for name in names - {"test", "tests"} if name.isidentifier())


def _same_files(one: Path, other: Path) -> bool:
    ours, theirs = (
        {path.relative_to(root) for path in root.rglob("*") if path.is_file()}
        for root in (one, other)
    )
    return ours == theirs and all(filecmp.cmp(one / p, other / p, shallow=False) for p in ours)
