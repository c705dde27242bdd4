"""The GPUs and CPUs that one job measures on."""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from bot.config import Runner
from bot.results import Machine
from bot.rocm import sensors
from bot.rocm.demand import Demand
from bot.rocm.discovery import Card, Gpu
from bot.rocm.health import Watch, wait_until
from bot.rocm.host import HIP, ROCR, Host
from bot.rocm.lock import hold
from bot.rocm.sysfs import read_text

#: Reading the sensors asks the card's firmware, which takes longer than a quick round does.
LOOK_EVERY_SECONDS = 0.25


@dataclass(frozen=True)
class Allotment:
    """Plain data, so that it can travel into a container."""

    machine: Machine
    gpus: list[Gpu] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    cpus: frozenset[int] | None = None
    #: Seconds to wait for memory to be released.
    patience: float = 0.0
    warnings: list[str] = field(default_factory=list)

    def confined(self) -> "Allotment":
        """As seen in a container that has only these GPUs, and so counts them from 0."""
        present = sorted(self.gpus, key=lambda gpu: gpu.render_minor)
        order = ",".join(str(present.index(gpu)) for gpu in self.gpus)
        return replace(self, env={ROCR: order} if self.gpus else {})


class WatchedDevice:
    """The allotted hardware as the rounds use it: watched for all that casts doubt on samples."""

    def __init__(self, allotment: Allotment) -> None:
        self.machine, self.env, self.cpus = allotment.machine, allotment.env, allotment.cpus
        self._earlier = allotment.warnings
        names = card_names(allotment.gpus)
        self._watches = [Watch(card, name, allotment.patience) for card, name in names.items()]
        self._next_look = 0.0

    @property
    def warnings(self) -> list[str]:
        return self._earlier + [text for watch in self._watches for text in watch.warnings]

    def before_launch(self) -> None:
        """Wait, for a bounded time, until the last launch's GPU memory is released."""
        for watch in self._watches:
            watch.wait_for_memory()

    def after_round(self) -> None:
        """Note clocks, temperature and throttling."""
        if time.monotonic() >= self._next_look:
            for watch in self._watches:
                watch.look()
            self._next_look = time.monotonic() + LOOK_EVERY_SECONDS


@contextmanager
def allot(
    demand: Demand, runner: Runner, host: Host, deadline: float, say: Callable[[str], None]
) -> Iterator[Allotment]:
    """Hold GPUs that meet the demand. Other jobs are waited for, `deadline` seconds at most."""
    with hold(demand, deadline, say) as gpus:
        yield Allotment(
            # A launcher's node is not this one, and nothing is known of it.
            machine=Machine() if runner.launcher and not gpus else host.machine(gpus),
            gpus=gpus,
            env=_variables(gpus, host),
            cpus=nearby_cpus(gpus) if runner.pin_cpus else None,
            patience=runner.gpu_wait,
            warnings=_wait_until_idle(gpus, runner.gpu_wait, say),
        )


def card_names(gpus: Sequence[Gpu]) -> dict[Card, str]:
    return {gpu.card: f"The {gpu.model} at {gpu.card.address}" for gpu in gpus}


def nearby_cpus(gpus: Sequence[Gpu]) -> frozenset[int] | None:
    """The CPUs of the GPUs' NUMA nodes, as far as this process may use them."""
    near = {
        cpu
        for gpu in gpus
        for first, last in re.findall(r"(\d+)-?(\d*)", read_text(gpu.card.device / "local_cpulist"))
        for cpu in range(int(first), int(last or first) + 1)
    }
    return (frozenset(near & os.sched_getaffinity(0)) or None) if near else None


def _variables(gpus: Sequence[Gpu], host: Host) -> dict[str, str]:
    if not gpus:
        return {}
    # Indices, since a card's partitions share one UUID. Inherited HIP indices count within these.
    within = ",".join(map(str, range(len(gpus))))
    inherited = {name: within for name in HIP if name in host.visible}
    return {ROCR: ",".join(str(host.numbered.index(gpu)) for gpu in gpus), **inherited}


def _wait_until_idle(gpus: Sequence[Gpu], patience: float, say: Callable[[str], None]) -> list[str]:
    names = card_names(gpus)
    if not any(map(sensors.occupation, names)):
        return []
    say(f"Waiting up to {patience:g} s for another program to leave the GPU")
    wait_until(lambda: not any(map(sensors.occupation, names)), patience)
    return [
        f"{name} was still busy after {patience:g} s ({signs}), so another program shared it"
        for card, name in names.items()
        if (signs := sensors.occupation(card))
    ]
