"""Finding the commit that a change is to be held against."""

from bot.errors import InputError
from bot.git import Repo

_DEFAULT_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
#: How much history a shallow clone is given, step by step, until the merge base is in it.
_DEPTHS = (50, 1000, 2**31 - 1)


def merge_base(repo: Repo, head: str) -> str:
    """Where `head` left the default branch."""
    branch = next(filter(repo.find, _DEFAULT_BRANCHES), None)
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
