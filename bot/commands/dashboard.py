"""Building the dashboard from the stored history."""

import re
from pathlib import Path

from bot.commands.timelines import stored_timelines
from bot.config import Config
from bot.errors import InputError
from bot.git import Repo
from bot.history import Warn
from bot.report.dashboard import write_dashboard
from bot.trends.changes import find_changes, find_unsettled, latest_first

# A user and a token before the host are left behind: the dashboard is published.
_WEB = re.compile(r"(https?)://(?:[^/]*@)?([\w.:-]+/[\w.~/-]+?)(?:\.git)?/?")
_SSH = re.compile(r"(?:ssh://)?[\w.-]+@([\w.-]+)(?::\d+/|[:/])([\w.~/-]+?)(?:\.git)?/?")


def build_dashboard(
    repo: Repo,
    config: Config,
    folder: Path,
    warn: Warn,
    *,
    name: str | None = None,
    last: int | None = None,
    repo_url: str | None = None,
) -> Path:
    """Returns the page to open. Commits link to `repo_url`, else to the origin's web address."""
    url = web_address(repo_url or repo.ask("config", "--get", "remote.origin.url") or "")
    if repo_url and not url:
        raise InputError(f"{repo_url!r} is no repository's address, like https://host/owner/name")
    timelines = stored_timelines(repo, config, warn, name, last)
    if not timelines:
        raise InputError(
            f"{config.data_branch} has no run of a commit with results that can be read"
        )
    unsettled = [group for each in timelines for group in find_unsettled(each, config)]
    groups = latest_first([*unsettled, *find_changes(timelines, config)])
    return write_dashboard(timelines, groups, config, url, folder)


def web_address(remote: str) -> str | None:
    if match := _WEB.fullmatch(remote):
        return f"{match[1]}://{match[2]}"
    if match := _SSH.fullmatch(remote):
        return f"https://{match[1]}/{match[2]}"
    return None
