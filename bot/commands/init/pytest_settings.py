"""Which files and functions a project tells pytest to collect."""

import configparser
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from bot.commands.init.sources import Sources
from bot.errors import InputError

#: pytest's defaults.
FILES = ("test_*.py", "*_test.py")
FUNCTIONS = ("test",)
#: In the order in which pytest tries them.
_SETTINGS = (
    *("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"),
    *("pyproject.toml", "tox.ini", "setup.cfg"),
)


def patterns_for(sources: Sources, test: PurePosixPath) -> tuple[list[str], list[str]]:
    """`python_files` and `python_functions`, from the settings nearest to this file."""
    paths = (folder / name for folder in test.parents for name in _SETTINGS)
    sections = (_section(sources, path) for path in paths if sources.has(str(path)))
    settings = next((each for each in sections if each is not None), {})
    files = settings.get("python_files", FILES)
    return _words(files), _words(settings.get("python_functions", FUNCTIONS))


def _section(sources: Sources, path: PurePosixPath) -> Mapping[str, Any] | None:
    """None if the file is not for pytest."""
    if path.name == "pyproject.toml":
        table = sources.toml(path).get("tool", {}).get("pytest")
        return None if table is None else dict(table.get("ini_options", table))
    if path.suffix == ".toml":
        return dict(sources.toml(path).get("pytest", {}))
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    try:
        parser.read_string(sources.text(path), str(path))
    except configparser.Error as error:
        raise InputError(f"{path} is not a valid INI file: {error}") from None
    name = "tool:pytest" if path.name == "setup.cfg" else "pytest"
    if parser.has_section(name):
        return parser[name]
    return {} if path.name.endswith("pytest.ini") else None


def _words(value: str | Sequence[str]) -> list[str]:
    return value.split() if isinstance(value, str) else list(value)
