"""A git repository for a stage to work in, with a token that only git's environment holds."""

import base64
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from bot.git import SUBMODULE_MODE, CommitFiles, Repo
from bot.github.workflow import Workflow


def job_checkout(workflow: Workflow) -> Repo | None:
    """The clone in the workspace, to take commits from by their hash.

    A self-hosted runner keeps its workspace, so this may be any earlier job's, of any repository.
    """
    repo = Repo(workflow.workspace)
    usable = (repo.path / ".git").exists() and repo.ask("rev-parse", "--git-dir")
    return repo if usable and not repo.partial else None


@contextmanager
def open_clone(workflow: Workflow) -> Iterator[Repo]:
    """An empty repository whose `origin` is the project."""
    nearby = workflow.workspace if job_checkout(workflow) else None
    with tempfile.TemporaryDirectory(prefix="benchbot-clone-", dir=workflow.temp) as folder:
        repo = Repo(Path(folder), _credentials(workflow), nearby)
        repo.run("init", "--quiet")
        repo.run("remote", "add", "origin", f"{workflow.server_url}/{workflow.repository}")
        yield repo


class RemoteFiles:
    """The files of a commit that is not here. Nothing is fetched until one is asked for.

    The API cannot list a large repository's files, and would take a request for each.
    """

    def __init__(self, workflow: Workflow, ref: str) -> None:
        self._workflow, self._ref = workflow, ref
        self._clones = ExitStack()

    @cached_property
    def _files(self) -> CommitFiles:
        repo = self._clones.enter_context(open_clone(self._workflow))
        _fetch_names(repo, self._ref)
        return CommitFiles(repo, repo.commit("FETCH_HEAD"))

    def paths(self, globs: Sequence[str]) -> list[str]:
        return self._files.paths(globs)

    def read(self, path: str) -> bytes | None:
        return self._files.read(path)

    def close(self) -> None:
        self._clones.close()


def changed_files(workflow: Workflow, base: str, head: str) -> list[str]:
    """From git, since the API can lag a push and lists at most 3,000 files."""
    with open_clone(workflow) as repo:
        checkout = job_checkout(workflow)
        if not (checkout and checkout.find(base) and checkout.find(head)):
            _fetch_names(checkout := repo, base, head)
        return files_between(checkout, base, head)


def files_between(repo: Repo, base: str, head: str) -> list[str]:
    """A renamed file is listed under both names. A submodule's path ends in a slash."""
    options = "-r", "--raw", "--no-renames", "--ignore-submodules=none"
    fields = repo.paths("diff-tree", *options, base, head)
    return [
        f"{name}/" if SUBMODULE_MODE in entry.removeprefix(":").split()[:2] else name
        for entry, name in zip(fields[::2], fields[1::2], strict=True)
    ]


def _fetch_names(repo: Repo, *refs: str) -> None:
    names_only = "--depth=1", "--filter=blob:none"
    repo.run("fetch", "--quiet", "--no-tags", *names_only, "--", "origin", *refs)


def fetch_range(repo: Repo, good: str, bad: str) -> None:
    """Get the commits from `good` to `bad`, without fetching the whole history."""
    repo.fetch_commit(bad)
    for depth in 2, 16, 128, 1024, 8192:
        if not repo.shallow or _has_range(repo, good, bad):
            return
        repo.run("fetch", "--quiet", "--no-tags", f"--depth={depth}", "origin", bad)


def _has_range(repo: Repo, good: str, bad: str) -> bool:
    """A merged branch can reach `good` long before the first parents do."""
    if repo.ask("merge-base", "--is-ancestor", good, bad) is None:
        return False
    return not repo.run("rev-list", "--first-parent", "--max-parents=0", f"{good}..{bad}")


def _credentials(workflow: Workflow) -> dict[str, str]:
    server = workflow.server_url
    secret = base64.b64encode(f"x-access-token:{workflow.token}".encode()).decode()
    settings = [
        # The empty value drops a header that the machine's own config has; GitHub refuses two.
        (f"http.{server}/.extraheader", ""),
        (f"http.{server}/.extraheader", f"Authorization: Basic {secret}"),
        # Submodules are often given by their SSH address, for which the job has no key.
        (f"url.{server}/.insteadOf", f"git@{server.partition('://')[2]}:"),
    ]
    env = {"GIT_CONFIG_COUNT": str(workflow.git_settings + len(settings))}
    for index, (key, value) in enumerate(settings, workflow.git_settings):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return env
