"""Finding and ending every process that a command started, also one that became a daemon."""

import ctypes
import os
import signal
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

_SET_DUMPABLE, _SET_CHILD_SUBREAPER = 4, 36
_POLL_SECONDS = 0.005
#: A process that waits in the GPU's driver can outlast SIGKILL.
_KILL_SECONDS = 5.0

_LIBC = ctypes.CDLL(None)


def adopt_orphans() -> None:
    """From now on a daemon that leaves its parent becomes this process's child."""
    _LIBC.prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def refuse_tracing() -> None:
    """Close this process's memory and descriptors to the others of its user."""
    _LIBC.prctl(_SET_DUMPABLE, 0, 0, 0, 0)


def end_descendants(grace: float, spared: Collection[int] = ()) -> None:
    """SIGTERM, and SIGKILL after `grace` seconds. Children in `spared` keep their descendants."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:  # the usual case, in which /proc need not be read
        return
    if grace:
        _send(_descendants(spared), signal.SIGTERM)
    kill_at = time.monotonic() + grace
    while (left := _descendants(spared)) and (now := time.monotonic()) < kill_at + _KILL_SECONDS:
        if now >= kill_at:
            _send(left, signal.SIGKILL)
        time.sleep(_POLL_SECONDS)


def kill_marked(marker: str) -> None:
    """Kill the processes that have `marker` in their environment, whoever's children they are."""
    marked = (pid for pid, variables in _read_all("environ") if os.fsencode(marker) in variables)
    _send(list(marked), signal.SIGKILL)


def held_by(ancestor: int) -> set[str]:
    """What a process and its descendants have open: paths, and names such as `socket:[12]`."""
    children = defaultdict(list)
    for pid, parent in _parents():
        children[parent].append(pid)
    held = set()
    for pid in (ancestor, *_below(ancestor, children)):
        with suppress(OSError):
            for descriptor in Path(f"/proc/{pid}/fd").iterdir():
                with suppress(OSError):
                    held.add(str(descriptor.readlink()))
    return held


def _descendants(spared: Collection[int]) -> list[int]:
    children, own = defaultdict(list), os.getpid()
    for pid, parent in _parents():
        if pid not in spared and not (parent == own and _reaped(pid)):
            children[parent].append(pid)
    return _below(own, children)


def _parents() -> Iterator[tuple[int, int]]:
    return ((pid, int(stat.rpartition(b")")[2].split()[1])) for pid, stat in _read_all("stat"))


def _below(ancestor: int, children: dict[int, list[int]]) -> list[int]:
    found = children.pop(ancestor, [])
    for pid in found:
        found += children.pop(pid, ())
    return found


def _reaped(child: int) -> bool:
    with suppress(ChildProcessError):
        return os.waitpid(child, os.WNOHANG)[0] != 0
    return True


def _read_all(name: str) -> Iterator[tuple[int, bytes]]:
    for folder in Path("/proc").iterdir():
        with suppress(OSError):
            if folder.name.isdecimal() and (content := (folder / name).read_bytes()):
                yield int(folder.name), content


def _send(pids: Collection[int], number: signal.Signals) -> None:
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, number)
