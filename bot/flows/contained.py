"""Measuring in a container: the order that goes in, and the measurement that comes out."""

import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from bot.codec import decode, encode
from bot.config import Runner
from bot.errors import InputError
from bot.measure.container import (
    Access,
    RelayedProgress,
    keep_plain_files,
    read_result,
    run_arguments,
    run_container,
    volumes,
)
from bot.measure.container_engine import Engine, one_line
from bot.measure.container_image import ensure_image
from bot.measure.job import Job
from bot.measure.progress import Progress
from bot.measure.session import measure
from bot.measure.workspace import Workspace
from bot.results import Measurement, Run
from bot.rocm.allotment import Allotment, WatchedDevice
from bot.rocm.host import Host, device_nodes

#: How long after its deadline a container is stopped from outside.
OVERTIME_SECONDS = 300


class Order(BaseModel):
    """All that measuring needs, with the commits fetched and the GPUs held."""

    job: Job
    workspace: Workspace
    allotment: Allotment
    past: list[Run]
    logs: Path

    @property
    def result(self) -> Path:
        return self.workspace.root / "measurement.json"

    def carry_out(self, progress: Progress) -> Measurement:
        device = WatchedDevice(self.allotment)
        return measure(self.job, self.workspace, device, self.past, self.logs, progress)


class Container(NamedTuple):
    engine: Engine
    image: str


def prepare_container(runner: Runner, logs: Path, progress: Progress) -> Container | None:
    if runner.image is None:
        return None
    volumes(runner)  # a missing folder should not cost a build
    engine = Engine.find(runner.engine)
    return Container(engine, ensure_image(engine, runner.image, logs / "image.log", progress.say))


def measure_contained(
    order: Order, container: Container, host: Host, progress: Progress
) -> Measurement:
    config, workspace, gpus = order.job.request.config, order.workspace, order.allotment.gpus
    order_file = workspace.root / "order.json"
    inner = order.model_copy(update={"allotment": order.allotment.confined()})
    order_file.write_bytes(inner.model_dump_json().encode())
    folders = [workspace.root, workspace.shared, order.logs]
    access = Access(folders, device_nodes(gpus), host.groups(gpus))
    arguments = run_arguments(container.engine, config.runners[order.job.runner], access)
    command = [*arguments, container.image, "measure", str(order_file)]
    ending = run_container(container.engine, command, config.deadline + OVERTIME_SECONDS, progress)
    keep_plain_files(order.logs)
    if data := read_result(order.result):
        return _vouch_for(data, order)
    if ending.cancelled:
        raise KeyboardInterrupt
    cure = "; it may have run out of memory" if ending.status == 137 else ""
    raise InputError(
        f"the container ended with status {ending.status} and no result{cure}: {ending.output}\n"
        "Check the runner's `image`, `options` and `mounts`; `benchbot doctor` may say more"
    )


def measure_inside(order_file: Path) -> None:
    """The container's side of `measure_contained`."""
    order = decode(Order, order_file.read_bytes(), str(order_file))
    if order.allotment.gpus:
        # The ROCm that counts is the image's.
        machine = replace(order.allotment.machine, rocm=Host.from_env(os.environ).rocm_version)
        order.allotment = replace(order.allotment, machine=machine)
    order.result.write_bytes(encode(order.carry_out(RelayedProgress())))


def _vouch_for(data: bytes, order: Order) -> Measurement:
    """Only the samples have to be taken on trust. All that the host knows, it states itself."""
    try:
        told = decode(Measurement, data, "the container's result")
    except InputError as error:
        raise InputError(one_line(str(error))) from None
    job, request = order.job, order.job.request
    machine = replace(order.allotment.machine, rocm=told.head.machine.rocm)
    targets = set(job.targets)

    def known(run: Run, commit: str | None) -> Run:
        asked = [each for each in run.benchmarks if each.identity in targets]
        return replace(
            run, runner=job.runner, benchmarks=asked, commit=commit, name=None, machine=machine
        )

    return replace(
        told,
        head=known(told.head, request.head),
        base=told.base and known(told.base, request.base),
        past=order.past,
        share=job.share,
        filter=request.filter,
    )
