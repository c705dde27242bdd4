"""Runs a command beside py-spy: `python under_py_spy.py FOLDER RATE PY_SPY COMMAND...`.

Left to itself, py-spy prints into the command's output, hides its exit status, and kills a command
that starts no Python within a second. Here it starts once FOLDER/begin exists, as the parent of a
Python process that holds the command. A parent needs no privilege to read a child's memory.

py-spy looks at each process once, and so misses one that becomes Python later, as bash and pyenv's
shims do with `exec`. So it starts only when a Python is running, and bash is made to fork.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NoReturn


def main(folder: Path, rate: str, py_spy: str, command: list[str]) -> int:
    # It ends in `bash -c TEXT`, which replaces itself with the last command of the text.
    command = [*command[:-1], f"{command[-1]}\n\nexit"]
    status_out, status_in = os.pipe()
    if not (spy := os.fork()):
        if not (holder := os.fork()):
            os.write(status_in, bytes([subprocess.call(command) % 256]))
            os._exit(0)
        _become_py_spy(folder, rate, py_spy, holder)
    os.close(status_in)
    # A server's processes all get SIGTERM. The holder dies of it, and this one goes on to save.
    signal.signal(signal.SIGTERM, lambda *_: None)
    status = os.read(status_out, 1)
    with suppress(ProcessLookupError):
        os.kill(spy, signal.SIGINT if (folder / "log").exists() else signal.SIGKILL)
    os.waitpid(spy, 0)
    return status[0] if status else 1


def _become_py_spy(folder: Path, rate: str, py_spy: str, holder: int) -> NoReturn:
    os.closerange(3, 256)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    while not ((folder / "begin").exists() and _may_hold_python(holder)):
        time.sleep(0.02)
    log = os.open(folder / "log", os.O_WRONLY | os.O_CREAT)
    os.dup2(log, 1)
    os.dup2(log, 2)
    # It pauses a process for each sample: without that, a quarter of the stacks are torn.
    options = "--subprocesses", "--idle", "--full-filenames", "--format", "speedscope"
    where = "--output", str(folder / "samples.json"), "--pid", str(holder)
    os.execve(py_spy, [py_spy, "record", "--rate", rate, *options, *where], {})


def _may_hold_python(holder: int) -> bool:
    is_listed = Path(f"/proc/{holder}/task/{holder}/children").exists()  # not by every kernel
    return not is_listed or any(map(_is_python, _descendants(Path(f"/proc/{holder}"))))


def _descendants(process: Path) -> Iterator[Path]:
    with suppress(OSError):
        for thread in (process / "task").iterdir():
            for pid in (thread / "children").read_text().split():
                yield (child := Path("/proc", pid))
                yield from _descendants(child)


def _is_python(process: Path) -> bool:
    with suppress(OSError):
        # Until it has started the command, the holder's child is a copy of this script.
        if (process / "cmdline").read_bytes() in (b"", Path("/proc/self/cmdline").read_bytes()):
            return False
        name = (process / "exe").readlink().name
        # perf embeds Python for its own scripts.
        return name.startswith("python") or (
            not name.startswith("perf") and b"/libpython" in (process / "maps").read_bytes()
        )
    return False


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2], sys.argv[3], sys.argv[4:]))
