"""The project's remote, seen through a scratch repository that fetches only what is asked for.

Shallow and partial fetches change a repository's config for good, so they are kept out of the
user's. The scratch one is private to a process: there is no lock to wait for or to leave behind.
"""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.git import GitError, Repo
from bot.history.objects import lines_of, read_blobs

Settings = Sequence[tuple[str, str]]

_FETCH = "fetch", "--quiet", "--no-tags", "--no-write-fetch-head"
_ACCESS = r"^(http\.|credential\.|url\.|core\.sshcommand$)"
_RULE = re.compile(r"GH013|GH006|repository rule violations|protected branch hook declined")


class RefusedByRuleError(GitError):
    """No permission and no further try would get the push through."""


class Remote:
    def __init__(self, folder: Path, project: Repo, settings: Settings) -> None:
        #: Knows of no remote, so git never fetches a missing blob behind our back, one at a time.
        self.scratch = Repo(folder, {**project.env, "GIT_DIR": str(folder), "LC_ALL": "C"})
        self._online = _configured(self.scratch, settings)
        self.scratch.run("init", "--quiet", "--bare", "--template=")

    def fetch_tip(self, branch: str) -> str | None:
        """The branch's newest commit, with its folders but no files; None if there is no branch."""
        refspec = f"+refs/heads/{branch}:refs/tip"
        try:
            self._online.run(*_FETCH, "--depth=1", "--filter=blob:none", "origin", refspec)
        except GitError as error:
            if "couldn't find remote ref" in str(error):
                return None
            raise
        return self.scratch.run("rev-parse", "refs/tip")

    def fetch_commits(self, commit: str, depth: int) -> None:
        """A commit of the project and its ancestors, without their folders and files."""
        self._online.run(*_FETCH, f"--depth={depth}", "--filter=tree:0", "--", "origin", commit)

    def read(self, blobs: Collection[str]) -> dict[str, bytes]:
        found = read_blobs(self.scratch, blobs)
        if missing := [blob for blob in blobs if blob not in found]:
            options = "--filter=blob:none", "--stdin"
            self._online.run(*_FETCH, *options, "origin", stdin=lines_of(missing))
            found |= read_blobs(self.scratch, missing)
        return found

    def push(self, ref: str, branch: str) -> None:
        options = "--quiet", "--no-thin", "--no-verify"
        try:
            self._online.run("push", *options, "origin", f"{ref}:refs/heads/{branch}")
        except GitError as error:
            if _RULE.search(str(error)):
                raise RefusedByRuleError(
                    f"a ruleset or branch protection refused the push to {branch}; "
                    "exclude that branch from it, in the repository's settings"
                ) from None
            raise


@contextmanager
def open_remote(project: Repo) -> Iterator[Remote | None]:
    """`origin`, or None if the project has none."""
    url = project.ask("config", "--get", "remote.origin.url")
    if url is None:
        yield None
        return
    settings = [
        *_access_settings(project),
        *_address_settings(project, url),
        ("remote.origin.promisor", "true"),
        ("remote.origin.partialCloneFilter", "blob:none"),
        ("fetch.negotiationAlgorithm", "noop"),
        ("protocol.version", "2"),
        ("maintenance.auto", "false"),
    ]
    with TemporaryDirectory(prefix="benchbot-history-") as folder:
        yield Remote(Path(folder), project, settings)


def _access_settings(project: Repo) -> Settings:
    """How the user's clone reaches its remote; actions/checkout keeps its token there."""
    found = project.ask("config", "--local", "--includes", "-z", "--get-regexp", _ACCESS) or ""
    parts = (each.partition("\n") for each in found.split("\0")[:-1])
    return [(key, value if has_value else "true") for key, has_value, value in parts]


def _address_settings(project: Repo, url: str) -> Settings:
    folder = project.path / os.path.expanduser(url.removeprefix("file://"))  # noqa: PTH111
    if os.path.isdir(folder):  # noqa: PTH112 - unlike Path's, it takes text of any length
        # Unlike a hosting service, a plain folder sends everything unless it is told otherwise.
        serve = "git -c uploadpack.allowFilter=true upload-pack"
        return [("remote.origin.url", str(folder.resolve())), ("remote.origin.uploadpack", serve)]
    push_url = project.ask("config", "--get", "remote.origin.pushurl")
    return [
        ("remote.origin.url", url),
        *([("remote.origin.pushurl", push_url)] if push_url else []),
    ]


def _configured(repo: Repo, settings: Settings) -> Repo:
    """Settings travel in the environment, since they may hold a token.

    Those that are there already come last, as they do after a config file. So they can replace the
    header that actions/checkout left, and GitHub is not sent two.
    """
    given = {**os.environ, **repo.env}
    inherited = [
        (given[f"GIT_CONFIG_KEY_{index}"], given[f"GIT_CONFIG_VALUE_{index}"])
        for index in range(int(given.get("GIT_CONFIG_COUNT") or 0))
    ]
    env = {**repo.env, "GIT_CONFIG_COUNT": str(len(settings) + len(inherited))}
    for index, (key, value) in enumerate([*settings, *inherited]):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return Repo(repo.path, env)
