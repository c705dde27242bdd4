"""Looking at real processes."""

import time
from contextlib import suppress
from pathlib import Path


def _stat(pid):
    """Its state, its parent, and more."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return ["Z", "0"]


def is_running(pid):
    return _stat(pid)[0] != "Z"


def children_of(parent):
    pids = (int(each.name) for each in Path("/proc").glob("[0-9]*"))
    return [pid for pid in pids if int(_stat(pid)[1]) == parent]


def wait_until(condition):
    limit = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < limit
        time.sleep(0.02)
