"""`benchbot run`: measure a change in the user's own repository, with no GitHub."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bot.codec import encode
from bot.config import Config, load_config, parse_config
from bot.errors import InputError
from bot.flows.baselines import add_trends, check_name, named_runs, save_runs
from bot.flows.host import run_job
from bot.flows.local import Choice, checked_out, path_in
from bot.flows.refs import merge_base
from bot.git import Repo
from bot.measure.checkout import changed_paths
from bot.measure.job import Request
from bot.measure.progress import Progress
from bot.results import Measurement
from bot.verdict.compare import compare_measurements
from bot.verdict.comparison import Comparison

_WRITTEN = ("logs", "runs", "report.md", "report.html", "report.json")


@dataclass(frozen=True)
class Arguments:
    choice: Choice
    config_file: Path
    #: The user named `config_file`, so it holds even where `head` has its own.
    config_given: bool = False
    base: str | None = None
    head: str | None = None
    filter: str | None = None
    compare: Sequence[str] = ()
    save: str | None = None
    push: bool = False
    base_env: Mapping[str, str] = field(default_factory=dict)
    head_env: Mapping[str, str] = field(default_factory=dict)
    base_input: Path | None = None
    head_input: Path | None = None


@dataclass(frozen=True)
class Outcome:
    config: Config
    comparison: Comparison
    measurement: Measurement
    #: What base is to head.
    reference_note: str


def run(arguments: Arguments, repo: Repo, output: Path, progress: Progress) -> Outcome:
    """All that can be refused is refused before anything is measured."""
    if arguments.save:
        check_name(arguments.save)
    request, reference_note = _request(arguments, repo, output, progress)
    config = request.config
    inputs = {"base_input": arguments.base_input, "head_input": arguments.head_input}
    job = arguments.choice.job(request).model_copy(update=inputs)
    extras = named_runs(repo, config, arguments.compare, progress.say)

    _remove_earlier_run(output)
    measurement = run_job(job, repo, output, progress)
    _keep_runs(measurement, output / "runs")
    comparison = compare_measurements([measurement], config, head_label="head", extras=extras)
    if not measurement.interrupted:
        add_trends(comparison, repo, config, progress.say)
    return Outcome(config, comparison, measurement, reference_note)


def save(outcome: Outcome, repo: Repo, name: str, *, push: bool) -> list[str]:
    if outcome.measurement.interrupted:
        return [f"The run was interrupted, so it was not saved as {name}."]
    return save_runs(repo, outcome.config, [outcome.measurement], name, push=push)


def _request(
    arguments: Arguments, repo: Repo, output: Path, progress: Progress
) -> tuple[Request, str]:
    head = repo.commit(arguments.head) if arguments.head else checked_out(repo)
    dirty = arguments.head is None and _has_changes(repo, output)
    path = path_in(repo, arguments.config_file)
    config = _config(arguments, repo, head, path, progress)

    one_tree = bool(arguments.base_env or arguments.head_env) and not arguments.base
    if one_tree:
        base, note = head, "the same commit"
    elif arguments.base:
        base, note = repo.commit(arguments.base), "base"
    elif all(suite.baseline == "none" for suite in config.suites.values()):
        base, note = None, "base"
    else:
        base, note = merge_base(repo, head), "merge base"
    if base == head and not (dirty or arguments.base_env or arguments.head_env):
        progress.say(f"base and head are both {head[:7]}; `--base REF` names another base")
    request = Request(
        config=config,
        config_path=path,
        head=head,
        working_tree=dirty,
        base=base,
        base_working_tree=dirty and one_tree,
        filter=_checked_filter(arguments.filter),
        base_env=dict(arguments.base_env),
        head_env=dict(arguments.head_env),
    )
    return request, note


def _has_changes(repo: Repo, output: Path) -> bool:
    """An earlier run's reports are no change to the code."""
    ours = [output / name for name in _WRITTEN]
    paths = (repo.path / path for path in changed_paths(repo))
    return any(not any(map(path.is_relative_to, ours)) for path in paths)


def _config(arguments: Arguments, repo: Repo, head: str, path: str, progress: Progress) -> Config:
    """Head's own config, as on a pull request."""
    file = arguments.config_file
    committed = repo.read(head, path) if arguments.head and not arguments.config_given else None
    if committed is None:
        return load_config(file)
    if file.is_file() and file.read_bytes().splitlines() != committed.splitlines():
        progress.say(f"using the config of {head[:7]}; `--config {file}` uses the working tree's")
    return parse_config(committed, path)


def _checked_filter(pattern: str | None) -> str | None:
    try:
        re.compile(pattern or "")
    except re.error as error:
        raise InputError(f"--filter {pattern!r} is not a regular expression: {error}") from None
    return pattern


def _remove_earlier_run(output: Path) -> None:
    """Logs are appended to, and a run without a base would leave an earlier one's in place."""
    for side in ("base", "head"):
        for path in (*output.glob(f"logs/*.{side}.log"), *output.glob(f"runs/{side}.json")):
            path.unlink()


def _keep_runs(measurement: Measurement, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, side in (("base", measurement.base), ("head", measurement.head)):
        if side:
            (folder / f"{name}.json").write_bytes(encode(side))
