"""Running git."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bot.errors import InputError, OutageError

#: The mode of a submodule's entry in a tree.
SUBMODULE_MODE = "160000"
#: Git sets these for a hook or an alias. They would override `-C`, and aim it at the user's files.
_LOCATION_VARIABLES = {"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}


class GitError(OutageError):
    """A git command failed; the message ends with what git said."""


@dataclass(frozen=True)
class Repo:
    path: Path
    #: Extra variables for git. Credentials travel here, so that they never reach a config file.
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    #: A clone that may spare a download. It is not trusted: only commits are taken, by their hash.
    nearby: Path | None = None

    @classmethod
    def containing(cls, folder: Path, env: Mapping[str, str] | None = None) -> "Repo":
        top = cls(folder).ask("rev-parse", "--show-toplevel")
        if top is None:
            raise InputError(f"{folder} is not in a git repository; run benchbot in your project")
        return cls(Path(top), env or {})

    def raw(self, *args: str, stdin: bytes = b"") -> bytes:
        inherited = {k: v for k, v in os.environ.items() if k not in _LOCATION_VARIABLES}
        done = subprocess.run(
            ["git", "-C", self.path, *args],
            input=stdin,
            capture_output=True,
            env={**inherited, "GIT_TERMINAL_PROMPT": "0", **self.env},
        )
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()
            raise GitError(f"git {args[0]} failed: {said[-500:]}")
        return done.stdout

    def run(self, *args: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.raw(*args, stdin=stdin)).removesuffix("\n")

    def ask(self, *args: str) -> str | None:
        """Like `run`, for a question to which git says no by failing."""
        try:
            return self.run(*args)
        except GitError:
            return None

    def paths(self, command: str, *args: str) -> list[str]:
        """The output of a command that lists paths, whatever characters they hold."""
        return os.fsdecode(self.raw(command, "-z", *args)).split("\0")[:-1]

    def listed(self, commit: str | None) -> list[str]:
        """A commit's files, or else the working tree's. A submodule ends in a slash."""
        entries = self.paths(*("ls-tree", "-r", commit) if commit else ("ls-files", "--stage"))
        added = [] if commit else self.paths("ls-files", "--others", "--exclude-standard")
        slashed = (e.partition("\t")[2] + "/" * e.startswith(SUBMODULE_MODE) for e in entries)
        return [*slashed, *added]

    def find(self, ref: str) -> str | None:
        """The commit that `ref` names, if it is here."""
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")

    def commit(self, ref: str) -> str:
        if sha := self.find(ref):
            return sha
        raise InputError(f"{ref!r} names no commit here; check the spelling, or fetch it")

    def read(self, commit: str, path: str) -> bytes | None:
        """A file as it is in a commit, if it is there. A link within the commit is followed."""
        name = os.fsencode(f"{commit}:{path}\n")
        try:
            found = self.raw("cat-file", "--batch=%(objecttype)", "--follow-symlinks", stdin=name)
        except GitError:
            return None
        kind, _, content = found.partition(b"\n")
        return content[:-1] if kind == b"blob" else None

    def parents(self, commit: str) -> list[str]:
        """Read from the commit itself, so that a shallow clone knows them too."""
        header = self.run("cat-file", "commit", commit).partition("\n\n")[0]
        return [line.split()[1] for line in header.splitlines() if line.startswith("parent ")]

    @property
    def shallow(self) -> bool:
        return self.run("rev-parse", "--is-shallow-repository") == "true"

    @property
    def partial(self) -> bool:
        """Whether it may have commits without their files, as after a sparse checkout."""
        return bool(self.ask("config", "--get-regexp", r"^remote\..*\.promisor$|\.partialclone$"))

    def fetch_commit(self, sha: str, remote: str = "origin") -> None:
        """Make sure that a commit is here, without making a full clone shallow."""
        if not self.find(sha):
            depth = ["--depth=1"] if self.shallow or not self.find("HEAD") else []
            fetch = "fetch", "--quiet", "--no-tags", *depth, "--"
            if not self.nearby or self.ask(*fetch, str(self.nearby), sha) is None:
                self.run(*fetch, remote, sha)


@dataclass(frozen=True)
class CommitFiles:
    """The files of one commit, for a config that includes some of them."""

    repo: Repo
    commit: str

    def paths(self, globs: Sequence[str]) -> list[str]:
        return self.repo.paths("ls-tree", "-r", "--full-tree", "--name-only", self.commit)

    def read(self, path: str) -> bytes | None:
        return self.repo.read(self.commit, path)
