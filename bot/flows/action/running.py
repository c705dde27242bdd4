"""The run stage: measure one job of a plan. It makes no API request."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from bot.codec import encode
from bot.errors import InputError
from bot.flows.action import handover
from bot.flows.action.plan import Plan
from bot.flows.host import run_job
from bot.github.clone import open_clone
from bot.github.workflow import Workflow
from bot.measure.job import Job
from bot.measure.progress import open_progress
from bot.results import Measurement


@dataclass(frozen=True)
class Prebuilt:
    """Folders of files that an earlier job made for each side."""

    base: Path | None
    head: Path | None


def run_stage(workflow: Workflow, plan: Plan, job: Job, prebuilt: Prebuilt) -> bool:
    """Leaves the measurement, or the reason for having none. False if it was interrupted."""
    folder = handover.folder_for(workflow, plan, job)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / handover.MEASUREMENT).unlink(missing_ok=True)
    with tempfile.TemporaryDirectory(dir=workflow.temp, ignore_cleanup_errors=True) as scratch:
        try:
            measurement = _measure(workflow, job, prebuilt, Path(scratch))
            (folder / handover.MEASUREMENT).write_bytes(encode(measurement))
        except (InputError, OSError) as error:
            (folder / handover.ERROR).write_text(str(error), encoding="utf-8", errors="replace")
            raise InputError(str(error)) from None
        finally:
            handover.copy_logs(Path(scratch, "logs"), folder / "logs")
    return all(each.stopped != "interrupt" for each in measurement.head.benchmarks)


def _measure(workflow: Workflow, job: Job, prebuilt: Prebuilt, output: Path) -> Measurement:
    inputs = {
        "base_input": _folder(workflow, "base-input", prebuilt.base),
        "head_input": _folder(workflow, "head-input", prebuilt.head),
    }
    with open_clone(workflow) as repo, open_progress() as progress:
        for commit in filter(None, (job.request.head, job.request.base)):
            repo.fetch_commit(commit)
        return run_job(job.model_copy(update=inputs), repo, output, progress)


def _folder(workflow: Workflow, name: str, given: Path | None) -> Path | None:
    if given and not (workflow.workspace / given).is_dir():
        raise InputError(f"`{name}`: {given} is not a folder; download the files there first")
    return given and workflow.workspace / given
