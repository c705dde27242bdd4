"""Which Pythons a command leads to, asked inside its place. Each may have other packages."""

import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bot.measure.places import files
from bot.text import expand

_PYTHON = re.compile(r"([^=]*/)?python[\d.]*")
_SCRIPT_BYTES, _MOST_SCRIPTS = 1 << 16, 16


@dataclass
class Interpreters:
    programs: list[str] = field(default_factory=list)
    #: The text of the project's shell scripts that lead to them.
    scripts: list[str] = field(default_factory=list)


def interpreters(command: str, roots: list[Path], env: Mapping[str, str]) -> Interpreters:
    """`roots` hold the project's scripts, and the command starts in the first.

    A command that leads to no Python may still start the `python3` on its PATH.
    """
    found = Interpreters()
    _follow(command, roots, env, found)
    default = shutil.which("python3", path=env.get("PATH"))
    found.programs = list(dict.fromkeys(found.programs or filter(None, [default])))
    return found


def _follow(text: str, roots: list[Path], env: Mapping[str, str], found: Interpreters) -> None:
    programs, pythons = [], []
    for typed in re.findall(r"[\w$./{}+@=-]+", re.sub(r"""(?m)(^|\s)#.*|["']""", "", text)):
        word = expand(typed, env).rpartition("=")[2]
        if word.endswith("/bin/activate"):
            env = {**env, "PATH": f"{(roots[0] / word).parent}:{env.get('PATH', '')}"}
        elif not _PYTHON.fullmatch(word):
            programs.append(_program(word, roots[0], env) or str(roots[0] / word))
        elif python := _program(word, roots[0], env):
            pythons.append(python)
    found.programs += pythons
    if pythons:  # they run their scripts whatever those scripts' first lines say
        return
    for path in map(Path, dict.fromkeys(programs)):
        script = _script(path)
        first = script.partition("\n")[0]
        if first.startswith("#!") and "python" in first:
            words = filter(_PYTHON.fullmatch, first[2:].split())
            found.programs += filter(None, (_program(each, roots[0], env) for each in words))
        elif _is_worth_reading(path, script, roots) and len(found.scripts) < _MOST_SCRIPTS:
            found.scripts.append(script)
            _follow(script, roots, env, found)


def _is_worth_reading(path: Path, script: str, roots: list[Path]) -> bool:
    """A script that sets PYTHONPATH gives its Python other packages than a probe would see."""
    is_shell = path.suffix in (".sh", ".bash") or re.match(r"#!.*sh\b", script)
    is_own = any(map(path.is_relative_to, roots))
    return bool(script and is_shell and is_own and "PYTHONPATH" not in script)


def _program(word: str, cwd: Path, env: Mapping[str, str]) -> str | None:
    return shutil.which(str(cwd / word) if "/" in word else word, path=env.get("PATH"))


def _script(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            return files.read(path, 0, _SCRIPT_BYTES).decode(errors="replace")
    return ""
