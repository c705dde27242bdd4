"""The folders of one run. Each build has its own, and keeps it for all jobs of the run."""

import shutil
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from bot.config import Checkout
from bot.errors import InputError
from bot.git import Repo
from bot.job import Job
from bot.measure.cache.inputs import Inputs
from bot.measure.cache.job_store import JobStore
from bot.measure.sides.checkout import check_out, tags_of
from bot.measure.sides.folders import Folders
from bot.measure.sides.identity import Identity
from bot.measure.trees import empty
from bot.results import Failure, SideName


@dataclass(eq=False)
class Build:
    """One identity's folder, and what it holds."""

    identity: Identity
    folders: Folders
    #: Its suites have `cache`.
    cached: bool
    #: It holds a checkout that no build has run in.
    clean: bool = False
    done: bool = False
    failure: Failure | None = None
    #: What it read besides its checkout, if it may be used again.
    inputs: Inputs | None = None
    #: A digest of what the set-up wrote into its checkout.
    set_up: str = ""
    #: The programs and libraries that it wrote outside its folder, each with a digest.
    installed: dict[bytes, str] = field(default_factory=dict)
    #: The same for data, which is mostly logs and downloads.
    left: dict[bytes, str] = field(default_factory=dict)
    #: A file that it made, but in whose place it read the user's copy.
    replaced: Path | None = None
    #: A changed source of head's that this build of base read in place of its own.
    borrowed: Path | None = None

    @property
    def is_kept(self) -> bool:
        """Whether this build is read from and saved to the store."""
        return self.cached and self.identity.can_be_kept


#: By side and suite.
BuildPlan = dict[SideName, dict[str, Build]]


class Workspace:
    def __init__(self, repo: Repo, root: Path) -> None:
        self.repo, self.root = repo, root
        self.setup_home = root / "setup"
        self.setup_home.mkdir()
        #: By suite, the builds whose checkouts are `$BENCHBOT_HEAD` in the last job.
        self.heads: dict[str, Build] = {}
        self._builds: list[Build] = []
        self._claims: list[ExitStack] = []

    def plan(
        self,
        job: Job,
        machines: Mapping[SideName, tuple[str | None, ...]],
        job_store: JobStore | None,
    ) -> BuildPlan:
        """Raises OSError if the store cannot be used.

        Builds that cannot be kept are checked out now, since the user may go on editing.
        """
        plan: BuildPlan = {}
        for side in job.sides:
            # Two sides never share a folder, even if they have one identity.
            taken = [build for builds in plan.values() for build in builds.values()]
            plan[side] = {}
            tags = tags_of(self.repo, job.sides[side].commit) if job.config.checkout.history else {}
            for suite in job.suites:
                identity = Identity.of(job, side, suite, machines[side], tuple(tags.items()))
                own_job_store = job_store if suite in job.cached_suites else None
                key = identity, bool(own_job_store)
                known = (
                    b for b in self._builds if (b.identity, b.cached) == key and b not in taken
                )
                build = plan[side][suite] = next(known, None) or self._add(
                    side, identity, own_job_store
                )
                if not (build.done or build.is_kept) and _is_needed(job, side, suite):
                    self.fill(build, job.config.checkout)
        heads = plan["head"] if job.workload in (None, job.head) else self.heads
        self.heads = {suite: heads[suite] for suite in job.suites}
        return plan

    def fill(self, build: Build, options: Checkout) -> None:
        """Give the folder a checkout, and nothing else."""
        if build.clean:
            return
        identity, folders = build.identity, build.folders
        empty(folders.root)
        dirty = identity.working_tree
        check_out(self.repo, identity.commit, folders.checkout, options, working_tree=dirty)
        if prebuilt := identity.prebuilt:
            if not prebuilt.is_dir():
                raise InputError(f"{prebuilt}: no such folder of prebuilt files")
            shutil.copytree(prebuilt, folders.input, symlinks=True)
        build.clean = True

    def release(self) -> None:
        """Give back the store's folders."""
        with ThreadPoolExecutor() as threads:  # each has a whole checkout to remove
            list(threads.map(ExitStack.close, self._claims))
        self._claims = []
        self._builds = [each for each in self._builds if not each.cached]

    def _add(self, side: SideName, identity: Identity, job_store: JobStore | None) -> Build:
        """Both sides' paths are equally long, since the size of the environment moves a stack."""
        if job_store:
            self._claims.append(claim := ExitStack())
            root = claim.enter_context(job_store.claim(identity.name))
        else:
            root = self.root / f"{sum(not each.cached for each in self._builds):03}" / side
            root.mkdir(parents=True)
        self._builds.append(Build(identity, Folders(root), cached=bool(job_store)))
        return self._builds[-1]


def _is_needed(job: Job, side: SideName, suite: str) -> bool:
    """Whether to check out now. Base's commit can wait until it has to be measured."""
    recipe = job.sides[side]
    return side == "head" or recipe.working_tree or job.baseline_of(suite) == "measure"
