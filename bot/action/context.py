"""The event, the API client and the job's outputs."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from bot.config import Config, parse_config
from bot.git import CommitFiles, Repo
from bot.github.api import Api, ApiError
from bot.github.clone import RemoteFiles, job_checkout
from bot.github.payloads import Event, PullRequest, read_event
from bot.github.repository import NoMergeBaseError, RepositoryApi
from bot.github.statuses import CommitStatuses
from bot.github.workflow import Workflow, warn


@dataclass
class ActionContext:
    stage: str
    workflow: Workflow
    #: Where the workflow has put report.html.
    page_url: str | None = None
    _merged: dict[str, PullRequest | None] = field(default_factory=dict)
    _statuses: dict[str, CommitStatuses] = field(default_factory=dict)

    @cached_property
    def github(self) -> RepositoryApi:
        return RepositoryApi(Api(self.workflow, self.stage), self.workflow.repository)

    @cached_property
    def event(self) -> Event:
        return read_event(self.workflow.event_path)

    @cached_property
    def default_ref(self) -> str:
        """The default branch. For a comment, GITHUB_SHA is its tip, which a checkout may have."""
        workflow, sha = self.workflow, self.workflow.sha
        at_tip = workflow.event_name == "issue_comment" and workflow.attempt == 1
        if at_tip and sha and self._holder_of(sha):
            return sha
        return self.default_branch

    @cached_property
    def default_branch(self) -> str:
        return self.event.repository.default_branch or self.github.default_branch()

    def statuses(self, sha: str) -> CommitStatuses:
        """Cached by commit, to save requests."""
        return self._statuses.setdefault(sha, CommitStatuses(self.github, sha))

    @property
    def report_url(self) -> str:
        return self.page_url or f"{self.workflow.run_url}#artifacts"

    def merged_by(self, sha: str) -> PullRequest | None:
        """The pull request that brought a commit to the default branch."""
        if sha not in self._merged:
            self._merged[sha] = self.github.merged_by(sha, self.default_branch)
        return self._merged[sha]

    def merge_base(self, pull: PullRequest) -> str:
        """GitHub's, or else that of a full checkout. A shallow one could give a wrong answer."""
        try:
            return self.github.merge_base(pull.base.ref, pull.head.sha)
        except NoMergeBaseError:
            if (repo := self._holder_of(pull.head.sha)) and not repo.shallow:
                tip = repo.find(f"refs/remotes/origin/{pull.base.ref}") or pull.base.sha
                if base := repo.ask("merge-base", tip, pull.head.sha):
                    return base
            raise

    def read(self, ref: str, path: str) -> bytes | None:
        repo = self._holder_of(ref)
        return repo.read(ref, path) if repo else self.github.read(ref, path)

    def config(self, ref: str, path: str) -> Config | None:
        """Raises InputError for a bad one."""
        if (data := self.read(ref, path)) is None:
            return None
        if repo := self._holder_of(ref):
            return parse_config(data, path, CommitFiles(repo, ref))
        with closing(RemoteFiles(self.workflow, ref)) as files:
            return parse_config(data, path, files)

    def list_files(self, ref: str, folder: str) -> list[str]:
        folder = folder.removeprefix("./").strip("/")
        if repo := self._holder_of(ref):
            paths = repo.paths("ls-tree", "--name-only", ref, "--", f"{folder}/")
            return [path.rpartition("/")[2] for path in paths]
        return self.github.list_files(ref, folder)

    def parents(self, sha: str) -> list[str]:
        repo = self._holder_of(sha)
        return repo.parents(sha) if repo else self.github.parents(sha)

    def _holder_of(self, ref: str) -> Repo | None:
        """The job's checkout, if `ref` is a commit in it. A branch there could be stale."""
        return self._checkout if self._checkout and self._checkout.find(ref) == ref else None

    @cached_property
    def _checkout(self) -> Repo | None:
        return job_checkout(self.workflow)


@contextmanager
def optional(what: str, kind: type[ApiError] = ApiError) -> Iterator[None]:
    """Turn a failed request into a warning."""
    try:
        yield
    except kind as error:
        warn(f"Could not {what}: {error}")
