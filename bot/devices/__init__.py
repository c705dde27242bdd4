"""Finding, locking and watching GPUs. The code that measures knows only the names in this file.

`demand_of` says which GPUs would do for a runner, `allot` holds them as a `Device`, and
`passthrough` says how a container reaches them.
"""

import os

from bot.codec import encode
from bot.devices.amd.allotment import Device, allot
from bot.devices.amd.chips import unknown_gpus
from bot.devices.amd.containers import Passthrough, passthrough, runtime_problem
from bot.devices.amd.demand import Demand, demand_of, launches_elsewhere
from bot.devices.amd.health import Subject
from bot.devices.amd.host import Host

__all__ = [
    "Demand",
    "Device",
    "Host",
    "Passthrough",
    "Subject",
    "allot",
    "demand_of",
    "launches_elsewhere",
    "passthrough",
    "print_this_machine",
    "runtime_problem",
    "runtime_version",
    "unknown_gpus",
]


def runtime_version() -> str | None:
    """Called inside a place, since the runtime that counts is the image's."""
    return Host.from_env(os.environ).rocm_version


def print_this_machine() -> None:
    """Called on a cluster's node: the GPUs that this process may use, as a line of JSON."""
    host = Host.from_env(os.environ)
    print(encode(host.machine(host.offered)).decode())
