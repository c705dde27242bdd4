"""Keeping the runner from reaching anything but the stand-ins."""

import ctypes
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

_NEW_NETWORK = 0x40000000


@contextmanager
def only_loopback():
    """This thread gets an empty network, and so do the threads and processes that it starts."""
    libc = ctypes.CDLL(None)
    with Path("/proc/thread-self/ns/net").open("rb") as before:
        if libc.unshare(_NEW_NETWORK):
            pytest.skip("GitHub's runner is started only in a network namespace, which takes root")
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield
        finally:
            assert libc.setns(before.fileno(), _NEW_NETWORK) == 0
