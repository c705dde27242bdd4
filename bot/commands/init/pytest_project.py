"""Finding tests that use pytest-benchmark."""

import re
import shlex
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any

import tomli

from bot.commands.init.sources import DetectedSuite, Sources
from bot.errors import InputError

_PYTEST_BENCHMARK = re.compile(r"def test\w*\([^)]*\bbenchmark\b")
_IMPORT = re.compile(r"^(?:from|import) +([\w.]+)", re.MULTILINE)
#: The files that pytest looks into by default.
_COLLECTED = ("test_*.py", "*_test.py")
_FOR_TESTS = re.compile(r"test(s|ing)?|bench(marks?|marking)?|perf", re.IGNORECASE)


def detect_pytest(sources: Sources) -> DetectedSuite | None:
    files = {path: text for path, text in sources.read(".py") if _PYTEST_BENCHMARK.search(text)}
    if not files:
        return None
    # A folder, so that a benchmark in a new file is run too.
    folders = {path.parent for path in files}
    tests = shlex.join(sorted(str(each) for each in folders if folders.isdisjoint(each.parents)))
    if odd := {_pattern_of(path) for path in files if not any(map(path.match, _COLLECTED))}:
        tests += " -o " + shlex.quote(f"python_files={' '.join([*_COLLECTED, *sorted(odd)])}")
    run = f"python -m pytest {tests} --benchmark-only --benchmark-json=benchmark.json"
    return DetectedSuite(
        "python",
        "tests that use pytest-benchmark",
        _pip_installs(sources, _imported(sources, files.values())),
        {"pytest": {"run": run, "results": "benchmark.json"}},
        python=True,
    )


def _pattern_of(path: PurePosixPath) -> str:
    """`bench_gemm.py` stands for `bench*.py`, and `gemm_perf.py` for `*perf.py`."""
    found = re.search(r"^(bench|perf)|(bench|perf)[a-z]*\.py$", path.name)
    return (f"{found[0]}*.py" if found[1] else f"*{found[0]}") if found else path.name


def _imported(sources: Sources, texts: Iterable[str]) -> set[str]:
    """The packages that these files import at their top level, and the project's own modules.

    `torch.cuda` is not the project's, so it says nothing about an extra named `cuda`.
    """
    own = {part for path in sources.paths if path.suffix == ".py" for part in path.parent.parts}
    modules = (name.split(".") for text in texts for name in _IMPORT.findall(text))
    return {part for parts in modules for part in (parts if parts[0] in own else parts[:1])}


def _pip_installs(sources: Sources, imported: set[str]) -> list[str]:
    """Install the project with its extras and groups for tests, and any extra that is imported."""
    settings = _pyproject(sources)
    declared = settings.get("project", {}).get("optional-dependencies", {})
    extras = [name for name in declared if _FOR_TESTS.fullmatch(name) or name in imported]
    groups = [name for name in settings.get("dependency-groups", {}) if _FOR_TESTS.fullmatch(name)]
    wanted = []
    if sources.has("setup.py") or settings.keys() & {"project", "build-system"}:
        wanted += ["-e", f".[{','.join(extras)}]" if extras else "."]
    elif sources.has("requirements.txt"):
        wanted += ["-r", "requirements.txt"]
    wanted += [f"--group={group}" for group in groups]
    installs = [["pip>=25.1"]] if groups else []  # the first with --group
    installs.append([*wanted, "pytest", "pytest-benchmark"])
    return [f"python -m pip install --quiet {shlex.join(each)}" for each in installs]


def _pyproject(sources: Sources) -> dict[str, Any]:
    texts = dict(sources.read("pyproject.toml"))
    try:
        return tomli.loads(texts.get(PurePosixPath("pyproject.toml"), ""))
    except tomli.TOMLDecodeError as error:
        raise InputError(f"pyproject.toml is not valid TOML: {error}") from None
