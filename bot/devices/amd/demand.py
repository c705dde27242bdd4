"""Which GPUs would do for a runner, and the cure when the machine lacks them."""

from collections import Counter
from dataclasses import dataclass
from pathlib import PurePath

from bot.config import Runner
from bot.devices.amd.discovery import Gpu
from bot.devices.amd.host import HIP, RENDER_DEVICES, ROCR, Host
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


def demand_of(name: str, runner: Runner, host: Host) -> Demand:
    if runner.gpus in (0, []) or launches_elsewhere(runner):
        return Demand([], 0)
    try:
        if isinstance(runner.gpus, list):
            demand = _these(runner.gpus, host)
        else:
            demand = _any(runner.gpus or 1, host)
        if not runner.image:
            _check_access(demand, host)
    except InputError as shortage:
        # A launcher may yet find the GPUs on another node.
        if runner.gpus is None or runner.launcher:
            return Demand([], 0, str(shortage))
        raise InputError(f"runner {name!r} needs {_wanted(runner.gpus)}, but {shortage}") from None
    return demand


def launches_elsewhere(runner: Runner) -> bool:
    """Whether the GPUs are another node's. Of an unknown launcher, only `gpus` says otherwise."""
    words = [PurePath(word).name for word in (runner.launcher or "").split()]
    if not words or _SCHEDULERS.intersection(words):
        return bool(words)
    return runner.gpus is None and words[0] not in _WRAPPERS


def _wanted(gpus: int | list[int]) -> str:
    if isinstance(gpus, list):
        return f"GPU {', '.join(map(str, gpus))}"
    return "a GPU" if gpus == 1 else f"{gpus} GPUs of one model"


def _these(indices: list[int], host: Host) -> Demand:
    for index in indices:
        if index >= len(host.numbered) or host.numbered[index] not in host.offered:
            raise InputError(_supply(host))
    return Demand([host.numbered[index] for index in indices], len(indices))


def _any(count: int, host: Host) -> Demand:
    """Always the same kind, the largest, so that a CPU's own graphics never stand in for a card."""
    kinds = Counter(gpu.kind for gpu in host.offered)
    enough = [kind for kind, number in kinds.items() if number >= count]
    if not enough:
        raise InputError(_supply(host))
    return Demand([gpu for gpu in host.offered if gpu.kind == max(enough)], count)


def _check_access(demand: Demand, host: Host) -> None:
    if closed := host.closed_nodes(demand.pool):
        raise InputError(
            f"this user cannot open {closed[0]}; join the group that owns it (usually `render`) "
            "and restart the runner, or in a container pass it with --device and --group-add"
        )


def _supply(host: Host) -> str:
    if not host.gpus and host.has_gpus:
        return (
            "this machine's GPUs are hidden from this process; give its container or job the "
            "devices, or where the engine is a sidecar, list the pod's render nodes in "
            f"{RENDER_DEVICES}"
        )
    if not host.gpus:
        return (
            f"no AMD GPU is listed under {host.sysfs}/class/kfd; load the amdgpu driver, "
            "correct the runner's `labels`, or set `gpus: 0`. "
            "To try it on this machine, `benchbot run --in-place` needs no GPU"
        )
    if not host.numbered:
        return (
            "no render node is in /dev/dri; "
            "start this container with --device /dev/kfd --device /dev/dri"
        )
    listed = ", ".join(f"{host.numbered.index(gpu)} ({gpu.model})" for gpu in host.offered)
    if host.restrictions:
        limits = " and ".join(host.restrictions)
        return f"with {limits} it may use {listed or 'none'}; {_lifting(host)}"
    return f"this machine has only {listed}; correct the runner's `gpus` or `labels`"


def _lifting(host: Host) -> str:
    doubled = [name for name in HIP if name in host.visible and ROCR in host.visible]
    if not doubled:
        return "change that, or `gpus`"
    return (
        f"{doubled[0]} counts within what {ROCR} leaves, so unset {' and '.join(doubled)} "
        "before the runner starts (Slurm sets them all, unless gres.conf has Flags=amd_gpu_env)"
    )
