"""Running one job on this machine: in place, or in a container."""

import os
import time
from pathlib import Path

from bot.flows.baselines import stored_baseline
from bot.flows.contained import Order, measure_contained, prepare_container
from bot.git import Repo
from bot.measure.job import Job
from bot.measure.progress import Progress
from bot.measure.workspace import open_workspace
from bot.results import Measurement
from bot.rocm.allotment import allot
from bot.rocm.demand import demand_of
from bot.rocm.host import Host


def run_job(job: Job, repo: Repo, output: Path, progress: Progress) -> Measurement:
    """All that needs no GPU is done before the GPU is taken."""
    started = time.monotonic()
    config = job.request.config
    runner = config.runners[job.runner]
    host = Host.from_env(os.environ)
    demand = demand_of(job.runner, runner, host)
    logs = (output / "logs").resolve()
    logs.mkdir(parents=True, exist_ok=True)
    container = prepare_container(runner, logs, progress)
    with (
        open_workspace(job, repo) as workspace,
        allot(demand, runner, host, config.deadline, progress.say) as allotment,
    ):
        past = stored_baseline(job, repo, allotment.machine)
        job = _after(job, time.monotonic() - started)
        order = Order(job=job, workspace=workspace, allotment=allotment, past=past, logs=logs)
        if container is None:
            return order.carry_out(progress)
        return measure_contained(order, container, host, progress)


def _after(job: Job, seconds: float) -> Job:
    """The job with time already spent taken off its deadline, since GitHub's limit runs too."""
    config = job.request.config
    left = max(config.deadline - seconds, 1.0)
    request = job.request.model_copy(
        update={"config": config.model_copy(update={"deadline": left})}
    )
    return job.model_copy(update={"request": request})
