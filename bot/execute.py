"""A job in, a measurement out: take the GPU, and measure in place or in a container."""

import os
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

from pydantic import BaseModel

from bot.codec import decode, encode
from bot.errors import InputError
from bot.git import Repo
from bot.history.baselines import stored_baseline
from bot.job import Job, Recipe
from bot.measure import container
from bot.measure.container_engine import Engine, one_line
from bot.measure.container_image import ensure_image
from bot.measure.progress import Progress
from bot.measure.session import measure
from bot.measure.workspace import Workspace, open_workspace
from bot.results import Machine, Measurement, Run
from bot.rocm.allotment import Allotment, allot
from bot.rocm.chips import unknown_gpus
from bot.rocm.demand import demand_of
from bot.rocm.host import Host, device_nodes

#: How long after its deadline a container is stopped from outside.
GRACE_SECONDS = 300


class Order(BaseModel):
    """The arguments of `measure`, as the host hands them to a container."""

    job: Job
    workspace: Workspace
    allotment: Allotment
    past: list[Run]
    logs: Path

    @property
    def result(self) -> Path:
        return self.workspace.root / "measurement.json"


def execute(job: Job, repo: Repo, output: Path, progress: Progress) -> Measurement:
    """Logs go under `output`. All that needs no GPU is done before the GPU is taken."""
    runner, host = job.runner_settings, Host.from_env(os.environ)
    demand = demand_of(job.runner, runner, host)
    logs = (output / "logs").resolve()
    logs.mkdir(parents=True, exist_ok=True)
    if runner.image:
        container.volumes(runner)  # a missing folder should not cost a build
        engine = Engine.find(runner.engine)
        image = ensure_image(engine, runner.image, logs / "image.log", progress.say)
    warnings: list[str] = []
    with (
        open_workspace(job, repo) as workspace,
        allot(demand, runner, host, max(job.seconds_left, 1.0), progress.say) as allotment,
    ):
        past = stored_baseline(job, repo, allotment.machine, warnings.append)
        if runner.image:
            order = Order(job=job, workspace=workspace, allotment=allotment, past=past, logs=logs)
            measurement = _measure_in_container(order, engine, image, host, progress)
        else:
            measurement = measure(job, workspace, allotment, past, logs, progress)
    measurement.warnings += [*warnings, *unknown_gpus(job.config, [measurement.head.machine])]
    measurement.doubts += _unchecked_budgets(job, allotment.machine)
    return measurement


def _measure_in_container(
    order: Order, engine: Engine, image: str, host: Host, progress: Progress
) -> Measurement:
    job, workspace, gpus = order.job, order.workspace, order.allotment.gpus
    order_file = workspace.root / "order.json"
    inner = order.model_copy(update={"allotment": order.allotment.confined()})
    order_file.write_bytes(inner.model_dump_json().encode())
    folders = [workspace.root, workspace.shared, order.logs]
    access = container.Access(folders, device_nodes(gpus), host.groups(gpus))
    arguments = container.run_arguments(engine, job.runner_settings, access)
    command = [*arguments, image, "measure", str(order_file)]
    ended = container.run_container(
        engine, command, max(job.seconds_left, 0) + GRACE_SECONDS, progress
    )
    container.keep_plain_files(order.logs)
    if data := container.read_result(order.result):
        return _checked_result(data, order)
    if ended.cancelled:
        raise KeyboardInterrupt
    cure = "; it may have run out of memory" if ended.status == 137 else ""
    raise InputError(
        f"the container ended with status {ended.status} and no result{cure}: {ended.output}\n"
        "Check the runner's `image`, `options` and `mounts`; `benchbot doctor` may say more"
    )


def measure_inside_container(order_file: Path) -> None:
    order = decode(Order, order_file.read_bytes(), str(order_file))
    allotment, progress = order.allotment, container.RelayedProgress()
    if allotment.gpus:
        # The ROCm that counts is the image's.
        machine = replace(allotment.machine, rocm=Host.from_env(os.environ).rocm_version)
        allotment = replace(allotment, machine=machine)
    measurement = measure(order.job, order.workspace, allotment, order.past, order.logs, progress)
    order.result.write_bytes(encode(measurement))


def _checked_result(data: bytes, order: Order) -> Measurement:
    """Only the samples have to be taken on trust. All that the host knows, it states itself."""
    try:
        told = decode(Measurement, data, "the container's result")
    except InputError as error:
        raise InputError(one_line(str(error))) from None
    job, targets = order.job, set(order.job.targets)
    machine = replace(order.allotment.machine, rocm=told.head.machine.rocm)

    def known(run: Run, recipe: Recipe) -> Run:
        asked = [each for each in run.benchmarks if each.target in targets]
        return replace(
            run,
            runner=job.runner,
            benchmarks=asked,
            commit=recipe.commit,
            name=None,
            date=datetime.now(timezone.utc),
            machine=machine,
        )

    return replace(
        told,
        head=known(told.head, job.head),
        base=known(told.base, job.base) if told.base and job.base else None,
        past=order.past,
        share=job.share,
        filter=job.filter,
        removed=job.removed,
    )


def _unchecked_budgets(job: Job, machine: Machine) -> list[str]:
    """A GPU that has dropped off the bus, or hides behind a launcher, must not pass in silence."""
    if machine.gpu or job.runner_settings.gpus == 0:
        return []
    places = {target.on(job.runner) for target in job.targets}
    chips = {b.gpu for b in job.config.budgets if b.gpu and any(map(b.selects_place, places))}
    if not chips:
        return []
    return [
        f"No GPU was found on runner {job.runner}, so the budgets for "
        f"{', '.join(sorted(chips))} were not checked."
    ]
