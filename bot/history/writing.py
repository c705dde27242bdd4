"""Adding runs to the local data branch, and publishing them. No file is ever replaced."""

import random
import time
from collections.abc import Callable, Iterable

from bot.errors import InputError
from bot.git import GitError, Repo
from bot.history.layout import entry_at, file_of
from bot.history.objects import add_files, list_files, read_blobs
from bot.history.remote import RefusedByRuleError, open_remote
from bot.results import Run

#: How long a writer goes on losing races to others.
PATIENCE_SECONDS = 600
#: Failures that no other writer explains, such as a refused token, end it sooner.
MAX_REFUSALS = 4


def store(repo: Repo, branch: str, runs: Iterable[tuple[str, Run]]) -> int:
    """Store each run under its name on the local branch. Returns how many were not there yet."""
    ref = f"refs/heads/{branch}"
    if folder := repo.run("for-each-ref", "--format=%(worktreepath)", ref):
        raise InputError(
            f"the data branch {branch} is checked out in {folder}; "
            "switch to another branch there, or set `data-branch`"
        )
    files = dict(file_of(run, name) for name, run in runs)

    def add(tip: str | None) -> int:
        there = list_files(repo, tip)
        if new := {path: content for path, content in files.items() if path not in there}:
            add_files(repo, ref, tip, new)
        return len(new)

    return _until_it_lands(lambda: repo.find(ref), add)


def publish(repo: Repo, branch: str) -> int:
    """Add the local runs that the remote lacks to its branch. Returns how many those were."""
    local = list_files(repo, repo.find(f"refs/heads/{branch}"))
    ours = {path: blob for path, blob in local.items() if entry_at(path, blob)}
    with open_remote(repo) as remote:
        if remote is None:
            raise InputError("there is no remote named origin to push to; see `git remote add`")

        def push(tip: str | None) -> int:
            there = list_files(remote.scratch, tip)
            if new := {path: blob for path, blob in ours.items() if path not in there}:
                contents = read_blobs(repo, set(new.values()))
                remote.scratch.run("update-ref", "-d", "refs/new")
                add_files(remote.scratch, "refs/new", tip, {p: contents[b] for p, b in new.items()})
                remote.push("refs/new", branch)
            return len(new)

        return _until_it_lands(lambda: remote.fetch_tip(branch), push)


def _until_it_lands(find_tip: Callable[[], str | None], add: Callable[[str | None], int]) -> int:
    """Add on top of the tip, and again on the new tip whenever another writer was quicker."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    tip = failed_on = None
    refusals, pause = 0, 0.25
    while True:
        try:
            tip = find_tip()
            return add(tip)
        except RefusedByRuleError:
            raise
        except GitError:
            refusals = refusals + 1 if tip == failed_on else 1
            if refusals == MAX_REFUSALS or time.monotonic() > deadline:
                raise
            failed_on = tip
        time.sleep(random.uniform(pause / 4, pause))
        pause = min(2 * pause, 8)
