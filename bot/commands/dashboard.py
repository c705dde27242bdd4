"""Building the dashboard from the stored history."""

from collections.abc import Sequence
from pathlib import Path

from bot.commands.timelines import stored_timelines
from bot.config import Config
from bot.errors import InputError
from bot.git import Repo
from bot.history import Warn
from bot.history.repo_url import web_address
from bot.report.dashboard import write_dashboard
from bot.trends.changes import find_changes
from bot.trends.ranking import rank
from bot.trends.timeline import Timeline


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
    """Returns the page to open."""
    url = web_address(repo_url or "")
    if repo_url and not url:
        raise InputError(f"{repo_url!r} is no repository's address, like https://host/owner/name")
    timelines = stored_timelines(repo, config, warn, name, last)
    if not timelines:
        raise InputError(
            f"{config.data_branch} has no run of a commit with results that can be read"
        )
    origin = web_address(repo.ask("config", "--get", "remote.origin.url") or "")
    return write_site(timelines, config, folder, url, origin)


def write_site(
    timelines: Sequence[Timeline],
    config: Config,
    folder: Path,
    repo_url: str | None,
    origin: str | None = None,
) -> Path:
    """A commit links to `repo_url`, else to where its run was imported from, else to `origin`."""
    stored = dict.fromkeys(point.repo_url for each in timelines for point in each.points)
    imported = {url: web_address(url or "") for url in stored}
    fallback = origin or next(filter(None, reversed(imported.values())), None)
    links = {url: repo_url or own or fallback for url, own in imported.items()}
    findings = rank(find_changes(timelines, config))
    return write_dashboard(timelines, findings, config, links, folder)
