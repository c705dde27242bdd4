"""Finding, locking and watching GPUs. The code that measures knows only the names in this file.

`demand_of` says which GPUs would do for a runner, and a `Pool` lends them out as `Device`s.
What differs between vendors lies behind `vendor.Vendor` and `gpu.Card`.
"""

import os

from bot.codec import encode
from bot.devices.allotment import Device, Pool
from bot.devices.demand import Demand, demand_of, launches_elsewhere
from bot.devices.health import Subject
from bot.devices.host import Host
from bot.devices.lock import GpuWaitError
from bot.devices.models import unknown_gpus
from bot.devices.vendor import Passthrough

__all__ = [
    "Demand",
    "Device",
    "GpuWaitError",
    "Host",
    "Passthrough",
    "Pool",
    "Subject",
    "demand_of",
    "launches_elsewhere",
    "print_this_machine",
    "runtime_problem",
    "runtime_version",
    "unknown_gpus",
]


def runtime_version() -> str | None:
    """Called inside a place, since the runtime that counts is the image's."""
    return Host.from_env(os.environ).rocm_version


def runtime_problem(gpus: Passthrough) -> str | None:
    """Called inside a container: why its GPUs do not work there, and the cure."""
    return Host.from_env(os.environ).vendors[gpus.vendor].problem_inside(gpus)


def print_this_machine() -> None:
    """Called on a cluster's node: the GPUs that this process may use, as a line of JSON."""
    host = Host.from_env(os.environ)
    print(encode(host.machine(host.preferred.offered)).decode())
