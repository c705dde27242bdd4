"""A container as a place: what it is given of the host, and that it is always removed."""

import os
import secrets
import shlex
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from bot.config.runner import Runner
from bot.devices import Passthrough
from bot.errors import InputError
from bot.measure.places.engine import Engine
from bot.measure.places.image import Image
from bot.measure.places.link import Link
from bot.measure.places.place import Place
from bot.text import one_line


@dataclass(frozen=True)
class Access:
    """All that a container gets of the host, besides the runner's `mounts` and `options`."""

    #: Mounted at the same paths, so that paths mean the same inside and outside.
    folders: Sequence[Path] = ()
    #: The engine's arguments for the GPUs.
    gpus: Sequence[str] = ()
    groups: Sequence[int] = ()
    read_only: Sequence[Path] = ()


@contextmanager
def contained(
    side: str, image: Image, runner: Runner, access: Access, deadline: float
) -> Iterator[Place]:
    engine, name = image.engine, f"benchbot-{secrets.token_hex(6)}"
    options = "--name", name, "--interactive", *run_arguments(engine, runner, access)
    argv = [engine.command, "run", *options, image.tag, "agent", side]
    cure = f"{engine.cure}. `benchbot doctor` may say more"
    try:
        with closing(Link(f"{side}'s container", argv, deadline, cure)) as link:
            yield Place(link, is_here=False)
    finally:
        engine.call("rm", "--force", name)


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


def mount_points(runner: Runner) -> list[Path]:
    return [Path(volume.split(":")[1]) for volume in volumes(runner)]


def run_arguments(engine: Engine, runner: Runner, access: Access) -> list[str]:
    """No variable of the host is passed on, and so no token."""
    # Under SELinux, a container can access only files that `z` has labelled.
    label = ["z"] if engine.selinux else []
    own = [_volume(folder, *label) for folder in access.folders]
    own += [_volume(folder, "ro", *label) for folder in access.read_only]
    repeated = {
        "--volume": own + volumes(runner),
        # The image has no account for the user, and libraries fail when they cannot name it.
        "--env": ["HOME=/tmp", "USER=benchbot"],
    }
    return [
        *("--rm", "--init", "--security-opt", "no-new-privileges"),
        *engine.identity_arguments(access.groups),
        *access.gpus,
        *(word for flag, values in repeated.items() for value in values for word in (flag, value)),
        *(word for option in runner.options for word in shlex.split(option)),
    ]


def device_groups(image: Image, gpus: Passthrough) -> list[int]:
    """The groups that own the nodes, but for root's. A sidecar's are seen only in a container."""
    engine, nodes = image.engine, gpus.nodes
    if engine.rootless or not gpus.in_sidecar:
        return gpus.groups
    stat = "--entrypoint", "stat", image.tag, "-c", "%g", *nodes
    done = engine.call("run", "--rm", *gpus.arguments, *stat)
    if done.returncode:
        raise InputError(
            f"{engine.command} cannot pass on {', '.join(nodes)}: {one_line(done.stderr)}\n"
            "Give the engine's own container the pod's GPUs"
        )
    return sorted({int(word) for word in done.stdout.split() if word.isdecimal()} - {0})


def _volume(folder: Path, *options: str) -> str:
    return f"{folder}:{folder}:{','.join(options)}".removesuffix(":")
