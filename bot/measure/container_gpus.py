"""The device nodes and groups through which a container reaches its GPUs."""

from collections.abc import Sequence

from bot.errors import InputError
from bot.measure.container_engine import Engine, one_line
from bot.rocm.discovery import Gpu
from bot.rocm.host import Host, device_nodes


def gpus_to_pass(engine: Engine, host: Host, gpus: Sequence[Gpu]) -> list[Gpu]:
    """In the runtime's order.

    A rootless engine cannot hide a GPU from the topology, and the runtime does not start if one
    that it finds there has no node. So such a container gets them all.
    """
    return [gpu for gpu in host.numbered if gpu in gpus or (gpus and engine.rootless)]


def device_groups(engine: Engine, image: str, host: Host, gpus: Sequence[Gpu]) -> list[int]:
    """The groups that own the nodes, but for root's. A sidecar's are seen only in a container."""
    if engine.rootless or not host.lacks_nodes(gpus):
        return host.groups(gpus)
    nodes = device_nodes(gpus)
    devices = (word for node in nodes for word in ("--device", node))
    done = engine.call("run", "--rm", *devices, "--entrypoint", "stat", image, "-c", "%g", *nodes)
    if done.returncode:
        raise InputError(
            f"{engine.command} cannot pass on {', '.join(nodes)}: {one_line(done.stderr)}\n"
            "Give the engine's own container the pod's GPUs"
        )
    return sorted({int(word) for word in done.stdout.split() if word.isdecimal()} - {0})
