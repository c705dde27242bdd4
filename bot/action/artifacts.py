"""The folder that the run jobs upload and the report job downloads.

It holds `PLAN/JOB/ATTEMPT/`, so that results of different plans, jobs and attempts never collide.
A pull request's code ran beside these files, so everything in them is validated.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from bot.action.plan import Plan
from bot.codec import decode, encode
from bot.compare.runs import LostJob
from bot.config.fields import NAME
from bot.errors import InputError
from bot.github.runner_changes import mark_unapplied
from bot.github.workflow import Workflow
from bot.kernel_results import SuiteKernels
from bot.results import BenchmarkRun, Measurement, Target
from bot.shards import Shard, finds_files
from bot.trace_results import Profile

T = TypeVar("T")

#: Written instead of a measurement; it says why the job could not start.
ERROR = "error.txt"
#: The outputs of rechecks and probes. It is outside the logs folder, which a container can write.
STEPS = "steps"
MAX_BYTES = 128 << 20
MAX_TOTAL_BYTES = 1 << 30
MAX_LOG_BYTES = 128 << 20
#: Limited, since each removed suite can get a status.
MAX_REMOVED_SUITES = 100


@dataclass
class Collected:
    measurements: list[Measurement] = field(default_factory=list)
    #: The jobs that the measurements came from.
    finished: list[Shard] = field(default_factory=list)
    lost: list[LostJob] = field(default_factory=list)

    @property
    def unfinished(self) -> set[str]:
        """The suites with a job that was lost, or cancelled before it had measured them."""
        cancelled = set[str]().union(*(each.interrupted for each in self.measurements))
        return cancelled.union(*(job.suites for job in self.lost))

    def measured(self, suite: str | None = None) -> int:
        """When the last job of the suite, or of any, ended. In milliseconds since the epoch."""
        results = (each for each in self.measurements if suite in (None, *each.suites))
        dates = (each.head.date for each in results if each.head.date)
        return max((round(date.timestamp() * 1000) for date in dates), default=0)

    @property
    def yielding(self) -> list[BenchmarkRun]:
        """Head's benchmarks that gave a row or a failure. A filter can leave one with neither."""
        runs = (each for result in self.measurements for each in result.head.benchmarks)
        return [each for each in runs if each.rows or each.failures]


def folder_for(workflow: Workflow, plan: Plan, job: Shard) -> Path:
    return _attempts(workflow, plan, job) / str(workflow.attempt)


def write(folder: Path, result: object) -> None:
    (folder / _file_name(type(result))).write_bytes(encode(result))


def copy_logs(source: Path, target: Path) -> None:
    """Copy the logs of a job and its steps. Only plain files, and only the end of a long one.

    Code in the container can write among them, and the upload would follow a link to any file of
    the host. It would also fail as a whole over one name that Windows does not allow.
    """
    target.mkdir(exist_ok=True)
    logs = list(filter(_is_plain, (*source.glob("logs/*"), *source.glob(f"{STEPS}/*/logs/*"))))
    for path in logs:
        room = MAX_LOG_BYTES // len(logs)
        name = ".".join((*path.relative_to(source).parts[1:-2], path.name))
        with suppress(OSError), path.open("rb") as file:  # a bad log must not fail the job
            file.seek(max(path.stat().st_size - room, 0))
            (target / re.sub(r"[^\w.=+ -]", "_", name)).write_bytes(file.read(room))


def collect(workflow: Workflow, plan: Plan) -> Collected:
    collected = Collected()
    for job in plan.shards:
        try:
            measurement = read(workflow, plan, job, Measurement)
            collected.measurements.append(_checked(measurement, plan, job))
            collected.finished.append(job)
        except InputError as error:
            collected.lost.append(LostJob(job.runner, job.suites, f"the job {job.name} {error}"))
    return collected


def _attempts(workflow: Workflow, plan: Plan, job: Shard) -> Path:
    return workflow.temp / "benchbot-results" / plan.id / plan.key_of(job)


def _file_name(kind: type) -> str:
    return f"{kind.__name__.lower()}.json"


def read(workflow: Workflow, plan: Plan, job: Shard, kind: type[T]) -> T:
    """The result of the job's latest attempt. Callers put the job's name before an error's text."""
    attempts = _attempts(workflow, plan, job)
    limit = min(MAX_BYTES, MAX_TOTAL_BYTES // len(plan.shards))
    numbered = [each for each in attempts.glob("*") if each.name.isdecimal()]
    if latest := max(numbered, key=lambda each: int(each.name), default=None):
        if (data := _start_of(latest / _file_name(kind), limit + 1)) is not None:
            if len(data) > limit:
                raise InputError(f"gave a result of more than {limit >> 20} MiB")
            try:
                return decode(kind, data, "it")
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


def check_explanations(kernels: list[SuiteKernels], profiles: list[Profile], job: Shard) -> None:
    """Check that they belong to this job. Decoding has checked their figures and lengths."""
    suites = [each.suite for each in kernels]
    traced = [Target(each.suite, each.benchmark, each.variant) for each in profiles]
    if (
        {each.runner for each in kernels}.union(each.runner for each in profiles) - {job.runner}
        or len(set(suites) & set(job.suites)) < len(suites)
        or len(set(filter(job.covers, traced))) < len(traced)
    ):
        raise InputError("gave a result for other kernels than its own")


def _checked(measurement: Measurement, plan: Plan, job: Shard) -> Measurement:
    """Check that the result is of the planned work, and apply the plan's filter and share."""
    targets = job.own(measurement.found)
    if not all(finds_files(plan.config, each) for each in measurement.found):
        raise InputError("gave a result for other benchmarks than its own")
    for run, commit in (measurement.head, plan.head), (measurement.base, plan.base):
        if run is None:
            continue
        if (run.runner, run.commit, run.dirty) != (job.runner, commit, False):
            raise InputError("gave a result for another runner or commit")
        measured = [each.target for each in run.benchmarks]
        if len(set(measured)) < len(measured) or not set(measured) <= set(targets):
            raise InputError("gave a result for other benchmarks than its own")
    checked = [each.suite for each in measurement.kernel_checks]
    if len(measurement.head.benchmarks) < len(targets) or checked != list(job.kernel_checks):
        raise InputError("gave a result that lacks some of its benchmarks")
    check_explanations(measurement.kernels, measurement.profiles, job)
    gone = set(measurement.removed_suites) - plan.config.suites.keys()
    if len(gone) > MAX_REMOVED_SUITES or not all(map(NAME.fullmatch, gone)):
        raise InputError("gave a result that names suites which cannot exist")
    others = plan.config.suites.keys() - plan.runners_by_suite.keys()
    measurement.removed = [target for target in measurement.removed if target.suite not in others]
    measurement.removed_checks = [suite for suite in measurement.removed_checks if suite in gone]
    unapplied = {s: why for s in job.suites if (why := plan.unapplied.get(s, {}).get(job.runner))}
    mark_unapplied(measurement, unapplied)
    return replace(measurement, share=job.share, filter=plan.filter, chosen=plan.chosen)
