"""Runs a command beside py-spy: `python under_py_spy.py FOLDER RATE PY_SPY COMMAND...`.

Left to itself, py-spy prints into the command's output, hides its exit status, and kills a command
that starts no Python within a second. Here it starts once FOLDER/begin exists, as the parent of a
Python process that holds the command. A parent needs no privilege to read a child's memory.

py-spy looks at each process once, and so misses one that becomes Python later, as bash and pyenv's
shims do with `exec`. So it starts only when a Python is running, and bash is made to fork.

Once a Python has several threads, a second py-spy samples only the thread that holds the GIL.
It is the parent of the first.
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

#: Each py-spy's options, by the name of its files. Only one can pause a process for each sample.
#: The main one does: without that, a quarter of the stacks are torn.
_OPTIONS = {"samples": (), "gil": ("--gil", "--nonblocking")}
#: A py-spy keeps this file descriptor open until it has saved its samples and ended.
_ALIVE = 255
#: The share of its time that py-spy waits for a CPU is under a tenth on an idle machine, and
#: about half on a busy one.
_MOST_WAITING = 0.2


def main(folder: Path, rate: str, py_spy: str, command: list[str]) -> int:
    # It ends in `bash -c TEXT`, which replaces itself with the last command of the text.
    command = [*command[:-1], f"{command[-1]}\n\nexit"]
    status_out, status_in = os.pipe()
    alive_out, alive_in = os.pipe()
    if not (outer := os.fork()):
        holder_out, holder_in = os.pipe()
        if not (inner := os.fork()):
            if not (holder := os.fork()):
                os.close(alive_in)
                os.write(status_in, bytes([subprocess.call(command) % 256]))
                os._exit(0)
            os.write(holder_in, b"%d" % holder)
            _become_py_spy(folder, "samples", rate, py_spy, holder, alive_in)
        os.write(alive_in, b"%d" % inner)
        _become_py_spy(folder, "gil", rate, py_spy, int(os.read(holder_out, 32)), alive_in)
    os.close(status_in)
    os.close(alive_in)
    # A server's processes all get SIGTERM. The holder dies of it, and this one goes on to save.
    signal.signal(signal.SIGTERM, lambda *_: None)
    spies = {"samples": int(os.read(alive_out, 32)), "gil": outer}
    status = os.read(status_out, 1)
    with suppress(OSError):
        if _kept_up(spies["samples"], time.time() - (folder / "samples.began").stat().st_mtime):
            (folder / "samples.steady").touch()
    for name, spy in spies.items():
        with suppress(ProcessLookupError):
            os.kill(spy, signal.SIGINT if (folder / f"{name}.began").exists() else signal.SIGKILL)
    os.read(alive_out, 1)
    os.waitpid(outer, 0)
    return status[0] if status else 1


def _kept_up(spy: int, seconds: float) -> bool:
    """Whether the kernel seldom made it wait for a CPU. One thread is left once it has ended."""
    threads = Path(f"/proc/{spy}/task").iterdir()
    waits = [int((each / "schedstat").read_text().split()[1]) / 1e9 for each in threads]
    return len(waits) > 1 and 0 < max(waits) < _MOST_WAITING * seconds


def _become_py_spy(
    folder: Path, name: str, rate: str, py_spy: str, holder: int, alive: int
) -> NoReturn:
    os.dup2(alive, _ALIVE)
    os.closerange(3, _ALIVE)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    least_threads = 2 if name == "gil" else 1
    while not ((folder / "begin").exists() and _may_hold_python(holder, least_threads)):
        time.sleep(0.02)
    (folder / f"{name}.began").touch()
    log = os.open(folder / f"{name}.log", os.O_WRONLY | os.O_CREAT)
    os.dup2(log, 1)
    os.dup2(log, 2)
    options = "--subprocesses", "--idle", "--full-filenames", "--format", "speedscope"
    where = "--output", str(folder / f"{name}.json"), "--pid", str(holder)
    os.execve(py_spy, [py_spy, "record", "--rate", rate, *options, *_OPTIONS[name], *where], {})


def _may_hold_python(holder: int, least_threads: int) -> bool:
    is_listed = Path(f"/proc/{holder}/task/{holder}/children").exists()  # not by every kernel
    processes = _descendants(Path(f"/proc/{holder}"))
    return not is_listed or any(_threads(p) >= least_threads and _is_python(p) for p in processes)


def _threads(process: Path) -> int:
    with suppress(OSError):
        return len(list((process / "task").iterdir()))
    return 0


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
