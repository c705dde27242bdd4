"""Which GPUs satisfy a runner, and how to fix it when the machine lacks them."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import PurePath

from bot.config import Runner
from bot.devices.gpu import Card, Gpu
from bot.devices.host import Host
from bot.devices.vendor import Vendor, select
from bot.errors import InputError

#: Launchers that are known to reach another node, and those that are known to stay on this one.
_SCHEDULERS = {
    "srun",
    "salloc",
    "sbatch",
    "flux",
    "jsrun",
    "bsub",
    "qrsh",
    "qsub",
    "ssh",
    "kubectl",
}
_WRAPPERS = {"numactl", "taskset", "nice", "chrt", "ionice", "setarch"}


@dataclass(frozen=True)
class Demand:
    """Any `count` of `pool`."""

    pool: list[Gpu]
    count: int
    #: Why a runner that can do without a GPU gets none, and the cure.
    shortage: str | None = None
    #: The runner's `env` named the pool, through the vendor's selector.
    named_by_env: bool = False

    @property
    def cards(self) -> list[Card]:
        return list(dict.fromkeys(gpu.card for gpu in self.pool))

    @property
    def width(self) -> int:
        """How many lanes the pool can fill. A partitioned card is still held as a whole."""
        per_card = len(self.pool) // len(self.cards)
        return max(len(self.cards) // math.ceil(self.count / per_card), 1)

    def problem_in_place(self, host: Host) -> str | None:
        """Why this user cannot use the GPUs outside a container, and the cure."""
        return host.vendors[self.pool[0].vendor].access_problem(self.pool) if self.pool else None


def demand_of(name: str, runner: Runner, host: Host) -> Demand:
    if runner.gpus in (0, []) or launches_elsewhere(runner):
        return Demand([], 0)
    vendor = host.vendor_of(runner)
    try:
        if isinstance(runner.gpus, list):
            demand = _these(runner.gpus, vendor)
        elif named := _named_by_env(runner, vendor):
            demand = _any(runner.gpus, named, vendor) if runner.gpus else Demand(named, len(named))
            demand = replace(demand, named_by_env=True)
        else:
            demand = _any(runner.gpus or 1, vendor.offered, vendor)
        if not runner.image and (problem := demand.problem_in_place(host)):
            raise InputError(problem)
    except InputError as shortage:
        # A launcher may yet find the GPUs on another node.
        if (runner.gpus is None and not runner.vendor) or runner.launcher:
            return Demand([], 0, str(shortage))
        wanted = _wanted(runner.gpus or 1)
        raise InputError(f"runner {name!r} needs {wanted}, but {shortage}") from None
    return demand


def launches_elsewhere(runner: Runner) -> bool:
    """Whether launches run on another node. Assumed for unknown launchers without `gpus`."""
    words = [PurePath(word).name for word in (runner.launcher or "").split()]
    if not words or _SCHEDULERS.intersection(words):
        return bool(words)
    return runner.gpus is None and words[0] not in _WRAPPERS


def _wanted(gpus: int | list[int]) -> str:
    if isinstance(gpus, list):
        return f"GPU {', '.join(map(str, gpus))}"
    return "a GPU" if gpus == 1 else f"{gpus} GPUs of one model"


def _these(indices: list[int], vendor: Vendor) -> Demand:
    offered = {vendor.numbered.index(gpu): gpu for gpu in vendor.offered}
    if not offered.keys() >= set(indices):
        raise InputError(_supply(vendor))
    return Demand([offered[index] for index in indices], len(indices))


def _named_by_env(runner: Runner, vendor: Vendor) -> list[Gpu]:
    """Otherwise commands would run on these while other cards are held, watched and recorded."""
    named = select(vendor.numbered, runner.env.get(vendor.selector, ""))
    is_enough = not isinstance(runner.gpus, int) or len(named) >= runner.gpus
    return named if is_enough and all(gpu in vendor.offered for gpu in named) else []


def _any(count: int, among: list[Gpu], vendor: Vendor) -> Demand:
    """Always pick the largest kind, so that integrated graphics never replace a real card."""
    kinds = Counter(gpu.kind for gpu in among)
    enough = [kind for kind, number in kinds.items() if number >= count]
    if not enough:
        raise InputError(_supply(vendor))
    return Demand([gpu for gpu in among if gpu.kind == max(enough)], count)


def _supply(vendor: Vendor) -> str:
    return (
        vendor.restriction()
        or f"this machine has only {vendor.listed()}; correct the runner's `gpus` or `labels`"
    )
