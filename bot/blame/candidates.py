"""What a bisection chooses among: commits, versions of one commit, or a submodule's commits."""

import os
import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from bot.config import Checkout
from bot.config.experiment import Settings
from bot.errors import InputError
from bot.git import SUBMODULE_MODE, Repo
from bot.github.clone import fetch_range
from bot.job import Job, Recipe, make_recipe
from bot.measure.sides.checkout import check_out, origin_of

Noun = Literal["commit", "value", "image"]

#: The author of the temporary probe commits. No ref has them, so git collects them later.
_AUTHOR = {
    f"GIT_{who}_{what}": "benchbot" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
}


@dataclass(frozen=True)
class Candidates:
    noun: Noun
    #: From good to bad.
    names: list[str]
    recipe: Callable[[str], Recipe]
    subjects: dict[str, str] = field(default_factory=dict)


def short(name: str, digits: int = 10) -> str:
    return name[:digits] if re.fullmatch("[0-9a-f]{40,}", name) else name


def commits_between(repo: Repo, good: str, bad: str) -> list[str]:
    """After `good`, up to `bad`, along the first parent that has `good` in its past.

    So a merged branch is one commit. After `git pull`, the first parent lacks what was pulled.
    """
    if good == bad or repo.ask("merge-base", "--is-ancestor", good, bad) is None:
        cure = "; the clone is shallow, so try `git fetch --unshallow`" if repo.shallow else ""
        raise InputError(f"the good commit {good[:7]} must come before the bad {bad[:7]}{cure}")
    lines = repo.run("rev-list", "--topo-order", "--parents", "--ancestry-path", f"{good}..{bad}")
    parents = {commit: own for commit, *own in map(str.split, lines.splitlines())}
    start, commit, commits = repo.commit(good), next(iter(parents), None), []
    while commit in parents:
        commits.append(commit)
        commit = next(each for each in parents[commit] if each == start or each in parents)
    return commits[::-1]


def of_commits(job: Job, repo: Repo) -> Candidates:
    """From the job's base to its head."""
    good = job.sides["base"].commit
    names = [good, *commits_between(repo, good, job.head.commit)]
    return Candidates(
        "commit", names, cache(lambda name: make_recipe(repo, name, job.config, job.config_path))
    )


def of_versions(recipe: Recipe, versions: Sequence[Settings]) -> Candidates:
    names = [
        f"image={each.image}" if each.image else " ".join(each.assignments()) for each in versions
    ]
    if len(set(names)) < len(names):
        raise InputError("the values look like secrets, so they could not be told apart")
    recipes = dict(zip(names, map(recipe.with_settings, versions), strict=True))
    return Candidates("image" if versions[0].image else "value", names, recipes.__getitem__)


class _Move(NamedTuple):
    path: str
    old: str
    new: str


def of_submodules(repo: Repo, good: Recipe, bad: Recipe) -> Candidates | None:
    """None unless only submodules differ. If several do, they move one after the other."""
    if not (moves := _moves(repo, good.commit, bad.commit)):
        return None
    pins: dict[str, dict[str, str]] = {}
    subjects, moved = dict[str, str](), dict[str, str]()
    for move in moves:
        for commit, subject in _log(repo, bad.commit, move).items():
            pins[commit] = moved = moved | {move.path: commit}
            subjects[commit] = f"{subject} (in {move.path})"
    ends = {moves[0].old: good, moves[-1].new: bad}

    @cache
    def recipe(name: str) -> Recipe:
        return ends.get(name) or replace(bad, commit=_pinned(repo, good.commit, pins[name]))

    return Candidates("commit", [moves[0].old, *pins], recipe, subjects)


def _moves(repo: Repo, good: str, bad: str) -> list[_Move]:
    options = "-r", "--raw", "--no-renames", "--ignore-submodules=none"
    fields, moves = repo.paths("diff-tree", *options, good, bad), []
    for entry, path in zip(fields[::2], fields[1::2], strict=True):
        *modes, old, new, _ = entry.removeprefix(":").split()
        if set(modes) != {SUBMODULE_MODE}:
            return []
        moves.append(_Move(path, old, new))
    return moves


def _log(repo: Repo, commit: str, move: _Move) -> dict[str, str]:
    """The commits of a move, oldest first, each with its subject. The user's clone is only read."""
    own = Repo(repo.path / move.path, repo.env)
    with tempfile.TemporaryDirectory(prefix="benchbot-submodule-") as folder:
        is_here = (own.path / ".git").exists()
        if not is_here or own.ask("merge-base", "--is-ancestor", move.old, move.new) is None:
            own = _clone(repo, commit, move.path, Path(folder))
            fetch_range(own, move.old, move.new)
        commits = commits_between(own, move.old, move.new)
        log = "log", "--no-walk=unsorted", "--no-show-signature", "--format=%s", "--stdin"
        subjects = own.run(*log, stdin="\n".join(commits).encode()).split("\n")
    return dict(zip(commits, subjects, strict=True))


def _clone(repo: Repo, commit: str, path: str, folder: Path) -> Repo:
    """Clone the submodule from a checkout of the project, so that git resolves its URL."""
    check_out(repo, commit, folder, Checkout())
    copy = Repo(folder, {**repo.env, "GIT_LFS_SKIP_SMUDGE": "1"})
    copy.run("remote", "add", "origin", origin_of(repo))
    copy.run("submodule", "update", "--quiet", "--init", "--depth=1", "--", path)
    return Repo(folder / path, repo.env)


def _pinned(repo: Repo, parent: str, pins: dict[str, str]) -> str:
    """Make a real commit on `parent` that moves the submodules, so that any checkout works."""
    entries = "".join(f"{SUBMODULE_MODE} {commit}\t{path}\0" for path, commit in pins.items())
    with tempfile.TemporaryDirectory(prefix="benchbot-index-") as folder:
        apart = Repo(repo.path, {**repo.env, **_AUTHOR, "GIT_INDEX_FILE": f"{folder}/index"})
        apart.run("read-tree", parent)
        apart.run("update-index", "-z", "--index-info", stdin=os.fsencode(entries))
        tree = apart.run("write-tree")
        return apart.run("commit-tree", "--no-gpg-sign", "-p", parent, "-m", "Probe", tree)
