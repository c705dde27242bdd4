"""Bringing another tool's history onto the data branch."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import starmap
from pathlib import Path

from bot.config import Config
from bot.errors import InputError, suggest
from bot.formats import MAX_BYTES
from bot.git import Repo
from bot.history import MAIN, store
from bot.history.data_js import is_data_js, read_data_js
from bot.history.layout import COMMIT, entry_at, run_in
from bot.history.lookup import has_values
from bot.history.objects import list_files, read_blobs
from bot.history.repo_url import web_address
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
    named = [(name or run.name or MAIN, run) for run in usable]
    new = store(repo, config.data_branch, _not_stored(repo, config.data_branch, named))
    return Imported(new, known=len(usable) - new, empty=len(runs) - len(usable))


def _not_stored(repo: Repo, branch: str, runs: list[tuple[str, Run]]) -> list[tuple[str, Run]]:
    """Compared by their values, since an earlier release stored the same run with fewer fields."""
    files = list_files(repo, repo.find(f"refs/heads/{branch}"))
    places = {(name, run.runner, run.commit) for name, run in runs}
    entries = [
        entry
        for entry in filter(None, starmap(entry_at, files.items()))
        if (entry.name, entry.runner, entry.commit) in places
    ]
    contents = read_blobs(repo, {entry.blob for entry in entries})
    known = set()
    for entry in entries:
        with suppress(InputError):  # a damaged file holds no run
            known.add(_identity(entry.name, run_in(entry, contents.get(entry.blob, b""))))
    return [(name, run) for name, run in runs if _identity(name, run) not in known]


def _identity(name: str, run: Run) -> Hashable:
    values = ((key, row.unit, value) for key, (row, value) in run.values().items())
    return name, run.commit, run.date, frozenset(values)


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
    return replace(run, runner=runner, commit=commit, repo_url=web_address(run.repo_url or ""))
