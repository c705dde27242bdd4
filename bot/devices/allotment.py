"""The GPUs and CPUs that one job measures on. It holds them only while it launches."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import cycle

from bot.config import Runner
from bot.devices import lock
from bot.devices.cpus import nearby_cpus, own_cpus
from bot.devices.demand import Demand, launches_elsewhere
from bot.devices.gpu import Card, Gpu
from bot.devices.health import Subject, Watch, wait_until
from bot.devices.host import Host
from bot.devices.vendor import EngineKind, Passthrough, select
from bot.results import Machine

#: Reading the sensors asks the card's firmware. One card is read each time, however many there are.
LOOK_EVERY_SECONDS = 0.25
#: The usual ways to ask for no GPU.
_NO_GPU = ("", "-1")


@dataclass(eq=False)
class Device:
    """The GPUs and CPUs for one benchmark at a time, monitored for signs of noise."""

    machine: Machine
    #: Empty unless they are held.
    gpus: list[Gpu] = field(default_factory=list)
    #: The GPUs' indices, as `doctor` shows them.
    numbers: list[int] = field(default_factory=list)
    #: The variables that select the GPUs: on this machine, and in the job's containers.
    env: dict[str, str] = field(default_factory=dict)
    env_inside: dict[str, str] = field(default_factory=dict)
    cpus: frozenset[int] | None = None
    #: Seconds to wait for memory to be released.
    patience: float = 0.0
    #: Set from another thread, to end any wait.
    cancelled: bool = False

    def __post_init__(self) -> None:
        names = {gpu.card: gpu.card_name for gpu in self.gpus}
        self._watches = [Watch(card, name, self.patience) for card, name in names.items()]
        self._turns, self._next_look = cycle(self._watches), 0.0

    @property
    def warnings(self) -> list[str]:
        return [text for watch in self._watches for text in watch.warnings]

    def before_launch(self) -> None:
        """Wait, for a bounded time, until the last launch's GPU memory is released."""
        for watch in self._watches:
            watch.wait_for_memory(lambda: self.cancelled)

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


