"""How a container reaches AMD GPUs."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.devices.amd.allotment import gpu_variables
from bot.devices.amd.discovery import Gpu
from bot.devices.amd.host import Host, device_nodes
from bot.text import one_line

ROCMINFO_SECONDS = 60


@dataclass(frozen=True)
class Passthrough:
    nodes: list[str]
    #: The groups that own the nodes, but for root's.
    groups: list[int]
    #: Only the engine's own container has the nodes, so their groups cannot be seen from here.
    in_sidecar: bool
    #: Selects the GPUs inside, where they are counted from 0.
    env: dict[str, str]


def passthrough(host: Host, gpus: Sequence[Gpu], *, rootless: bool) -> Passthrough:
    """A rootless engine cannot hide a GPU from the topology, and so has to pass on them all.

    The runtime does not start if a GPU that it finds there has no node.
    """
    present = [gpu for gpu in host.numbered if gpu in gpus or (gpus and rootless)]
    nodes, env = device_nodes(present), gpu_variables(gpus, present)
    return Passthrough(nodes, host.groups(present), host.lacks_nodes(present), env)


def runtime_problem(nodes: Sequence[str], env: Mapping[str, str]) -> str | None:
    """Called inside a container: why its GPUs do not work there, and the cure."""
    host = Host.from_env(os.environ)
    for node in nodes:
        try:
            os.close(os.open(host.path(node), os.O_RDWR))
        except OSError as error:
            return (
                f"{node} cannot be opened ({error.strerror}); "
                "let the runner's user, or a group that owns the node, read and write it"
            )
    # rocminfo starts the runtime. An image whose ROCm comes with a Python package has none.
    program = shutil.which("rocminfo") or shutil.which("rocminfo", path=host.rocm_path / "bin")
    return _ask_rocminfo(program, {**os.environ, **env}) if program else None


def _ask_rocminfo(program: str, env: Mapping[str, str]) -> str | None:
    try:
        done = subprocess.run(
            [program],
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=ROCMINFO_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"rocminfo did not end in {ROCMINFO_SECONDS} s; see what `dmesg` says of amdgpu"
    if done.returncode or "gfx" not in done.stdout:
        return (
            f"rocminfo finds no GPU ({one_line(done.stdout + done.stderr, 200)}); "
            "choose an image whose ROCm supports this GPU and driver"
        )
    return None
