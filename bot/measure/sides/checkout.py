"""A self-contained checkout of one commit, made without touching the user's."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from bot.config import Checkout
from bot.git import SUBMODULE_MODE, Repo
from bot.job import Recipe
from bot.measure.trees import empty

#: git's modes.
EXECUTABLE, _PLAIN = "100755", "100644"
_AUTHOR = {
    f"GIT_{role}_{part}": "benchbot"
    for role in ("AUTHOR", "COMMITTER")
    for part in ("NAME", "EMAIL")
}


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
        _copy_commit(source, commit, copy)
    copy.run("config", "checkout.workers", "0")  # one for each core
    copy.run("checkout", "--quiet", "--detach", commit)
    if options.lfs or options.submodules:
        copy.run("remote", "add", "origin", origin_of(source))
    if options.lfs:
        _pull_lfs(source, Repo(folder, source.env))
    edited = changed_paths(source) if working_tree else []
    _overlay(source, folder, edited)
    if options.submodules or edited:
        _check_out_submodules(source, copy, options, edited)


def origin_of(repo: Repo) -> str:
    """Where the repository comes from, without any credentials that the URL holds."""
    url = repo.ask("remote", "get-url", "origin") or str(repo.path)
    return re.sub(r"^(https?://)[^/]*@", r"\1", url)


def changed_paths(repo: Repo) -> list[str]:
    """What the working tree has changed, removed or added, ignored files apart."""
    changed = repo.paths("diff", "--name-only", "--no-renames", "--ignore-submodules=none", "HEAD")
    added = repo.paths("ls-files", "--others", "--exclude-standard")
    return list(dict.fromkeys([*changed, *added, *_overlooked_edits(repo)]))


def _overlooked_edits(repo: Repo) -> Iterator[str]:
    """`git diff` passes over a file that is marked `assume-unchanged` or `skip-worktree`.

    It does so in a submodule too.
    """
    for entry in repo.paths("ls-files", "-v", "--stage"):
        details, _, path = entry.partition("\t")
        tag, mode, stored, _ = details.split()
        is_submodule = mode == SUBMODULE_MODE and (repo.path / path / ".git").exists()
        if is_submodule and any(_overlooked_edits(Repo(repo.path / path, repo.env))):
            yield path
        # A sparse checkout marks the files that it leaves out in the same way.
        marked = tag != "H" and (repo.path / path).is_file()
        if marked and repo.run("hash-object", "--", path) != stored:
            yield path


def files_of(repo: Repo, recipe: Recipe) -> dict[str, str]:
    """A side's files, each with its mode and content hash. Submodules are not entered."""
    entries = (
        each.partition("\t") for each in repo.paths("ls-tree", "-r", "--full-tree", recipe.commit)
    )
    files = {path: details for details, _, path in entries}
    edited = changed_paths(repo) if recipe.working_tree else []
    for path in edited:
        files.pop(path, None)
        if _is_file(repo.path / path):
            files[path] = f"{EXECUTABLE if os.access(repo.path / path, os.X_OK) else _PLAIN} blob "
    # An edit may have brought back base's content.
    code = [
        p for p in edited if p.endswith(".py") and p.isprintable() and (repo.path / p).is_file()
    ]
    names = (
        repo.run("hash-object", "--stdin-paths", stdin=os.fsencode("\n".join(code))) if code else ""
    )
    return files | {
        path: files[path] + name for path, name in zip(code, names.split(), strict=True)
    }


def submodules_of(repo: Repo, recipe: Recipe) -> dict[str, str]:
    """Each one's commit, by its path."""
    listing = "config", "-z", f"--blob={recipe.commit}:.gitmodules", "--get-regexp", r"\.path$"
    paths = [each.partition("\n")[2] for each in (repo.ask(*listing) or "").split("\0") if each]
    found = {}
    for path in filter(str.isprintable, paths):
        own = Repo(repo.path / path)
        moved = recipe.working_tree and (own.path / ".git").exists() and own.find("HEAD")
        if commit := moved or repo.ask("rev-parse", "--verify", f"{recipe.commit}:{path}"):
            found[path] = commit
    return found


