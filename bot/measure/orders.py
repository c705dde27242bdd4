"""Carrying out a measurement where the runner wants it: in place, or in a container."""

import os
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from bot.codec import decode, encode
from bot.errors import InputError
from bot.job import Job, Recipe
from bot.measure import container
from bot.measure.container_engine import Engine, one_line
from bot.measure.container_gpus import device_groups, gpus_to_pass
from bot.measure.progress import Progress
from bot.measure.session import build_base, measure
from bot.measure.workspace import Workspace
from bot.results import Measurement, Run
from bot.rocm.allotment import Allotment
from bot.rocm.host import Host, device_nodes

#: How long after its deadline a container is stopped from outside.
GRACE_SECONDS = 300


class Order(BaseModel):
    """All that it takes to measure, as the host hands it to a container."""

    task: Literal["measure", "build base"] = "measure"
    job: Job
    workspace: Workspace
    allotment: Allotment
    past: list[Run] = []
    logs: Path

    @property
    def result(self) -> Path:
        return self.workspace.root / "measurement.json"


@dataclass(frozen=True)
class Image:
    engine: Engine
    tag: str


def carry_out(order: Order, image: Image | None, progress: Progress) -> Measurement:
    job, workspace, allotment = order.job, order.workspace, order.allotment
    if image:
        return _in_container(order, image, progress)
    if order.task == "build base":
        return build_base(job, workspace, allotment, order.logs, progress)
    return measure(job, workspace, allotment, order.past, order.logs, progress)


def carry_out_inside_container(order_file: Path) -> None:
    order = decode(Order, order_file.read_bytes(), str(order_file))
    if order.allotment.gpus:
        # The ROCm that counts is the image's.
        machine = replace(order.allotment.machine, rocm=Host.from_env(os.environ).rocm_version)
        order.allotment = replace(order.allotment, machine=machine)
    order.result.write_bytes(encode(carry_out(order, None, container.RelayedProgress())))


def _in_container(order: Order, image: Image, progress: Progress) -> Measurement:
    job, workspace, gpus = order.job, order.workspace, order.allotment.gpus
    order_file = workspace.root / "order.json"
    for earlier in order_file, order.result:
        earlier.unlink(missing_ok=True)
    host = Host.from_env(os.environ)
    present = gpus_to_pass(image.engine, host, gpus)
    inner = order.model_copy(update={"allotment": order.allotment.confined(present)})
    order_file.write_bytes(inner.model_dump_json().encode())
    folders = [*workspace.writable, order.logs]
    groups = device_groups(image.engine, image.tag, host, present)
    access = container.Access(folders, device_nodes(present), groups, workspace.read_only)
    arguments = container.run_arguments(image.engine, job.runner_settings, access)
    command = [*arguments, image.tag, "measure", str(order_file)]
    ended = container.run_container(
        image.engine, command, max(job.seconds_left, 0) + GRACE_SECONDS, progress
    )
    container.keep_plain_files(order.logs)
    if data := container.read_result(order.result):
        return _checked_result(data, order)
    if ended.cancelled:
        raise KeyboardInterrupt
    cure = "; it may have run out of memory" if ended.status == 137 else ""
    raise InputError(
        f"the container ended with status {ended.status} and no result{cure}: {ended.output}\n"
        f"{image.engine.cure}. `benchbot doctor` may say more"
    )


def _checked_result(data: bytes, order: Order) -> Measurement:
    """Only the samples have to be taken on trust. All that the host knows, it states itself."""
    try:
        told = decode(Measurement, data, "the container's result")
    except InputError as error:
        raise InputError(one_line(str(error))) from None
    job, targets = order.job, set(order.job.own(told.found))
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
        chosen=list(job.chosen),
        removed=job.removed,
    )
