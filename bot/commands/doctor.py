"""Whether this machine is ready to be a runner, and the cure for all that is not."""

import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bot.config import Config, Runner
from bot.config.lint import unchecked_lists, unknown_places, unshared_servers
from bot.config.touched import idle_paths
from bot.devices import Demand, Host, Passthrough, demand_of, unknown_gpus
from bot.devices.cpus import nearby_cpus
from bot.devices.gpu import Gpu
from bot.devices.health import HEAT_MARGIN
from bot.errors import InputError
from bot.git import Repo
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
    #: For each runner whose container started, the render nodes or UUIDs of its GPUs.
    containers: dict[str, list[str]]


def describe_machine(host: Host) -> dict[str, Any]:
    machine = host.machine(host.preferred.gpus)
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


def config_problems(config: Config, host: Host, root: Path) -> list[Problem]:
    machines = [host.machine([gpu]) for gpu in host.gpus]
    texts = *unknown_gpus(config, machines), *unknown_places(config), *unchecked_lists(config)
    paths = idle_paths(config, Repo(root).listed(None)) if (root / ".git").exists() else ()
    return [Problem(text) for text in (*texts, *paths, *unshared_servers(config))]


def _describe_gpu(gpu: Gpu, host: Host) -> dict[str, Any]:
    vendor = host.vendors[gpu.vendor]
    return {
        "index": vendor.numbered.index(gpu) if gpu in vendor.numbered else None,
        "vendor": gpu.vendor,
        "model": gpu.model,
        "arch": gpu.arch,
        "compute_units": gpu.compute_units or None,
        "partition": gpu.partition,
        "memory": gpu.memory,
        "address": gpu.card.address,
        "render_node": gpu.render_node,
        "uuid": gpu.uuid,
        "available": gpu in vendor.offered,
    }


def _of_gpus(name: str, runner: Runner, host: Host) -> Iterator[Problem]:
    try:
        demand = demand_of(name, runner, host)
    except InputError as error:
        yield Problem(str(error), fatal=True)
        return
    if demand.count:
        yield from _of_demand(name, demand, runner, host)
    elif demand.shortage and not runner.launcher:
        yield Problem(f"runner {name!r} would measure without a GPU, since {demand.shortage}")


def _of_demand(name: str, demand: Demand, runner: Runner, host: Host) -> Iterator[Problem]:
    vendor = host.vendors[demand.pool[0].vendor]
    for gpu in {gpu.card: gpu for gpu in demand.pool}.values():
        if signs := gpu.card.occupation():
            cure = f"end the program that `{vendor.process_lister}` lists"
            yield Problem(f"{gpu.card_name} is busy ({signs}); {cure}")
        heat = gpu.card.temperature()
        if heat and heat.now >= heat.critical - HEAT_MARGIN:
            hot = f"{gpu.card_name} is at {heat.now:.0f} °C, where it throttles"
            yield Problem(f"{hot}; check its cooling")
        elif cause := gpu.card.emergency():
            yield Problem(f"{gpu.card_name} is throttled by {cause}; check its cooling and power")
    yield from map(Problem, vendor.advice(demand.pool, in_place=not runner.image))
    if runner.pin_cpus and not all(map(nearby_cpus, demand.cards)):
        yield Problem(
            "`pin-cpus` has no effect, since no usable CPU is listed as near the GPU; "
            "widen the runner's CPU set, or remove the key"
        )
    if runner.parallel > demand.width:
        yield Problem(
            f"runner {name!r} has `parallel: {runner.parallel}`, but the cards that it may take "
            f"here are enough for {demand.width}; lower that, or change `gpus`"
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
    if runner.gpus != 0:
        problems = host.vendor_of(runner).engine_problems(engine)
        yield from (Problem(*each) for each in problems)


def _open_in_container(name: str, runner: Runner, host: Host, progress: Progress) -> list[str]:
    """All GPUs that a job could be given. None is locked, since nothing runs on them."""
    gpus = demand_of(name, runner, host).pool
    assert runner.image
    engine, store = Engine.find(runner.engine), Store.of_user()
    store.root.mkdir(parents=True, exist_ok=True)
    image = ensure_image(engine, runner.image, store.root / "image.log", store.images, progress.say)
    progress.status(f"Starting a container of {runner.image}")
    vendor = host.vendor_of(runner)
    passed = vendor.passthrough(gpus, engine) if gpus else Passthrough()
    probe_container(image, runner, passed, vendor.variables(gpus, passed) if gpus else {})
    return [str(gpu.render_node or gpu.uuid) for gpu in gpus]


def _of_place(name: str, runner: Runner) -> Iterator[Problem]:
    for key in ("engine", "mounts", "options"):
        if getattr(runner, key):
            yield Problem(f"runner {name!r} has `{key}` but no `image`; add one, or remove `{key}`")
