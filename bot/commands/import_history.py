"""Bringing another tool's history onto the data branch."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bot.config import Config
from bot.errors import InputError, suggest
from bot.formats import MAX_BYTES
from bot.git import Repo
from bot.history import MAIN, store
from bot.history.data_js import is_data_js, read_data_js
from bot.history.layout import COMMIT
from bot.history.lookup import has_values
from bot.history.unified_runtime import read_saved_run
from bot.results import Run


@dataclass(frozen=True)
class Imported:
    new: int
    #: Runs that were stored already, and runs without results.
    known: int
    empty: int


def import_runs(
    repo: Repo,
    config: Config,
    paths: Sequence[Path],
    *,
    name: str | None,
    runner: str | None,
    suites: Mapping[str, str],
) -> Imported:
    """All files are read before any run is stored. `suites` renames a suite to SUITE/BENCHMARK."""
    runner = runner or _only_runner(config)
    runs = [run for path in _files(paths) for run in _read(path)]
    found = {each.suite for run in runs for each in run.benchmarks}
    for suite in sorted(suites.keys() - found):
        raise InputError(f"the files have no suite {suite!r}; {suggest(suite, found)}")
    usable = [_adopted(run, runner, suites, repo) for run in runs if has_values(run)]
    if not usable:
        raise InputError("the files hold no run with results, so nothing was imported")
    new = store(repo, config.data_branch, [(name or run.name or MAIN, run) for run in usable])
    return Imported(new, known=len(usable) - new, empty=len(runs) - len(usable))


def _only_runner(config: Config) -> str:
    if len(config.runners) > 1:
        raise InputError(f"say with --runner where these ran: {', '.join(config.runners)}")
    return next(iter(config.runners))


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
        elif inside := sorted([*path.glob("*.json"), *path.glob("*data.js")]):
            yield from inside
        else:
            raise InputError(f"{path} holds no data.js and no .json file")


def _read(path: Path) -> list[Run]:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MiB")
    text = data.decode("utf-8-sig", errors="replace")
    return read_data_js(text, str(path)) if is_data_js(text) else [read_saved_run(text, str(path))]


def _adopted(run: Run, runner: str, suites: Mapping[str, str], repo: Repo) -> Run:
    for each in run.benchmarks:
        if each.suite in suites:
            each.suite, _, each.benchmark = suites[each.suite].partition("/")
    commit = run.commit.lower() if run.commit and COMMIT.fullmatch(run.commit.lower()) else None
    if commit and len(commit) < 40:
        commit = repo.find(commit) or commit
    return replace(run, runner=runner, commit=commit)
