"""Reading the stored history, or a folder of result files, as timelines."""

from pathlib import Path

from bot.commands.compare import load_folder
from bot.config import Config, FormatSpec
from bot.git import Repo
from bot.history import Warn, open_history
from bot.history.lookup import has_values, in_commit_order, latest
from bot.text import counted
from bot.trends.timeline import Timeline


def stored_timelines(
    repo: Repo, config: Config, warn: Warn, name: str | None = None, last: int | None = None
) -> list[Timeline]:
    """One for each name and runner, of its `last` runs. Only runs of a commit as it is count."""
    with open_history(repo, config, warn) as history:
        entries = latest(history.require(name), last)
        if tip := repo.find("HEAD"):
            entries = in_commit_order(history, entries, tip)
        timelines: dict[tuple[str, str], Timeline] = {}
        dirty = 0
        for run in filter(has_values, history.read(entries)):
            if run.dirty:
                dirty += 1
                continue
            line = run.name or "", run.runner
            timelines.setdefault(line, Timeline(*line)).add(run)
    if dirty:
        warn(f"left out {counted(dirty, 'run')} of a working tree with uncommitted changes")
    return [timelines[line] for line in sorted(timelines)]


def folder_timelines(
    folder: Path, spec: FormatSpec | None, config: Config, warn: Warn, last: int | None = None
) -> list[Timeline]:
    """One for each runner; bare result files have none, and so are one timeline."""
    problems: list[str] = []
    files = load_folder(folder, spec, config, problems)
    for problem in problems:
        warn(f"a file was passed over: {problem}")
    timelines: dict[str, Timeline] = {}
    for label, run in files[-last if last else 0 :]:
        timelines.setdefault(run.runner, Timeline("", run.runner)).add(run, label)
    return list(timelines.values())
