"""The GPUs and CPUs that one job measures on."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import cycle

from bot.config import Runner
from bot.devices.amd import sensors
from bot.devices.amd.demand import Demand
from bot.devices.amd.discovery import Card, Gpu
from bot.devices.amd.health import Subject, Watch, wait_until
from bot.devices.amd.host import HIP, ROCR, Host
from bot.devices.amd.lock import hold
from bot.devices.amd.sysfs import read_text
from bot.results import Machine

#: Reading the sensors asks the card's firmware. One card is read each time, however many there are.
LOOK_EVERY_SECONDS = 0.25


@dataclass
class Device:
    """The hardware that a job holds. It is watched for all that casts doubt on samples."""

    machine: Machine
    gpus: list[Gpu] = field(default_factory=list)
    #: The variables that select the GPUs.
    env: dict[str, str] = field(default_factory=dict)
    cpus: frozenset[int] | None = None
    #: Seconds to wait for memory to be released.
    patience: float = 0.0
    #: What was wrong when it was taken.
    first_warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        names = card_names(self.gpus)
        self._watches = [Watch(card, name, self.patience) for card, name in names.items()]
        self._turns, self._next_look = cycle(self._watches), 0.0

    @property
    def warnings(self) -> list[str]:
        return self.first_warnings + [text for watch in self._watches for text in watch.warnings]

    def before_launch(self) -> None:
        """Wait, for a bounded time, until the last launch's GPU memory is released."""
        for watch in self._watches:
            watch.wait_for_memory()

    @contextmanager
    def watching(self, subject: Subject | None) -> Iterator[None]:
        """Note clocks, temperature and throttling while a launch runs."""
        if not (subject and self._watches):
            yield
            return
        for watch in self._watches:
            watch.start_counting()
        ended = threading.Event()
        sampler = threading.Thread(target=self._sample, args=(ended,), daemon=True)
        sampler.start()
        try:
            yield
        finally:
            ended.set()
            sampler.join()
        for watch in self._watches:
            watch.stop_counting(subject)

    def _sample(self, ended: threading.Event) -> None:
        """A card clocks down and cools as soon as a launch ends, so it is read during one."""
        while not ended.wait(self._next_look - time.monotonic()):
            next(self._turns).look()
            self._next_look = time.monotonic() + LOOK_EVERY_SECONDS


@contextmanager
def allot(
    demand: Demand, runner: Runner, host: Host, deadline: float, say: Callable[[str], None]
) -> Iterator[Device]:
    """Hold GPUs that meet the demand. Other jobs are waited for, `deadline` seconds at most."""
    with hold(demand, deadline, say) as gpus:
        yield Device(
            # A launcher's node is not this one, and nothing is known of it.
            machine=Machine() if runner.launcher and not gpus else host.machine(gpus),
            gpus=gpus,
            env=gpu_variables(gpus, host.numbered, [name for name in HIP if name in host.visible]),
            cpus=nearby_cpus(gpus) if runner.pin_cpus else None,
            patience=runner.gpu_wait,
            first_warnings=_wait_until_idle(gpus, runner.gpu_wait, say),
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


def gpu_variables(
    gpus: Sequence[Gpu], numbered: Sequence[Gpu], inherited: Sequence[str] = ()
) -> dict[str, str]:
    """Indices, since a card's partitions can share one UUID. HIP's count within the runtime's.

    Ray refuses to start with the runtime's variable alone.
    """
    if not gpus:
        return {}
    within = dict.fromkeys([HIP[0], *inherited], ",".join(map(str, range(len(gpus)))))
    return {ROCR: ",".join(str(numbered.index(gpu)) for gpu in gpus), **within}


def _wait_until_idle(gpus: Sequence[Gpu], patience: float, say: Callable[[str], None]) -> list[str]:
    names = card_names(gpus)
    if not any(map(sensors.occupation, names)):
        return []
    if patience:
        say(f"Waiting up to {patience:g} s for another program to leave the GPU")
        wait_until(lambda: not any(map(sensors.occupation, names)), patience)
    busy = f"still busy after {patience:g} s" if patience else "busy"
    return [
        f"{name} was {busy} ({signs}), so another program shared it"
        for card, name in names.items()
        if (signs := sensors.occupation(card))
    ]
