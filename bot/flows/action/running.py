"""The run stage: measure one job of a plan. It makes no API request."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from bot.config import Selector
from bot.errors import InputError
from bot.flows.action import handover
from bot.flows.action.plan import Plan, Search
from bot.flows.host import run_job
from bot.git import Repo
from bot.github.clone import fetch_range, open_clone
from bot.github.workflow import Workflow
from bot.measure.job import Job
from bot.measure.progress import Progress, open_progress
from bot.results import Run


@dataclass(frozen=True)
class Prebuilt:
    """Folders of files that an earlier job made for each side."""

    base: Path | None
    head: Path | None


def run_stage(workflow: Workflow, plan: Plan, job: Job, prebuilt: Prebuilt) -> bool:
    """Leaves its results, or the reason for having none. False if it was interrupted."""
    folder = handover.folder_for(workflow, plan, job)
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.glob("*.json"):
        stale.unlink()
    with tempfile.TemporaryDirectory(dir=workflow.temp, ignore_cleanup_errors=True) as scratch:
        try:
            job = _with_inputs(workflow, job, prebuilt)
            with open_clone(workflow) as repo, open_progress() as progress:
                work = _Work(job, repo, Path(scratch), folder, progress)
                if plan.search:
                    return work.bisect(plan.search)
                if plan.pull is None:
                    return work.measure_main()
                return work.measure(job) is not None
        except (InputError, OSError) as error:
            (folder / handover.ERROR).write_text(str(error), encoding="utf-8", errors="replace")
            raise InputError(str(error)) from None
        finally:
            handover.copy_logs(Path(scratch), folder / "logs")


@dataclass(frozen=True)
class _Work:
    job: Job
    repo: Repo
    scratch: Path
    #: What is handed to the report.
    folder: Path
    progress: Progress

    @property
    def _steps(self) -> Path:
        return self.scratch / handover.STEPS

    def measure(self, job: Job) -> Run | None:
        """Head's run, unless it was interrupted."""
        for commit in filter(None, (job.request.head, job.request.base)):
            self.repo.fetch_commit(commit)
        measurement = run_job(job, self.repo, self.scratch, self.progress)
        handover.write(self.folder, measurement)
        return None if measurement.interrupted else measurement.head

    def measure_main(self) -> bool:
        """Head alone is handed over first. It is what is stored, however the suspects turn out."""
        from bot.flows.postsubmit import Investigation

        investigation = Investigation(self.job, self.repo, self._steps, self.progress)
        alone = self.job.request.model_copy(update={"base": None})
        if (fresh := self.measure(self.job.model_copy(update={"request": alone}))) is None:
            return False
        unfinished = f"The job {self.job.name} could not look into all of its suspects"
        try:
            investigation.look_into(fresh)
        except InputError as error:
            investigation.inquiry.warnings.append(f"{unfinished}: {error}")
        except KeyboardInterrupt:
            investigation.inquiry.warnings.append(f"{unfinished}: it was interrupted")
            return False
        finally:
            handover.write(self.folder, investigation.inquiry)
        return True

    def bisect(self, search: Search) -> bool:
        from bot.flows.bisect import bisect

        job, rows = self.job, Selector(row=search.row)
        if job.head_input or job.base_input:
            raise InputError("a bisection builds each commit itself, so it takes no prebuilt files")
        assert job.request.base
        fetch_range(self.repo, job.request.base, job.request.head)
        result = bisect(job, self.repo, rows, search.seconds, self._steps, self.progress)
        handover.write(self.folder, result)
        return result.outcome != "interrupt"


def _with_inputs(workflow: Workflow, job: Job, prebuilt: Prebuilt) -> Job:
    inputs = {
        "base_input": _folder(workflow, "base-input", prebuilt.base),
        "head_input": _folder(workflow, "head-input", prebuilt.head),
    }
    return job.model_copy(update=inputs)


def _folder(workflow: Workflow, name: str, given: Path | None) -> Path | None:
    if given and not (workflow.workspace / given).is_dir():
        raise InputError(f"`{name}`: {given} is not a folder; download the files there first")
    return given and workflow.workspace / given
