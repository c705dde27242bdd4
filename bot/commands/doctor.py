"""Whether this machine is ready to be a runner, and the cure for all that is not."""

import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from bot.config import Config, Runner
from bot.config.lint import unchecked_lists, unknown_places, unshared_servers
from bot.devices import passthrough
from bot.devices.amd import sensors
from bot.devices.amd.allotment import card_names, nearby_cpus
from bot.devices.amd.chips import unknown_gpus
from bot.devices.amd.demand import Demand, demand_of
from bot.devices.amd.discovery import Card, Gpu
from bot.devices.amd.health import HEAT_MARGIN
from bot.devices.amd.host import Host
from bot.errors import InputError
from bot.measure.cache.store import Store
from bot.measure.places.container import volumes
from bot.measure.places.engine import Engine
from bot.measure.places.image import ensure_image
from bot.measure.places.probe import probe_container
from bot.measure.progress import Progress


@dataclass(frozen=True)
class Problem:
    #: What is wrong, and then the cure.
    message: str
    #: A job would not start. Otherwise it would, but its numbers are in doubt.
    fatal: bool = False


@dataclass(frozen=True)
class Findings:
    problems: list[Problem]
    #: For each runner whose container started, the render nodes that were opened in it.
    containers: dict[str, list[str]]


def describe_machine(host: Host) -> dict[str, Any]:
    machine = host.machine(host.gpus)
    gpus = [_describe_gpu(gpu, host) for gpu in host.gpus]
    return {"gpus": gpus, "cpu": machine.cpu, "driver": machine.driver, "rocm": host.rocm_version}


def describe_store() -> dict[str, Any]:
    store = Store.of_user()
    return {"path": str(store.root), "kept": store.size("kept"), "shared": store.size("shared")}


def examine(runners: Mapping[str, Runner], host: Host, progress: Progress) -> Findings:
    problems = [
        Problem(f"{tool} is not on the PATH; install it", fatal=True)
        for tool in ("git", "bash")
        if not shutil.which(tool)
    ]
    containers = {}
    for name, runner in runners.items():
        found = [*_of_gpus(name, runner, host)]
        found += _of_container(runner, host) if runner.image else _of_place(name, runner)
        # Pulling an image takes long, so it waits until all else is in order.
        if runner.image and not any(problem.fatal for problem in found):
            try:
                containers[name] = _open_in_container(name, runner, host, progress)
            except InputError as error:
                found.append(Problem(f"runner {name!r}: {error}", fatal=True))
        problems += found
    return Findings(list(dict.fromkeys(problems)), containers)


def config_problems(config: Config, host: Host) -> list[Problem]:
    machines = [host.machine([gpu]) for gpu in host.gpus]
    texts = *unknown_gpus(config, machines), *unknown_places(config), *unchecked_lists(config)
    return [Problem(text) for text in (*texts, *unshared_servers(config))]


def _describe_gpu(gpu: Gpu, host: Host) -> dict[str, Any]:
    return {
        "index": host.numbered.index(gpu) if gpu in host.numbered else None,
        "model": gpu.model,
        "arch": gpu.arch,
        "compute_units": gpu.compute_units or None,
        "partition": gpu.partition,
        "memory": gpu.memory,
        "address": gpu.card.address,
        "render_node": gpu.render_node,
        "uuid": gpu.uuid,
        "available": gpu in host.offered,
    }


def _of_gpus(name: str, runner: Runner, host: Host) -> Iterator[Problem]:
    try:
        demand = demand_of(name, runner, host)
    except InputError as error:
        yield Problem(str(error), fatal=True)
        return
    if demand.count:
        yield from _of_demand(demand, runner, host)
    elif demand.shortage and not runner.launcher:
        yield Problem(f"runner {name!r} would measure without a GPU, since {demand.shortage}")


def _of_demand(demand: Demand, runner: Runner, host: Host) -> Iterator[Problem]:
    for card, name in card_names(demand.pool).items():
        yield from _of_card(card, name)
    if host.balances_numa:
        yield Problem(
            "Automatic NUMA balancing is on, and stalls GPUs while it moves pages; "
            "run `sysctl kernel.numa_balancing=0`"
        )
    if runner.pin_cpus and not all(nearby_cpus([gpu]) for gpu in demand.pool):
        yield Problem(
            "`pin-cpus` has no effect, since no usable CPU is listed as near the GPU; "
            "widen the runner's CPU set, or remove the key"
        )
    if not (runner.image or host.rocm_version):
        yield Problem(
            f"No ROCm is in {host.rocm_path}, so reports cannot name its version; "
            "set ROCM_PATH, or give the runner an `image`"
        )


def _of_card(card: Card, name: str) -> Iterator[Problem]:
    if signs := sensors.occupation(card):
        yield Problem(f"{name} is busy ({signs}); end the program that `amd-smi process` lists")
    heat = sensors.temperature(card)
    if heat and heat.now >= heat.critical - HEAT_MARGIN:
        yield Problem(f"{name} is at {heat.now:.0f} °C, where it throttles; check its cooling")
    level = sensors.performance_level(card) or ""
    if level == "low" or level.startswith("profile_min"):
        yield Problem(
            f"{name} is held at its lowest clocks; run `amd-smi set --gpu all --perf-level auto`"
        )


def _of_container(runner: Runner, host: Host) -> Iterator[Problem]:
    try:
        volumes(runner)
    except InputError as error:
        yield Problem(str(error), fatal=True)
    try:
        engine = Engine.find(runner.engine)
    except InputError as error:
        yield Problem(str(error), fatal=True)
        return
    if engine.snap:
        yield Problem(engine.cure, fatal=True)
    if not engine.rootless or runner.gpus == 0 or host.lacks_nodes(host.offered):
        return
    if closed := host.closed_nodes(host.offered):
        yield Problem(
            f"Rootless {engine.command} cannot pass on {closed[0]}, which this user cannot open; "
            "add the user to the group that owns it",
            fatal=True,
        )
    elif not engine.podman and (guarded := host.group_only_nodes(host.offered)):
        yield Problem(
            f"Rootless Docker drops the group through which {guarded[0]} is usually opened; "
            "give this user an ACL on the GPU's nodes, or use `engine: podman`"
        )


def _open_in_container(name: str, runner: Runner, host: Host, progress: Progress) -> list[str]:
    """All GPUs that a job could be given. None is locked, since nothing runs on them."""
    gpus = demand_of(name, runner, host).pool
    assert runner.image
    engine, store = Engine.find(runner.engine), Store.of_user()
    store.root.mkdir(parents=True, exist_ok=True)
    image = ensure_image(engine, runner.image, store.root / "image.log", store.images, progress.say)
    progress.status(f"Starting a container of {runner.image}")
    passed = passthrough(host, gpus, rootless=engine.rootless)
    probe_container(image, runner, passed)
    return [gpu.render_node for gpu in gpus]


def _of_place(name: str, runner: Runner) -> Iterator[Problem]:
    for key in ("engine", "mounts", "options"):
        if getattr(runner, key):
            yield Problem(f"runner {name!r} has `{key}` but no `image`; add one, or remove `{key}`")
