"""Which copy of the action on GitHub this benchbot is."""

import json
import re
from contextlib import suppress
from functools import cache

#: What the shipped workflows name. No account's name has a dot, so nobody can ever own this.
PLACEHOLDER = "OWNER.invalid/benchbot@COMMIT"

_ON_GITHUB = re.compile(
    r"(?:https?|ssh|git)://(?:[^/]*@)?github\.com/([\w-]+/[\w.-]+?)(?:\.git)?/?", re.I | re.A
)


@cache
def installed_action() -> str | None:
    """OWNER/REPO@COMMIT, as the installer recorded it. None if it was not from GitHub."""
    from importlib.metadata import PackageNotFoundError, distribution

    with suppress(PackageNotFoundError, ValueError, KeyError):
        origin = json.loads(distribution("benchbot").read_text("direct_url.json") or "")
        commit, folder = origin["vcs_info"]["commit_id"], origin.get("subdirectory")
        if (match := _ON_GITHUB.fullmatch(origin["url"])) and not folder:
            return f"{match[1]}@{commit}"
    return None


def help_url(action: str | None = None, server: str = "https://github.com") -> str | None:
    """The manual's page on reading a comment, in this copy of the action or the installed one."""
    if not (action := action or installed_action()):
        return None
    repository, _, ref = action.partition("@")
    return f"{server}/{repository}/blob/{ref}/docs/red-comment.md"
