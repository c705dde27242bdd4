"""Running a disassembler, which may abort, hang or flood on a pull request's binary."""

import math
import os
import re
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from bot.kernels.limits import MIB

MAX_MEMORY, MAX_OUTPUT = 4096 * MIB, 512 * MIB
_LIMITED = 'ulimit -c 0; ulimit -v "$1"; ulimit -f "$2"; ulimit -t "$3"; shift 3; exec "$@"'
#: Only these variables are passed on, so that LLVM never contacts a debuginfod server.
_KEPT = "PATH", "LD_LIBRARY_PATH"
#: Without these, a crash spends a second on its own stack trace.
_QUIET = {"LLVM_DISABLE_CRASH_REPORT": "1", "LLVM_DISABLE_SYMBOLIZATION": "1"}


class ProgramError(Exception):
    """The message says how it failed."""


class Programs:
    def __init__(self, env: Mapping[str, str], end: float) -> None:
        """`end` is on the monotonic clock."""
        self.env, self._end = env, end

    @property
    def seconds_left(self) -> float:
        return self._end - time.monotonic()

    def output(self, program: Path, *arguments: str | Path, given: str = "") -> str:
        if (seconds := self.seconds_left) <= 0:
            raise ProgramError("there was no time left")
        limits = map(str, (MAX_MEMORY // 1024, MAX_OUTPUT // 512, math.ceil(seconds)))
        env = {name: self.env[name] for name in _KEPT if name in self.env} | _QUIET
        with TemporaryFile() as said:
            try:
                status = subprocess.run(
                    ["/bin/sh", "-c", _LIMITED, "sh", *limits, program, *arguments],
                    input=os.fsencode(given),
                    stdout=said,
                    stderr=subprocess.DEVNULL,
                    env=env,
                    timeout=seconds,
                ).returncode
            except subprocess.TimeoutExpired:
                raise ProgramError(f"{program.name} took too long") from None
            if status:
                raise ProgramError(f"{program.name} failed, and may not know this chip")
            said.seek(0)
            return said.read().decode(errors="replace")

    def newest(self, name: str) -> Path | None:
        """Of `name` and `name-19` and so on, on PATH. The first wins a tie."""
        found = dict.fromkeys(self._on_path(name))
        return max(found, key=self._version) if len(found) > 1 else next(iter(found), None)

    def _on_path(self, name: str) -> Iterator[Path]:
        folders = map(Path, self.env.get("PATH", "").split(os.pathsep))
        for folder in dict.fromkeys(each.resolve() for each in folders if each.is_absolute()):
            with suppress(OSError):
                for path in sorted(folder.glob(f"{name}*")):
                    if re.fullmatch(r"(-\d+)?", path.name[len(name) :]) and is_program(path):
                        yield path

    def _version(self, program: Path) -> int:
        found = re.search(r"(?:-(?=\d+$)|/llvm-(?=\d+/bin/[^/]+$))(\d+)", str(program.resolve()))
        found = found or re.search(r"-(\d+)$", program.name)
        with suppress(ProgramError):
            found = found or re.search(r"version (\d+)", self.output(program, "--version"))
        return int(found[1]) if found else 0


def is_program(path: Path) -> bool:
    return os.access(path, os.X_OK) and path.is_file()
