"""Finding tests that use pytest-benchmark."""

import re
import shlex
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any

import tomli

from bot.commands.init.sources import MOST_BENCHMARKS, DetectedSuite, Sources
from bot.errors import InputError

_PYTEST_BENCHMARK = re.compile(r"def test\w*\([^)]*\bbenchmark\b")
_FOR_TESTS = re.compile(r"test(s|ing)?|bench(marks?|marking)?|perf", re.IGNORECASE)


def detect_pytest(sources: Sources) -> DetectedSuite | None:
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


def _pip_installs(sources: Sources) -> list[str]:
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


def _pyproject(sources: Sources) -> dict[str, Any]:
    texts = dict(sources.read("pyproject.toml"))
    try:
        return tomli.loads(texts.get(PurePosixPath("pyproject.toml"), ""))
    except tomli.TOMLDecodeError as error:
        raise InputError(f"pyproject.toml is not valid TOML: {error}") from None


def _for_tests(names: Iterable[str]) -> list[str]:
    return [name for name in names if _FOR_TESTS.fullmatch(name)]
