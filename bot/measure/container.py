"""One run of a container: what it is given, relaying what it says, and always removing it.

A pull request's code runs inside, so all that comes out is untrusted.
"""

import os
import secrets
import shlex
import stat
import subprocess
import threading
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from bot.config import Runner
from bot.errors import InputError
from bot.measure.container_engine import Engine, one_line
from bot.measure.interrupts import on_interrupt
from bot.measure.progress import Progress
from bot.report.text import inline

#: GitHub kills a cancelled step 10 s after its first signal.
STOP_SECONDS = 5
MAX_LINE_BYTES = 4096
MAX_RESULT_BYTES = 256 << 20
_SAY, _STATUS = "benchbot-say ", "benchbot-status "


@dataclass(frozen=True)
class Access:
    """All that a container gets of the host, besides the runner's `mounts` and `options`."""

    #: Mounted at the same paths, so that paths mean the same on both sides.
    folders: Sequence[Path]
    devices: Sequence[str]
    groups: Sequence[int]
    read_only: Sequence[Path] = ()


class ContainerExit(NamedTuple):
    status: int
    #: The last that it printed other than progress, made safe to show.
    output: str
    cancelled: bool


class RelayedProgress:
    """Progress inside a container, as lines that the host hands on to its own."""

    def say(self, line: str) -> None:
        print(_SAY + " ".join(line.splitlines()), flush=True)

    def status(self, text: str) -> None:
        print(_STATUS + " ".join(text.splitlines()), flush=True)


def volumes(runner: Runner) -> list[str]:
    """The runner's `mounts`, as the engine takes them."""
    found = []
    for mount in runner.mounts:
        typed, *rest = mount.split(":")
        source = Path(os.path.expandvars(typed)).expanduser()
        # Docker would create a missing folder, empty and owned by root.
        if not (source.is_absolute() and source.exists()):
            raise InputError(f"{source} is not on this machine; create it, or correct `mounts`")
        target = [] if rest and rest[0].startswith("/") else [str(source)]
        found.append(":".join([str(source), *target, *rest]))
    return found


def run_arguments(engine: Engine, runner: Runner, access: Access) -> list[str]:
    """No variable of the host is passed on, and so no token."""
    # SELinux lets a container at only the files that `z` has labelled for it.
    label = ["z"] if engine.selinux else []
    own = [_volume(folder, *label) for folder in access.folders]
    own += [_volume(folder, "ro", *label) for folder in access.read_only]
    repeated = {
        "--device": access.devices,
        "--volume": own + volumes(runner),
        # The image has no account for the user, and libraries fail when they cannot name it.
        "--env": ["HOME=/tmp", "USER=benchbot"],
    }
    return [
        *("--rm", "--init", "--security-opt", "no-new-privileges"),
        *engine.identity_arguments(access.groups),
        *(word for flag, values in repeated.items() for value in values for word in (flag, value)),
        *(word for option in runner.options for word in shlex.split(option)),
    ]


def run_container(
    engine: Engine, arguments: Sequence[str], seconds: float, progress: Progress
) -> ContainerExit:
    """On a signal, or after `seconds`, the container gets a moment to save what it has."""
    name = f"benchbot-{secrets.token_hex(6)}"
    tail: deque[str] = deque(maxlen=10)
    end = time.monotonic() + seconds
    cancelled = threading.Event()
    with on_interrupt(cancelled.set):
        client = subprocess.Popen(
            [engine.command, "run", "--name", name, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        relay = threading.Thread(target=_relay, args=(client.stdout, tail, progress), daemon=True)
        try:
            relay.start()
            while client.poll() is None and not cancelled.is_set() and time.monotonic() < end:
                time.sleep(0.05)
            if client.poll() is None:
                engine.call("stop", "-t", str(STOP_SECONDS), name, seconds=STOP_SECONDS + 1)
        finally:
            client.kill()
            engine.call("rm", "--force", name)
        relay.join(1)
    return ContainerExit(client.wait(), one_line(" ".join(tail)), cancelled.is_set())


def read_result(path: Path) -> bytes | None:
    """A file that a container left. A link would be followed here, with the host's rights."""
    try:
        found = path.lstat()
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(found.st_mode) or found.st_size > MAX_RESULT_BYTES:
        raise InputError(
            f"the container's result is not a plain file of at most {MAX_RESULT_BYTES >> 20} MiB"
        )
    return path.read_bytes()


def keep_plain_files(folder: Path) -> None:
    """Remove links and the like, which an upload of the folder would follow on the host."""
    # A folder could also have been closed, to hide a link from this walk.
    folder.chmod(0o755)
    for path in folder.iterdir():
        mode = path.lstat().st_mode
        if stat.S_ISDIR(mode):
            keep_plain_files(path)
        elif not stat.S_ISREG(mode):
            path.unlink()


def _volume(folder: Path, *options: str) -> str:
    return f"{folder}:{folder}:{','.join(options)}".removesuffix(":")


def _relay(output: IO[bytes], tail: deque[str], progress: Progress) -> None:
    with output:
        for raw in iter(partial(output.readline, MAX_LINE_BYTES), b""):
            line = inline(raw.decode(errors="replace").rstrip())
            if line.startswith(_SAY):
                progress.say(line.removeprefix(_SAY))
            elif line.startswith(_STATUS):
                progress.status(line.removeprefix(_STATUS))
            else:
                tail.append(line)
