"""Asking CMake which programs a project builds, through its file API."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from textwrap import shorten
from typing import Any, NamedTuple

from bot.commands.init.sources import is_vendored
from bot.measure.places.process import run_process

#: Configuring may download what the project fetches.
SECONDS = 120
_GOOGLE_BENCHMARK = re.compile(r"(?:\blib|-l)benchmark(?:_main)?(?![\w/-])")


class Program(NamedTuple):
    target: str
    #: From the top of the repository, with `build` as the build folder.
    path: str
    google_benchmark: bool


class NoAnswerError(Exception):
    """Why CMake could not be asked."""


def ask_cmake(root: Path, top: PurePosixPath, options: Sequence[str]) -> list[Program]:
    """Configure into a temporary folder. The programs of other projects' code are left out."""
    with TemporaryDirectory(prefix="benchbot-cmake-") as temporary:
        build = Path(temporary).resolve() / "build"
        api = build / ".cmake/api/v1"
        (api / "query").mkdir(parents=True)
        (api / "query/codemodel-v2").touch()
        command = ["cmake", "-S", str(root / top), "-B", str(build), *options]
        done = run_process(command, root, os.environ, SECONDS)
        if done.problem:
            _, _, error = done.aside.partition("CMake Error")
            raise NoAnswerError(shorten(f"CMake Error{error}" if error else done.problem, 200))
        targets = [
            json.loads(path.read_bytes()) for path in sorted(api.glob("reply/target-*.json"))
        ]
        if not any(api.glob("reply/codemodel-*")):
            raise NoAnswerError("that takes CMake 3.14 or later")
    return [_program(each, root, build) for each in targets if _is_own_program(each)]


def _is_own_program(target: dict[str, Any]) -> bool:
    folder = PurePosixPath(target["paths"]["source"])  # absolute if it is outside the project
    return target["type"] == "EXECUTABLE" and not (folder.is_absolute() or is_vendored(folder))


def _program(target: dict[str, Any], root: Path, build: Path) -> Program:
    file = build / target["artifacts"][0]["path"]
    inside = next((each for each in (build.parent, root) if file.is_relative_to(each)), None)
    linked = (each["fragment"] for each in target.get("link", {}).get("commandFragments", ()))
    path = str(file.relative_to(inside) if inside else file)
    return Program(
        target["name"],
        path if "/" in path else f"./{path}",
        any(map(_GOOGLE_BENCHMARK.search, linked)),
    )
