"""Finding the benchmarks that a repository already has, for its starter config."""

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import tomli

from bot.errors import InputError
from bot.git import Repo

#: A starter config is for reading; the user adds the rest.
MOST_BENCHMARKS = 8
_HEAD_BYTES = 200_000
_VENDORED = {"third_party", "third-party", "thirdparty", "3rdparty", "extern", "external", "vendor"}
_CPP = (".hip", ".cpp", ".cc", ".cxx")

_LINK = re.compile(r"target_link_libraries\s*\(\s*([\w.+-]+)\s([^)]*)\)", re.IGNORECASE)
_LIBRARY = re.compile(r"add_library\s*\(\s*([\w.+-]+)", re.IGNORECASE)
_GOOGLE_BENCHMARK = re.compile(r"(?<![\w/-])benchmark(_main)?(?![\w/-])")
_SWITCH = re.compile(r"\boption\s*\(\s*(\w*(?:BUILD|ENABLE|WITH)_BENCH\w*)", re.IGNORECASE)
_PYTEST_BENCHMARK = re.compile(r"def test\w*\([^)]*\bbenchmark\b")
_FOR_TESTS = re.compile(r"test(s|ing)?|bench(marks?|marking)?|perf", re.IGNORECASE)
_MAIN = re.compile(r"\bint\s+main\s*\(|\bBENCHMARK_MAIN\b")


@dataclass(frozen=True)
class DetectedSuite:
    name: str
    #: What was found, in words.
    about: str
    build: list[str]
    #: Each benchmark's keys, as in the config.
    benchmarks: dict[str, dict[str, str]] = field(default_factory=dict)
    python: bool = False
    cmake: bool = False


@dataclass(frozen=True)
class DetectedProject:
    hip: bool
    suites: list[DetectedSuite]


class _Sources:
    """The files that git knows or would add, but for other projects' code."""

    def __init__(self, repo: Repo) -> None:
        self._root = repo.path
        names = repo.paths("ls-files", "--cached", "--others", "--exclude-standard")
        paths = (PurePosixPath(name) for name in sorted(names) if name.isprintable())
        self.paths = [path for path in paths if not _VENDORED.intersection(path.parts)]

    def read(self, *endings: str) -> Iterator[tuple[PurePosixPath, str]]:
        for path in self.paths:
            if path.name.endswith(endings) and (self._root / path).is_file():
                with (self._root / path).open(encoding="utf-8", errors="replace") as file:
                    yield path, file.read(_HEAD_BYTES)

    def has(self, *names: str) -> bool:
        return any(PurePosixPath(name) in self.paths for name in names)


def detect_project(repo: Repo) -> DetectedProject:
    sources = _Sources(repo)
    hip = {
        path: text
        for path, text in sources.read(*_CPP)
        if path.suffix == ".hip" or "hip/hip_runtime" in text
    }
    found = _cmake(sources, bool(hip)) or _hip_programs(hip), _pytest(sources)
    return DetectedProject(bool(hip), [suite for suite in found if suite])