def _copy_commit(source: Repo, commit: str, copy: Repo) -> None:
    """Like `git fetch --depth=1`, but four times as fast: it does not verify every object."""
    own = source.path / source.run("rev-parse", "--git-path", "objects")
    objects = copy.path.absolute() / ".git/objects"
    quoted = re.sub(r'["\\]', r"\\\g<0>", str(own.absolute()))
    env = {"GIT_OBJECT_DIRECTORY": str(objects), "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{quoted}"'}
    pack = "pack-objects", "--quiet", "--revs", "--window=0", "--compression=1"
    wanted = f"--shallow {commit}\n{commit}\n".encode()
    Repo(source.path, {**source.env, **env}).run(*pack, str(objects / "pack/pack"), stdin=wanted)
    (objects.parent / "shallow").write_text(f"{commit}\n")


def tags_of(source: Repo, commit: str) -> dict[str, str]:
    """The tags that a checkout with history gets, each with the object that it names."""
    if source.shallow:
        # With the commit named, a pull request's own past comes too. Origin may not have it.
        deepen = "fetch", "--quiet", "--unshallow", "--tags", "origin"
        if source.ask(*deepen, commit) is None:
            source.run(*deepen)
    listing = source.ask("tag", "--format=%(refname) %(objectname)", "--merged", commit) or ""
    return dict(line.split(" ") for line in listing.splitlines())


def _fetch_history(source: Repo, commit: str, copy: Repo) -> None:
    refs = "\n".join([commit, *(f"{tag}:{tag}" for tag in tags_of(source, commit))])
    fetch = "fetch", "--quiet", "--no-tags", "--update-shallow", "--stdin", "--", str(source.path)
    copy.run(*fetch, stdin=os.fsencode(refs))


def _pull_lfs(source: Repo, copy: Repo) -> None:
    """Through the user's store, so that a file is downloaded once for both sides and all runs."""
    storage = source.path / source.run("rev-parse", "--git-common-dir") / "lfs"
    copy.run("lfs", "install", "--local", "--skip-repo")
    copy.run("config", "lfs.storage", str(storage))
    copy.run("lfs", "pull")
    copy.run("config", "--unset", "lfs.storage")


def _check_out_submodules(source: Repo, copy: Repo, options: Checkout, edited: list[str]) -> None:
    """Take each from the user's own clone of it where possible: it may hold unpushed commits.

    An edited one goes into the index as a commit, since a build may run `git submodule update`.
    """
    committed = _gitlinks(copy)
    wanted = _gitlinks(source) if edited else committed
    for path in committed.keys() - wanted.keys():
        copy.run("update-index", "--force-remove", "--", path)
    for path, commit in wanted.items():
        if not (options.submodules or path in edited):
            continue
        local = Repo((source.nearby or source.path) / path, source.env)
        own, is_edited = Repo(copy.path / path, copy.env), path in edited
        found = (local.path / ".git").exists() and local.find("HEAD" if is_edited else commit)
        if found:
            check_out(local, found, own.path, options, working_tree=is_edited)
        if is_edited:
            link = f"{SUBMODULE_MODE},{_commit_edits(own) if found else commit},{path}"
            copy.run("update-index", "--add", "--replace", "--cacheinfo", link)
        if found and not options.submodules:
            own.run("config", "remote.origin.url", origin_of(local))
            _put_away(copy, path)
        elif not found and options.submodules:
            update = "submodule", "update", "--quiet", "--init", "--recursive"
            copy.run(*update, *([] if options.history else ["--depth=1"]), "--", path)


def _gitlinks(repo: Repo) -> dict[str, str]:
    """The submodules in the index, each with its commit."""
    entries = (each.partition("\t") for each in repo.paths("ls-files", "--stage"))
    return {path: about.split()[1] for about, _, path in entries if about[:6] == SUBMODULE_MODE}


def _commit_edits(copy: Repo) -> str:
    copy.run("add", "--all", "--force")
    if (tree := copy.run("write-tree")) != copy.run("rev-parse", "HEAD^{tree}"):
        commit = Repo(copy.path, {**copy.env, **_AUTHOR}).run(
            "commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", "Uncommitted changes", tree
        )
        copy.run("update-ref", "HEAD", commit)
    return copy.commit("HEAD")


def _put_away(copy: Repo, path: str) -> None:
    """Leave a submodule empty, as base's is, with its commit where `git submodule` looks first."""
    listing = "config", "-z", "--file=.gitmodules", "--get-regexp", r"^submodule\..*\.path$"
    for entry in (copy.ask(*listing) or "").split("\0"):
        key, _, value = entry.partition("\n")
        name = key.removeprefix("submodule.").removesuffix(".path")
        if value == path and ".." not in Path(name).parts:
            os.renames(copy.path / path / ".git", f"{copy.path}/.git/modules/{name}")
            break
    (copy.path / path).mkdir(parents=True, exist_ok=True)
    empty(copy.path / path)


def _overlay(source: Repo, folder: Path, paths: list[str]) -> None:
    # Folders among these paths are submodules and nested repositories, or have replaced a file.
    for path in paths:
        if _is_file(folder / path):
            (folder / path).unlink()
    for path in paths:
        original, copy = source.path / path, folder / path
        # If a link has replaced its folder, the file is deleted, even if the path still resolves.
        if (
            _is_file(original)
            and original.parent.resolve() == source.path.resolve() / Path(path).parent
        ):
            if copy.is_dir():
                shutil.rmtree(copy)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(original, copy, follow_symlinks=False)


def _is_file(path: Path) -> bool:
    return path.is_symlink() or path.is_file()
