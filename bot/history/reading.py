"""The local and the remote data branch, read as one."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

from bot.config import Config
from bot.config.rename import rename_run
from bot.errors import InputError, OutageError
from bot.git import GitError, Repo
from bot.history.layout import StoredFile, entry_at, run_in
from bot.history.objects import list_files, read_blobs
from bot.history.remote import Remote, open_remote
from bot.results import Run

Warn = Callable[[str], None]

#: How far back a commit's ancestors are followed.
MAX_ANCESTORS = 1000
#: Most look-ups end within the first batch. The later ones bound the memory.
FIRST_BATCH, BATCH = 32, 256


class History:
    """Rows have the names that `config` gives them. What cannot be read goes to `warn`."""

    def __init__(self, repo: Repo, remote: Remote | None, config: Config, warn: Warn) -> None:
        self._config, branch = config, config.data_branch
        self._repo, self._remote, self._branch, self._warn = repo, remote, branch, warn
        local = list_files(repo, repo.find(f"refs/heads/{branch}"))
        self._local_blobs = set(local.values())
        files = self._remote_files(required=not local) | local
        entries = {path: entry_at(path, blob) for path, blob in files.items()}
        for path in (path for path, entry in entries.items() if entry is None):
            warn(f"{path!r} on {branch} is not named like a stored run, and was passed over")
        #: Every stored run, oldest first.
        self.entries = sorted(filter(None, entries.values()), key=lambda e: (e.stamp, e.path))

    def select(self, name: str | None = None, runner: str | None = None) -> list[StoredFile]:
        return [e for e in self.entries if name in (None, e.name) and runner in (None, e.runner)]

    def require(self, name: str | None = None) -> list[StoredFile]:
        """The runs of a name, or all. It is an error if there are none."""
        if entries := self.select(name):
            return entries
        known = ", ".join(sorted({entry.name for entry in self.entries}))
        cure = f"the names are: {known}" if known else "`benchbot run --save NAME` stores one"
        which = f"as {name!r}" if name is not None else f"on the branch {self._branch}"
        raise InputError(f"no run is stored {which}; {cure}")

    def read(self, entries: Iterable[StoredFile]) -> Iterator[Run]:
        """The runs, in the order given. They are fetched as the iterator is used."""
        pending, size = iter(entries), FIRST_BATCH
        while batch := list(islice(pending, size)):
            contents = self._contents({entry.blob for entry in batch})
            for entry in batch:
                try:
                    yield rename_run(run_in(entry, contents.get(entry.blob, b"")), self._config)
                except InputError as error:
                    self._warn(f"a stored run was passed over: {error}")
            size = BATCH

    def ancestors(self, commit: str) -> list[str]:
        """`commit` and its ancestors, nearest first, even where the clone is shallow."""
        source = self._repo
        if self._remote and (source.shallow or not source.find(commit)):
            try:
                self._remote.fetch_commits(commit, MAX_ANCESTORS)
                source = self._remote.scratch
            except GitError as error:
                self._warn(f"the ancestors of {commit[:7]} could not be fetched: {error}")
        options = "--date-order", f"--max-count={MAX_ANCESTORS}", "--end-of-options"
        return (source.ask("rev-list", *options, commit, "--") or commit).split()

    def _remote_files(self, *, required: bool) -> dict[str, str]:
        if self._remote is None:
            return {}
        try:
            return list_files(self._remote.scratch, self._remote.fetch_tip(self._branch))
        except GitError as error:
            problem = f"the stored runs on origin's {self._branch} could not be read: {error}"
            if required:
                raise OutageError(problem) from None
            self._warn(f"{problem}; only the local ones are used")
            self._remote = None
            return {}

    def _contents(self, blobs: set[str]) -> dict[str, bytes]:
        found = read_blobs(self._repo, blobs & self._local_blobs)
        if self._remote:
            found |= self._remote.read(blobs - found.keys())
        return found


@contextmanager
def open_history(repo: Repo, config: Config, warn: Warn) -> Iterator[History]:
    """A remote out of reach is a warning where there are local runs, and an OutageError if not."""
    with open_remote(repo) as remote:
        yield History(repo, remote, config, warn)
