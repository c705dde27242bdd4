"""Temporary folders that do not outlive their run, even one that is killed."""

import fcntl
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from bot.assets import PACKAGE
from bot.measure.places.link import STOP_SECONDS
from bot.measure.places.strays import kill_marked
from bot.measure.trees import remove

#: A run keeps this file locked while it is alive.
_LOCK = ".benchbot-running"
# If the run is killed, `read` hits EOF. The sleep lets the agents stop their processes first.
_JANITOR = f'read -r || {{ sleep {STOP_SECONDS}; exec "$@"; }}'


class Scratch:
    def __init__(self) -> None:
        parent = Path(os.environ.get("RUNNER_TEMP") or tempfile.gettempdir()).resolve()
        _remove_abandoned(parent)
        self.root = Path(tempfile.mkdtemp(prefix="benchbot-", dir=parent))
        self._lock = (self.root / "lock").open("wb")
        with suppress(OSError):  # not every network file system has locks
            fcntl.flock(self._lock, fcntl.LOCK_EX)
            (self.root / "lock").rename(self.root / _LOCK)
        self._janitor = subprocess.Popen(
            ["bash", "-c", _JANITOR, "janitor", sys.executable, "-m", __name__, self.root],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=PACKAGE.parent,
            start_new_session=True,
        )

    def close(self, *, leave: bool = False) -> None:
        with self._lock:
            if leave:
                (self.root / _LOCK).unlink(missing_ok=True)
            else:
                remove(self.root)
        self._janitor.communicate(b"\n")


def _remove_abandoned(parent: Path) -> None:
    """Clean up after runs that were killed along with their janitor and agents."""
    for file in parent.glob(f"benchbot-*/{_LOCK}"):
        with suppress(OSError), file.open("rb+") as lock:
            if file.parent.lstat().st_uid == os.getuid():
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _clear(file.parent)


def _clear(root: Path) -> None:
    """The processes go first: without the folder, no later run would look for them."""
    kill_marked(f"BENCHBOT_CHECKOUT={root}/")
    remove(root)


if __name__ == "__main__":
    _clear(Path(sys.argv[1]))