def _cmake(sources: _Sources, hip: bool) -> DetectedSuite | None:
    lists = {path: re.sub("#.*", "", text) for path, text in sources.read("CMakeLists.txt")}
    everything = "\n".join(lists.values())
    libraries = set(_LIBRARY.findall(everything))
    targets = {
        target: path.parent
        for path, text in lists.items()
        for target, linked in _LINK.findall(text)
        if _GOOGLE_BENCHMARK.search(linked) and target not in libraries
    }
    if not targets:
        return None
    targets = dict(list(targets.items())[:MOST_BENCHMARKS])
    first = next(iter(targets.values()))
    top = next(each for each in (*first.parents[::-1], first) if each / "CMakeLists.txt" in lists)
    configure = ["cmake -S", shlex.quote(str(top)), "-B build -DCMAKE_BUILD_TYPE=Release"]
    configure += (f"-D{name}=ON" for name in dict.fromkeys(_SWITCH.findall(everything)))
    if hip:
        configure.append('${BENCHBOT_GPU_ARCH:+"-DCMAKE_HIP_ARCHITECTURES=$BENCHBOT_GPU_ARCH"}')
    moved = "RUNTIME_OUTPUT_DIRECTORY" in everything or "EXECUTABLE_OUTPUT_PATH" in everything
    programs = {
        target: f'"$(find . -type f -name {target} -perm -u+x | head -n 1)"'
        if moved
        else shlex.quote(str("build" / folder.relative_to(top) / target))
        for target, folder in targets.items()
        if folder.is_relative_to(top)
    }
    return DetectedSuite(
        "cpp",
        "CMake targets that link Google Benchmark",
        [" ".join(configure), f'cmake --build build -j "$(nproc)" --target {" ".join(programs)}'],
        {name: {"run": f"{path} --benchmark_format=json"} for name, path in programs.items()},
        cmake=True,
    )


def _hip_programs(hip: dict[PurePosixPath, str]) -> DetectedSuite | None:
    programs = [path for path, text in hip.items() if _MAIN.search(text)]
    likely = [path for path in programs if re.search("bench|perf", str(path), re.IGNORECASE)]
    chosen = {
        re.sub(r"\W", "_", path.stem): path for path in (likely or programs)[:MOST_BENCHMARKS]
    }
    suite = DetectedSuite("hip", "HIP programs", ["mkdir -p build"])
    for name, path in chosen.items():
        build = f"hipcc -O3 {shlex.quote(f'./{path}')} -o build/{name}"
        if "benchmark/benchmark.h" in hip[path]:
            suite.build.append(f"{build} -lbenchmark")
            suite.benchmarks[name] = {"run": f"build/{name} --benchmark_format=json"}
        else:
            suite.build.append(build)
            suite.benchmarks[name] = {"run": f"build/{name}", "format": "time"}
    return suite if chosen else None


def _pytest(sources: _Sources) -> DetectedSuite | None:
    files = [path for path, text in sources.read(".py") if _PYTEST_BENCHMARK.search(text)]
    if not files:
        return None
    places = files if len(files) <= MOST_BENCHMARKS else sorted({path.parent for path in files})
    tests = shlex.join(map(str, places))
    run = f"python -m pytest {tests} --benchmark-only --benchmark-json=benchmark.json"
    return DetectedSuite(
        "python",
        "tests that use pytest-benchmark",
        _pip_installs(sources),
        {"pytest": {"run": run, "results": "benchmark.json"}},
        python=True,
    )


def _pip_installs(sources: _Sources) -> list[str]:
    """Install the project, with the extras and dependency groups that are for tests."""
    settings = _pyproject(sources)
    extras = _for_tests(settings.get("project", {}).get("optional-dependencies", {}))
    groups = _for_tests(settings.get("dependency-groups", {}))
    wanted = []
    if sources.has("setup.py") or settings.keys() & {"project", "build-system"}:
        wanted += ["-e", f".[{','.join(extras)}]" if extras else "."]
    elif sources.has("requirements.txt"):
        wanted += ["-r", "requirements.txt"]
    wanted += [f"--group={group}" for group in groups]
    installs = [["pip>=25.1"]] if groups else []  # the first with --group
    installs.append([*wanted, "pytest", "pytest-benchmark"])
    return [f"python -m pip install --quiet {shlex.join(each)}" for each in installs]


def _pyproject(sources: _Sources) -> dict[str, Any]:
    texts = dict(sources.read("pyproject.toml"))
    try:
        return tomli.loads(texts.get(PurePosixPath("pyproject.toml"), ""))
    except tomli.TOMLDecodeError as error:
        raise InputError(f"pyproject.toml is not valid TOML: {error}") from None


def _for_tests(names: Iterable[str]) -> list[str]:
    return [name for name in names if _FOR_TESTS.fullmatch(name)]
