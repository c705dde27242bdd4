"""The folder that the run jobs upload and the report job downloads.

It holds `PLAN/JOB/ATTEMPT/`, so that results of different plans, jobs and attempts never collide.
A pull request's code ran beside these files, so nothing in them is believed unchecked.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.codec import decode
from bot.errors import InputError
from bot.flows.action.plan import Plan, job_key
from bot.github.workflow import Workflow
from bot.measure.job import Job
from bot.results import Measurement
from bot.verdict.compare import LostJob

MEASUREMENT = "measurement.json"
#: In place of a measurement: why the job could not start.
ERROR = "error.txt"
MAX_BYTES = 128 << 20
MAX_TOTAL_BYTES = 1 << 30
MAX_LOG_BYTES = 128 << 20


@dataclass
class Collected:
    measurements: list[Measurement] = field(default_factory=list)
    lost: list[LostJob] = field(default_factory=list)


def folder_for(workflow: Workflow, plan: Plan, job: Job) -> Path:
    return _attempts(workflow, plan, job) / str(workflow.attempt)


def copy_logs(source: Path, target: Path) -> None:
    """Plain files only, and of a long one its end.

    Code in the container can write to `source`, and the upload would follow a link to any file of
    the host. It would also fail as a whole over one name that Windows does not allow.
    """
    target.mkdir(exist_ok=True)
    logs = [path for path in source.glob("*") if _is_plain(path)]
    for path in logs:
        room = MAX_LOG_BYTES // len(logs)
        with suppress(OSError), path.open("rb") as file:  # no log is worth the measurement
            file.seek(max(path.stat().st_size - room, 0))
            (target / re.sub(r"[^\w.=+ -]", "_", path.name)).write_bytes(file.read(room))


def collect(workflow: Workflow, plan: Plan) -> Collected:
    collected = Collected()
    limit = min(MAX_BYTES, MAX_TOTAL_BYTES // len(plan.jobs))
    for job in plan.jobs:
        try:
            measurement = _read(_attempts(workflow, plan, job), limit)
            collected.measurements.append(_checked(measurement, job))
        except InputError as error:
            suites = list(dict.fromkeys(target.suite for target in job.targets))
            collected.lost.append(LostJob(job.runner, suites, f"the job {job.name} {error}"))
    return collected


def _attempts(workflow: Workflow, plan: Plan, job: Job) -> Path:
    return workflow.temp / "benchbot-results" / plan.id / job_key(job)


def _read(attempts: Path, limit: int) -> Measurement:
    numbered = [each for each in attempts.glob("*") if each.name.isdecimal()]
    if latest := max(numbered, key=lambda each: int(each.name), default=None):
        if (data := _start_of(latest / MEASUREMENT, limit + 1)) is not None:
            if len(data) > limit:
                raise InputError(f"gave a result of more than {limit >> 20} MiB")
            try:
                return decode(Measurement, data, "it")
            except InputError as error:
                raise InputError(f"gave a result, but {str(error)[:300]}") from None
        if reason := _start_of(latest / ERROR, 1000):
            raise InputError(f"failed: {reason.decode(errors='replace')}")
    raise InputError("gave no result: it was cancelled, timed out or lost its runner")


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _start_of(path: Path, size: int) -> bytes | None:
    if not _is_plain(path):
        return None
    with path.open("rb") as file:
        return file.read(size)


def _checked(measurement: Measurement, job: Job) -> Measurement:
    """The result, if it is of the planned work, on the plan's terms."""
    request = job.request
    for run, commit in (measurement.head, request.head), (measurement.base, request.base):
        if run is None:
            continue
        if (run.runner, run.commit, run.dirty) != (job.runner, commit, False):
            raise InputError("gave a result for another runner or commit")
        measured = [each.identity for each in run.benchmarks]
        if len(set(measured)) < len(measured) or not set(measured) <= set(job.targets):
            raise InputError("gave a result for other benchmarks than its own")
    if len(measurement.head.benchmarks) < len(job.targets):
        raise InputError("gave a result that lacks some of its benchmarks")
    return replace(measurement, share=job.share, filter=request.filter)