class Pool:
    """The GPUs that a job may take. Without any, it lends out devices that have none."""

    def __init__(
        self,
        demand: Demand,
        runner: Runner,
        host: Host,
        engine: EngineKind | None,
        say: Callable[[str], None],
    ) -> None:
        self._demand, self._runner, self._host, self._say = demand, runner, host, say
        self._vendor = host.vendors[demand.pool[0].vendor] if demand.pool else None
        #: A side's container is started before any card is taken, so it gets them all.
        self.passthrough = Passthrough()
        self._inside = None
        if engine and self._vendor:
            self.passthrough = self._inside = self._vendor.passthrough(demand.pool, engine)
        #: How many devices can be lent at once. It is 1 if benchbot does not control the GPUs.
        self.width = runner.parallel
        if launches_elsewhere(runner) or (demand.shortage and host.has_gpus):
            self.width = 1
        elif demand.count:
            self.width = min(self.width, demand.width)
        # Jobs take the first cards first, so a build is least in the way on the last.
        seen = demand.pool[-demand.count :]
        # A launcher's node is not this one, and nothing is known of it.
        machine = Machine() if runner.launcher and not seen else host.machine(seen)
        if seen:
            machine = replace(machine, pinned_cpus=len(self._cpus(seen)))
        #: For builds: they see GPUs of the right model, and hold none.
        self.unheld = Device(
            machine, env=self._variables(seen), env_inside=self._variables(seen, self._inside)
        )
        #: The variable that chooses among the GPUs.
        self.selector = self._vendor.selector if self._vendor else None
        self._kinds = {gpu.kind for gpu in demand.pool}
        self._held: dict[Device, ExitStack] = {}
        self._lent: list[Device] = []
        self._warnings: list[str] = []
        #: The cards that another program was found on, and that were used all the same.
        self._shared: set[Card] = set()

    @property
    def warnings(self) -> list[str]:
        seen = (text for device in self._lent for text in device.warnings)
        return list(dict.fromkeys([*self._warnings, *seen]))

    def warn(self, text: str) -> None:
        self._warnings.append(text)

    def runner_env(self, env: Mapping[str, str]) -> dict[str, str]:
        """Without the selector that named this pool. Each device sets its own."""
        spent = self.selector if self._demand.named_by_env else None
        return {name: value for name, value in env.items() if name != spent}

    def misdirection(self, env: Mapping[str, str], *, is_here: bool) -> str | None:
        """Why a launch with `env` would not run on the model that the report names, and the cure.

        The config may narrow the GPUs, or hide them all on purpose.
        """
        if not self._vendor:
            return None
        inside = None if is_here else self._inside
        choices = self._vendor.choices(env)
        given = self.unheld.env if is_here else self.unheld.env_inside
        names = [name for name, value in choices.items() if value != given.get(name)]
        if not names or any(choices[name].strip() in _NO_GPU for name in names):
            return None
        first, *within = choices.values()
        reached = reduce(select, within, select(self._vendor.counted(inside), first))
        others = [gpu for gpu in reached if gpu.kind not in self._kinds]
        if reached and not others:
            return None
        where = f"the {others[0].model}" if others else "no GPU"
        return (
            f"with the {' and '.join(names)} that `env` sets, a launch sees {where} in place of "
            "the job's. Choose GPUs with the runner's `gpus`"
        )

    def take(self, seconds: float) -> Device:
        """Blocks, so call it only with no card held, to avoid deadlock. Raises GpuWaitError."""
        with ExitStack() as held:
            gpus = lock.wait_for(self._demand, held, seconds, self._say) if self._vendor else []
            self._wait_until_idle([gpu for gpu in gpus if gpu.card not in self._shared])
            return self._lend(gpus, held.pop_all())

    def take_if_free(self, numbers: Collection[int] = ()) -> Device | None:
        """Never blocks. Skips busy cards, unless this job has already had to use one.

        With `numbers`, it takes no other GPUs than those.
        """
        held, demand = ExitStack(), self._demand
        if not self._vendor:
            return self._lend([], held)
        if numbers:
            demand = replace(demand, pool=[e for e in demand.pool if self._number(e) in numbers])
            if len(demand.pool) < demand.count:
                return None
        if not (gpus := lock.take_if_free(demand, held, only_idle=not self._shared)):
            return None
        self._note_busy([gpu for gpu in gpus if gpu.card not in self._shared], "busy")
        return self._lend(gpus, held)

    def give_back(self, device: Device) -> None:
        self._held.pop(device).close()

    def retire(self, device: Device) -> None:
        """Give it back, and never take its cards again."""
        cards = {gpu.card for gpu in device.gpus}
        left = [gpu for gpu in self._demand.pool if gpu.card not in cards]
        self._demand = replace(self._demand, pool=left)
        self.give_back(device)

    def close(self) -> None:
        for device in list(self._held):
            self.give_back(device)

    def _lend(self, gpus: list[Gpu], held: ExitStack) -> Device:
        if gpus and not self._lent:
            level = gpus[0].card.performance_level()
            self.unheld.machine = replace(self.unheld.machine, performance_level=level)
        device = Device(
            machine=self.unheld.machine,
            gpus=gpus,
            numbers=list(map(self._number, gpus)),
            env=self._variables(gpus),
            env_inside=self._variables(gpus, self._inside),
            cpus=self._cpus(gpus) or None,
            patience=self._runner.gpu_wait,
        )
        self._held[device] = held
        self._lent.append(device)
        return device

    def _number(self, gpu: Gpu) -> int:
        return self._host.vendors[gpu.vendor].numbered.index(gpu)

    def _variables(self, gpus: list[Gpu], inside: Passthrough | None = None) -> dict[str, str]:
        return self._vendor.variables(gpus, inside) if self._vendor else {}

    def _cpus(self, gpus: list[Gpu]) -> frozenset[int]:
        """Empty if launches are not pinned."""
        if not (self._runner.pin_cpus and self._vendor):
            return frozenset()
        if self.width == 1:
            return frozenset().union(*(nearby_cpus(gpu.card) for gpu in gpus))
        among = list(dict.fromkeys(gpu.card for gpu in self._vendor.offered))
        return frozenset().union(*(own_cpus(g.card, among, self._host.sysfs) for g in gpus))

    def _wait_until_idle(self, gpus: list[Gpu]) -> None:
        def is_idle() -> bool:
            return not any(gpu.card.occupation() for gpu in gpus)

        if is_idle():
            return
        if patience := self._runner.gpu_wait:
            self._say(f"Waiting up to {patience:g} s for another program to leave the GPU")
            wait_until(is_idle, patience)
        self._note_busy(gpus, f"still busy after {patience:g} s" if patience else "busy")

    def _note_busy(self, gpus: list[Gpu], busy: str) -> None:
        for gpu in gpus:
            if gpu.card not in self._shared and (signs := gpu.card.occupation()):
                self._shared.add(gpu.card)
                self.warn(f"{gpu.card_name} was {busy} ({signs}), so another program shared it")
