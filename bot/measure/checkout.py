"""A self-contained checkout of one commit, made without touching the user's."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from bot.config import Checkout
from bot.git import GitError, Repo
from bot.job import Recipe

_SUBMODULE_MODE = "160000"


def check_out(
    source: Repo, commit: str, folder: Path, options: Checkout, *, working_tree: bool = False
) -> None:
    """Fetch `commit` into `folder`. With `working_tree`, add the uncommitted changes."""
    folder.mkdir(parents=True, exist_ok=True)
    copy = Repo(folder, {**source.env, "GIT_LFS_SKIP_SMUDGE": "1"})
    copy.run("init", "--quiet", "--template=")
    if options.history:
        _fetch_history(source, commit, copy)
    else:
        copy.run("fetch", "--quiet", "--no-tags", "--depth=1", "--", str(source.path), commit)
    copy.run("checkout", "--quiet", "--detach", commit)
    if options.lfs or options.submodules:
        copy.run("remote", "add", "origin", origin_of(source))
    if options.lfs:
        _pull_lfs(source, Repo(folder, source.env))
    if options.submodules:
        _check_out_submodules(source, copy, options, working_tree=working_tree)
    if working_tree:
        _overlay(source, folder)


def origin_of(repo: Repo) -> str:
    """Where the repository comes from, without any credentials that the URL holds."""
    url = repo.ask("remote", "get-url", "origin") or str(repo.path)
    return re.sub(r"^(https?://)[^/]*@", r"\1", url)


def changed_paths(repo: Repo) -> list[str]:
    """What the working tree has changed, removed or added, ignored files apart."""
    changed = repo.paths("diff", "--name-only", "--no-renames", "HEAD")
    return changed + repo.paths("ls-files", "--others", "--exclude-standard")


def source_files(recipe: Recipe, checkout: Path, *pathspecs: str) -> list[Path]:
    """A side's own files, and not what an earlier job of this run built beside them."""
    others = ["--others"] if recipe.working_tree else []
    with suppress(GitError):  # a path that leaves the checkout
        return list(
            map(Path, Repo(checkout).paths("ls-files", "--cached", *others, "--", *pathspecs))
        )
    return []


def _fetch_history(source: Repo, commit: str, copy: Repo) -> None:
    if source.shallow:
        # With the commit named, a pull request's own past comes too. Origin may not have it.
        deepen = "fetch", "--quiet", "--unshallow", "--tags", "origin"
        if source.ask(*deepen, commit) is None:
            source.run(*deepen)
    tags = source.run("tag", "--merged", commit).splitlines()
    refs = "\n".join([commit, *(f"refs/tags/{tag}:refs/tags/{tag}" for tag in tags)])
    fetch = "fetch", "--quiet", "--no-tags", "--update-shallow", "--stdin", "--", str(source.path)
    copy.run(*fetch, stdin=os.fsencode(refs))


def _pull_lfs(source: Repo, copy: Repo) -> None:
    """Through the user's store, so that a file is downloaded once for both sides and all runs."""
    storage = source.path / source.run("rev-parse", "--git-common-dir") / "lfs"
    copy.run("lfs", "install", "--local", "--skip-repo")
    copy.run("config", "lfs.storage", str(storage))
    copy.run("lfs", "pull")
    copy.run("config", "--unset", "lfs.storage")


def _check_out_submodules(
    source: Repo, copy: Repo, options: Checkout, *, working_tree: bool
) -> None:
    """Take each from the user's own clone of it where possible: it may hold unpushed commits."""
    for entry in copy.paths("ls-files", "--stage"):
        details, _, path = entry.partition("\t")
        mode, commit, _ = details.split()
        if mode != _SUBMODULE_MODE:
            continue
        local = Repo((source.nearby or source.path) / path, source.env)
        found = (local.path / ".git").exists() and local.find("HEAD" if working_tree else commit)
        if found:
            check_out(local, found, copy.path / path, options, working_tree=working_tree)
        else:
            update = "submodule", "update", "--quiet", "--init", "--recursive"
            copy.run(*update, *([] if options.history else ["--depth=1"]), "--", path)


def _overlay(source: Repo, folder: Path) -> None:
    # Folders among these paths are submodules and nested repositories, or have replaced a file.
    paths = changed_paths(source)
    for path in paths:
        if _is_file(folder / path):
            (folder / path).unlink()
    for path in paths:
        original, copy = source.path / path, folder / path
        if _is_file(original):
            if copy.is_dir():
                shutil.rmtree(copy)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(original, copy, follow_symlinks=False)


def _is_file(path: Path) -> bool:
    return path.is_symlink() or path.is_file()
