"""Running one job on this machine: in place, or in a container."""

import os
import time
from pathlib import Path

from bot.flows.baselines import stored_baseline
from bot.flows.contained import Order, measure_contained, prepare_container
from bot.flows.misspelt import misspelt_gpus
from bot.git import Repo
from bot.measure.job import Job
from bot.measure.progress import Progress
from bot.measure.workspace import open_workspace
from bot.results import Machine, Measurement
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
        warnings: list[str] = []
        past = stored_baseline(job, repo, allotment.machine, warnings.append)
        job = _after(job, time.monotonic() - started)
        order = Order(job=job, workspace=workspace, allotment=allotment, past=past, logs=logs)
        if container is None:
            measurement = order.carry_out(progress)
        else:
            measurement = measure_contained(order, container, host, progress)
    measurement.warnings += warnings
    measurement.warnings += misspelt_gpus(job.request.config, [measurement.head.machine])
    measurement.doubts += _unchecked_budgets(job, allotment.machine)
    return measurement


def _unchecked_budgets(job: Job, machine: Machine) -> list[str]:
    """A GPU that has dropped off the bus, or hides behind a launcher, must not pass in silence."""
    config = job.request.config
    if machine.gpu or config.runners[job.runner].gpus == 0:
        return []
    places = {(job.runner, target.suite, target.benchmark) for target in job.targets}
    chips = {
        budget.gpu
        for budget in config.budgets
        if budget.gpu and any(budget.selects_place(*place) for place in places)
    }
    if not chips:
        return []
    return [
        f"No GPU was found on runner {job.runner}, so the budgets for "
        f"{', '.join(sorted(chips))} were not checked."
    ]


def _after(job: Job, seconds: float) -> Job:
    """The job with time already spent taken off its deadline, since GitHub's limit runs too."""
    config = job.request.config
    left = max(config.deadline - seconds, 1.0)
    request = job.request.model_copy(
        update={"config": config.model_copy(update={"deadline": left})}
    )
    return job.model_copy(update={"request": request})
