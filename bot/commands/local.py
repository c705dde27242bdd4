"""What the commands that measure in the user's own repository share: the job, and its commits."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.config import Config, load_config, parse_config
from bot.errors import InputError
from bot.formats.from_config import check_formats
from bot.git import CommitFiles, Repo
from bot.job import Job, Recipe
from bot.shards import choose_suites, chosen_targets, make_shards

_DEFAULT_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
#: How much history a shallow clone is given, step by step, until the merge base is in it.
_DEPTHS = (50, 1000, 2**31 - 1)


@dataclass(frozen=True)
class Choice:
    """What to measure, and which runner this machine is."""

    suites: Sequence[str] = ()
    #: Default: the first that the suites run on.
    runner: str | None = None
    in_place: bool = False
    #: Globs for benchmarks and variants.
    benchmarks: Sequence[str] = ()

    def job(self, config: Config, path: str, head: Recipe, base: Recipe | None) -> Job:
        runners = choose_suites(config, path, self.suites)
        wanted = chosen_targets(config, runners, self.benchmarks)
        first = min(wanted, key=lambda suite: not config.suites[suite].benchmarks)
        runner = self.runner or runners[first][0]
        chosen = choose_suites(config, path, self.suites, [runner])
        check_formats(config, chosen, path)
        if left_out := set(self.suites) - set(chosen):
            raise InputError(f"{min(left_out)} does not run on {runner}; measure it by itself")
        (shard,) = make_shards(config, chosen, split=False, chosen=self.benchmarks)
        return Job(
            **vars(shard),
            config=config,
            config_path=path,
            head=head,
            base=base,
            deadline=time.time() + config.deadline,
            in_place=self.in_place,
        )


def path_in(repo: Repo, file: Path) -> str:
    """A file's path from the top of the repository, or its full path if it lies outside."""
    file = file.resolve()
    return str(file.relative_to(repo.path) if file.is_relative_to(repo.path) else file)


def config_of(repo: Repo, commit: str | None, file: Path, say: Callable[[str], None]) -> Config:
    """The commit's own, as on a pull request. Without one, it is the working tree's."""
    path = path_in(repo, file)
    if commit is None or (committed := repo.read(commit, path)) is None:
        return load_config(file)
    if file.is_file() and file.read_bytes().splitlines() != committed.splitlines():
        say(f"using the config of {commit[:7]}; `--config {file}` uses the working tree's")
    return parse_config(committed, path, CommitFiles(repo, commit))


def checked_out(repo: Repo) -> str:
    if commit := repo.find("HEAD"):
        return commit
    raise InputError("this repository has no commit yet; make one to measure against")


def merge_base(repo: Repo, head: str, *, changed: bool) -> str:
    """Where `head` left the default branch. With `changed`, head may rightly be its own base."""
    branches = list(filter(repo.find, _DEFAULT_BRANCHES))
    # A clone of someone's working copy takes their topic branch for the default one.
    cloned_on = repo.ask("symbolic-ref", "--short", "refs/remotes/origin/HEAD")
    unusual = cloned_on not in (None, *_DEFAULT_BRANCHES)
    if branches[1:] and unusual and not changed and repo.find("origin/HEAD") == head:
        del branches[0]
    branch = next(iter(branches), None)
    found = branch and repo.ask("merge-base", branch, head)
    if not found and repo.shallow:
        found = _merge_base_by_fetching(repo, head)
    if found:
        return found
    problem = f"{branch} shares no history with head" if branch else "no default branch was found"
    raise InputError(f"{problem}; name the commit to compare against with `--base REF`")


def _merge_base_by_fetching(repo: Repo, head: str) -> str | None:
    tip = (repo.ask("ls-remote", "origin", "HEAD") or "").partition("\t")[0]
    if not tip:
        return None
    # Head may have commits that origin lacks, so it is the cut-off points that are deepened.
    for depth in _DEPTHS:
        repo.ask("fetch", "--quiet", "--no-tags", f"--depth={depth}", "origin", tip, *_edges(repo))
        if found := repo.ask("merge-base", tip, head):
            return found
    return None


def _edges(repo: Repo) -> list[str]:
    file = repo.path / repo.run("rev-parse", "--git-path", "shallow")
    return file.read_text().split() if file.exists() else []
