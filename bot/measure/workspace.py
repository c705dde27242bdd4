"""The folders of one job: two sides that are alike, and one that they share."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from bot.errors import InputError
from bot.git import Repo
from bot.job import Job, SideName
from bot.measure.checkout import check_out, origin_of
from bot.measure.interrupts import interruptible
from bot.measure.process import end_strays

#: A pull request's shared folder is removed when it has not been used for this long.
SHARED_LIFETIME_SECONDS = 14 * 86400


@dataclass(frozen=True)
class Folders:
    root: Path

    @property
    def checkout(self) -> Path:
        return self.root / "src"

    @property
    def home(self) -> Path:
        return self.root / "home"

    @property
    def tmp(self) -> Path:
        return self.root / "tmp"

    @property
    def cache(self) -> Path:
        return self.home / ".cache"

    @property
    def input(self) -> Path:
        return self.root / "input"

    def create(self) -> None:
        for folder in (self.cache, self.tmp, self.input):
            folder.mkdir(parents=True, exist_ok=True)


class Workspace(BaseModel):
    #: Holds both sides, and is removed with the job.
    root: Path
    #: `$BENCHBOT_SHARED`, which is kept between runs.
    shared: Path
    #: The user's own checkout, which no command should need.
    original: Path

    def side(self, name: SideName) -> Folders:
        return Folders(self.root / name)

    def end_strays(self) -> None:
        end_strays(f"BENCHBOT_CHECKOUT={self.root}/")


@contextmanager
def open_workspace(job: Job, repo: Repo) -> Iterator[Workspace]:
    # Actions empties RUNNER_TEMP after each job, even one that was killed.
    scratch = tempfile.TemporaryDirectory(
        prefix="benchbot-", dir=os.environ.get("RUNNER_TEMP"), ignore_cleanup_errors=True
    )
    with interruptible(), scratch as root:
        workspace = Workspace(
            root=Path(root).resolve(), shared=_shared_folder(job, repo), original=repo.path
        )
        try:
            _fill(workspace, job, repo)
            yield workspace
        finally:
            workspace.end_strays()


def _fill(workspace: Workspace, job: Job, repo: Repo) -> None:
    for side, recipe in job.sides.items():
        folders, options = workspace.side(side), job.config.checkout
        folders.create()
        check_out(repo, recipe.commit, folders.checkout, options, working_tree=recipe.working_tree)
        if prebuilt := recipe.prebuilt:
            if not prebuilt.is_dir():
                raise InputError(f"{prebuilt}: no such folder of prebuilt files")
            shutil.copytree(prebuilt, folders.input, symlinks=True, dirs_exist_ok=True)


def _shared_folder(job: Job, repo: Repo) -> Path:
    """One for each repository, scope and runner, so that no pull request feeds another run."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    project = hashlib.sha256(os.fsencode(origin_of(repo))).hexdigest()[:16]
    scopes = cache.resolve() / "benchbot" / "shared" / project
    folder = scopes / job.scope / job.runner
    folder.mkdir(parents=True, exist_ok=True)
    folder.parent.touch()
    for scope in scopes.glob("pr-*"):
        if time.time() - scope.stat().st_mtime > SHARED_LIFETIME_SECONDS:
            shutil.rmtree(scope, ignore_errors=True)
    return folder
