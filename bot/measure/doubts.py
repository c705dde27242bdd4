"""Signs that the two sides are not what the user means to compare."""

import filecmp
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from string import Template

from bot.config import Variant
from bot.job import Job, SideName
from bot.measure.checkout import source_files
from bot.measure.environment import PRIVATE_FOLDERS, variables_in
from bot.measure.folders import Sides
from bot.measure.imports import Imports, installed, site_folders
from bot.measure.shell import Shell
from bot.results import Target

Envs = Mapping[SideName, Mapping[str, str]]

_HEAD = r"\$\{?BENCHBOT_HEAD\b\}?"


class Doubts:
    """Made before the job's builds."""

    def __init__(self, job: Job, shell: Shell) -> None:
        # Warnings, each once and in the order found.
        self.changed_scripts: dict[str, None] = {}
        self.same_code: dict[str, None] = {}
        self._job = job
        self._shell = shell
        self._workspace = shell.workspace
        self._asked: set[tuple[object, ...]] = set()
        self._read: set[str] = set()
        self._installed: dict[Path, int] = {}
        # What commands name through `$BENCHBOT_HEAD`: what the commit has, and what it lacks.
        self._scripts: set[Path] = set()
        self._generated: set[Path] = set()
        if job.base:
            self._imports = Imports(job, shell.workspace)
            self._read_commits()

    def note_build(self, side: SideName) -> None:
        """Call after head's build, and then after base's, which must not undo it."""
        before, self._installed = self._installed, installed(self._sites)
        if side == "base" and before != self._installed:
            self._warn("their builds install into one Python. Set `python: true`")

    def examine(self, target: Target, variant: Variant, envs: Envs) -> None:
        """Look at one benchmark, once both sides are built. With a server, that is measured."""
        benchmark = self._job.benchmark(target)
        self._read_command(self._filled(benchmark.run, target, variant))
        measured = benchmark.server.start if benchmark.server else benchmark.run
        command = self._filled(measured, target, variant)
        sides = Sides(*(self._workspace.side(side, target.suite) for side in ("base", "head")))
        self._warn(*self._one_checkout(command, sides, envs["base"]), *_shared_caches(envs))
        starts = _search_starts(command, sides.head.checkout)
        paths = (envs["head"].get(name) for name in ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH"))
        if (question := (target.suite, *starts, *paths)) not in self._asked:
            self._asked.add(question)
            scripts = {sides.head.checkout / path for path in self._scripts}
            self._warn(*self._imports.shared(sides, starts, scripts, envs))
            self._warn(*_shared_libraries(sides, envs))

    @cached_property
    def _sites(self) -> list[Path]:
        head = self._workspace.source("head")
        return site_folders(head.tmp, self._shell.environment(head, head))

    def _read_commits(self) -> None:
        job, head, base = self._job, self._job.head, self._job.sides["base"]
        sources = Sides(self._workspace.source("base"), self._workspace.source("head"))
        targets = set(job.targets)
        for whole in dict.fromkeys(each.whole for each in job.targets if each.benchmark):
            benchmark = job.benchmark(whole)
            for variant in benchmark.variants():
                if whole._replace(variant=variant.label) in targets:
                    self._read_command(self._filled(benchmark.run, whole, variant))
        if base.prebuilt and head.prebuilt and _same_files(sources.base.input, sources.head.input):
            self._warn("their prebuilt files are identical")
        differing = {name for name, _ in base.overrides.items() ^ head.overrides.items()}
        for suite in (job.config.suites[each.suite] for each in job.targets):
            for name in sorted(differing & variables_in(suite.setup or "")):
                self._warn(f"`setup` runs once, and sees neither side's {name}. Use it in `build`")

    def _filled(self, command: str | None, target: Target, variant: Variant) -> str:
        """With the variables that the config sets filled in."""
        env = self._job.config.suites[target.suite].env | self._job.benchmark(target).env
        return Template(command or "").safe_substitute(env | variant.env)

    def _read_command(self, command: str) -> None:
        if command in self._read:
            return
        self._read.add(command)
        sources = Sides(self._workspace.source("base"), self._workspace.source("head"))
        self._check_scripts(command, sources)
        for path in _heads_paths(command):
            committed = source_files(self._job.head, sources.head.checkout, str(path))
            (self._scripts if committed else self._generated).add(path)

    def _check_scripts(self, command: str, sources: Sides) -> None:
        for word in _relative_paths(command):
            base, head = sources.base.checkout / word, sources.head.checkout / word
            differs = _is_script(base) and head.is_file() and base.read_bytes() != head.read_bytes()
            if differs and source_files(self._job.head, sources.head.checkout, word):
                self.changed_scripts[
                    f"{word} differs between base and head, so the sides may do different work. "
                    f"To give both head's, write $BENCHBOT_HEAD/{word} in `run`."
                ] = None

    def _one_checkout(
        self, command: str, sides: Sides, base_env: Mapping[str, str]
    ) -> Iterator[str]:
        if f"{self._workspace.original}/" in command:
            yield f"`run` names {self._workspace.original}, not a side's checkout"
        # Head's program may rightly be pointed at each side's library.
        own = f"{sides.base.checkout}/", f"{sides.base.input}/"
        pointed = any(place in value for value in base_env.values() for place in own)
        if pointed or variables_in(command) & {"BENCHBOT_CHECKOUT", "BENCHBOT_INPUT"}:
            return
        if re.search(rf"""\bcd\s+["']?{_HEAD}""", command):
            yield "`run` changes to head's checkout"
        for path in self._generated.intersection(_heads_paths(command)):
            file = sides.head.checkout / path
            if file.is_file() and file.stat().st_mode & 0o100:
                yield f"`run` names the {path} that head built"

    def _warn(self, *reasons: str) -> None:
        for why in reasons:
            self.same_code[f"It looks as if base and head load the same code: {why}."] = None


def _shared_libraries(sides: Sides, envs: Envs) -> Iterator[str]:
    """LD_LIBRARY_PATH beats a program's RUNPATH, and ROCm's images put /opt/rocm/lib on it."""
    base, head = (_libraries(envs[side]) for side in ("base", "head"))
    if shared := {name for name in head if base.get(name) == head[name]}:
        roots = sides.head.checkout, sides.head.input
        built = {path.name for root in roots for path in root.rglob("*.so*")}
        for name in sorted(shared & built)[:1]:
            yield (
                f"each has its own {name}, but LD_LIBRARY_PATH leads both to "
                f"{sides.shown(head[name])}. "
                "Put its folder under $BENCHBOT_CHECKOUT first, in the suite's `env`"
            )


def _search_starts(command: str, head: Path) -> list[Path]:
    """The folders that Python puts first on its path for this command."""
    heads = [head / path for path in _heads_paths(command)]
    starts = [Path()] if re.search(r"python[\d.]*\s+-[mc]\s", command) else []
    if re.search(r"\bpytest\b", command):
        return [*(root for path in heads for root in _pytest_roots(path, head)), *starts]
    scripts = *heads, *map(Path, _relative_paths(command))
    return starts or [path.parent for path in scripts if path.suffix == ".py"][:1]


def _pytest_roots(path: Path, checkout: Path) -> Iterator[Path]:
    """For tests and each conftest.py above them, the nearest folder that is no package."""
    nearest = path if path.is_dir() else path.parent
    for folder in (nearest, *nearest.parents):
        loaded = folder == nearest or (folder / "conftest.py").exists()
        if loaded and folder.is_relative_to(checkout):
            yield next(f for f in (folder, *folder.parents) if not (f / "__init__.py").exists())


def _heads_paths(command: str) -> list[Path]:
    """From the top of head's checkout."""
    return list(map(Path, re.findall(rf"""{_HEAD}["']?/+([\w./+@-]{{1,255}})""", command)))


def _relative_paths(command: str) -> list[str]:
    unquoted = re.sub("[\"']", "", command)
    words = (word.removeprefix("./") for word in re.findall(r"[\w$./{}+@-]+", unquoted))
    words = (re.sub(r"^\$\{?BENCHBOT_CHECKOUT\}?/", "", word) for word in words)
    return [word for word in words if not word.startswith(("/", "$")) and len(word) < 256]


def _is_script(path: Path) -> bool:
    """Data that a command reads, such as a kernel's source, is meant to differ."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix in (".py", ".sh", ".bash", ".jl", ".pl") or file.read(2) == b"#!"


def _shared_caches(envs: Envs) -> Iterator[str]:
    for name in PRIVATE_FOLDERS:
        folder = envs["head"].get(name, "")
        if folder.startswith("/") and folder == envs["base"].get(name):
            yield f"they have one {name}, so one may load what the other compiled. Do not set it"


def _libraries(env: Mapping[str, str]) -> dict[str, Path]:
    """Where LD_LIBRARY_PATH leads for each library's name."""
    folders = (Path(env["PWD"], each) for each in env.get("LD_LIBRARY_PATH", "").split(":") if each)
    return {file.name: file for folder in [*folders][::-1] for file in folder.glob("*.so*")}


def _same_files(one: Path, other: Path) -> bool:
    ours, theirs = (
        {path.relative_to(root) for path in root.rglob("*") if path.is_file()}
        for root in (one, other)
    )
    return ours == theirs and all(filecmp.cmp(one / p, other / p, shallow=False) for p in ours)
