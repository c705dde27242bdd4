"""The job of a command that measures on this machine, in the user's own repository."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.errors import InputError
from bot.flows.jobs import make_jobs
from bot.git import Repo
from bot.measure.job import Job, Request

_IN_PLACE = {"image": None, "gpus": None, "launcher": None}


@dataclass(frozen=True)
class Choice:
    """What to measure, and which runner this machine is."""

    suites: Sequence[str] = ()
    #: Default: the first that the suites run on.
    runner: str | None = None
    in_place: bool = False

    def job(self, request: Request) -> Job:
        if self.in_place:
            config = request.config
            runners = {name: r.model_copy(update=_IN_PLACE) for name, r in config.runners.items()}
            config = config.model_copy(update={"runners": runners})
            request = request.model_copy(update={"config": config})
        runner = self.runner or make_jobs(request, self.suites)[0].runner
        (job,) = make_jobs(request, self.suites, [runner], sharded=False)
        if left_out := set(self.suites) - {target.suite for target in job.targets}:
            raise InputError(f"{min(left_out)} does not run on {runner}; measure it by itself")
        return job


def path_in(repo: Repo, file: Path) -> str:
    """A file's path from the top of the repository, or its full path if it lies outside."""
    file = file.resolve()
    return str(file.relative_to(repo.path) if file.is_relative_to(repo.path) else file)


def checked_out(repo: Repo) -> str:
    if commit := repo.find("HEAD"):
        return commit
    raise InputError("this repository has no commit yet; make one to measure against")
