"""Finding tests that use pytest-benchmark."""

import re
import shlex
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from bot.commands.init.pytest_settings import FILES, FUNCTIONS, patterns_for
from bot.commands.init.python_packages import pip_installs
from bot.commands.init.sources import DetectedSuite, Sources

#: A function's name and parameters. `ast` would refuse code for a later Python than ours.
_FUNCTION = re.compile(r"\bdef (\w+)\((.*?)\)\s*(?:->[^:]+)?:", re.DOTALL)
_FIXTURE = re.compile(r"^ *@[\w.]*fixture\b(.*?)" + _FUNCTION.pattern, re.DOTALL | re.MULTILINE)
_RENAMED = re.compile(r"""\bname\s*=\s*["'](\w+)""")


def detect_pytest(sources: Sources) -> DetectedSuite | None:
    files: dict[PurePosixPath, str] = {}
    file_patterns, function_patterns = set[str](), set[str]()
    texts = dict(sources.read(".py"))
    fixtures = _benchmark_fixtures(texts.values())
    for path, text in texts.items():
        if not (names := _taking(fixtures, text)):
            continue
        own_files, own_functions = patterns_for(sources, path)
        if any(_collects(pattern, name) for pattern in own_functions for name in names):
            files[path] = text
            function_patterns.update(own_functions)
            file_patterns.update(own_files)
            if not any(map(path.match, own_files)):
                file_patterns.add(_pattern_of(path))
    if not files:
        return None
    # A folder, so that a benchmark in a new file is run too.
    folders = {path.parent for path in files}
    tests = sorted(str(each) for each in folders if folders.isdisjoint(each.parents))
    # pytest reads only one file of settings, and the folders may each have their own.
    tests += _override("python_files", FILES, file_patterns)
    tests += _override("python_functions", FUNCTIONS, function_patterns)
    run = f"python -m pytest {shlex.join(tests)} --benchmark-only --benchmark-json=benchmark.json"
    return DetectedSuite(
        "python",
        "tests that use pytest-benchmark",
        pip_installs(sources, files),
        {"pytest": {"run": run, "results": "benchmark.json"}},
        python=True,
    )


def _benchmark_fixtures(texts: Iterable[str]) -> set[str]:
    """`benchmark`, and the fixtures built on it, such as one that waits for the GPU.

    Where each is visible is ignored, since `--benchmark-only` skips a test taken by mistake.
    """
    declared = [
        (renamed[1] if (renamed := _RENAMED.search(options)) else name, _words(parameters))
        for text in texts
        if "fixture" in text
        for options, name, parameters in _FIXTURE.findall(text)
    ]
    found = {"benchmark"}
    while more := {name for name, takes in declared if takes & found} - found:
        found |= more
    return found


def _taking(fixtures: set[str], text: str) -> list[str]:
    functions = _FUNCTION.findall(text) if any(name in text for name in fixtures) else []
    return [name for name, parameters in functions if _words(parameters) & fixtures]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _collects(pattern: str, name: str) -> bool:
    """pytest takes each of `python_functions` as a prefix or a glob."""
    return name.startswith(pattern) or fnmatchcase(name, pattern)


def _override(key: str, default: tuple[str, ...], wanted: set[str]) -> list[str]:
    if wanted == set(default):
        return []
    patterns = [each for each in default if each in wanted] + sorted(wanted.difference(default))
    return ["-o", f"{key}={' '.join(patterns)}"]


def _pattern_of(path: PurePosixPath) -> str:
    """`bench_gemm.py` stands for `bench*.py`, and `gemm_perf.py` for `*perf.py`."""
    found = re.search(r"^(bench|perf|test)|(bench|perf|test)[a-z]*\.py$", path.name)
    return (f"{found[0]}*.py" if found[1] else f"*{found[0]}") if found else path.name
