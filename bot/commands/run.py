"""`benchbot run`: measure a change in the user's own repository, with no GitHub."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.blame.runner_edits import unapplied_edits
from bot.codec import encode
from bot.commands.local import Choice, checked_out, config_of, merge_base, path_in
from bot.compare.result import Comparison
from bot.compare.runs import compare_measurements
from bot.config import Config
from bot.config.experiment import Experiment
from bot.execute import open_executor
from bot.filters import check_filter
from bot.git import Repo
from bot.github.runner_changes import incomparable_as_a_whole, mark_unapplied
from bot.history import check_name
from bot.history.baselines import add_trends, named_runs, save_runs
from bot.job import Job, Recipe, make_recipe
from bot.measure.output import Output
from bot.measure.progress import Progress
from bot.measure.sides.checkout import changed_paths
from bot.results import Measurement

_REPORTS = ("report.md", "report.html", "report.json")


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
    rebuild: bool = False
    keep: bool = False
    parallel: int | None = None
    experiment: Experiment = field(default_factory=Experiment)
    base_input: Path | None = None
    head_input: Path | None = None


@dataclass(frozen=True)
class RunResult:
    config: Config
    comparison: Comparison
    measurement: Measurement
    #: What base is to head.
    reference_note: str
    #: With `keep`, each side's checkout.
    left: list[tuple[str, Path]]


def run(arguments: Arguments, repo: Repo, output: Path, progress: Progress) -> RunResult:
    """All that can be refused is refused before anything is measured."""
    if arguments.save:
        check_name(arguments.save)
    job, reference_note = _make_job(arguments, repo, output, progress)
    extras = named_runs(repo, job.config, arguments.compare, progress.say)

    doubts = [] if arguments.base else _nothing_differs(job)
    unapplied = unapplied_edits(job, repo)
    for doubt in (*doubts, *dict.fromkeys(unapplied.values())):
        progress.say(doubt)

    Output(output).clear()
    with open_executor(repo, progress) as executor:
        measurement = executor.execute(job, output)
        left = executor.leave_checkouts() if arguments.keep else []
    measurement.doubts += doubts
    mark_unapplied(measurement, unapplied)
    _write_runs(measurement, Output(output))

    comparison = compare_measurements([measurement], job.config, head_label="head", extras=extras)
    comparison.unapplied = incomparable_as_a_whole(job.config, unapplied)
    if not measurement.interrupted:
        add_trends(comparison, repo, job.config, progress.say)
    return RunResult(job.config, comparison, measurement, reference_note, left)


def save(result: RunResult, repo: Repo, name: str, *, push: bool) -> list[str]:
    if result.measurement.interrupted:
        return [f"The run was interrupted, so it was not saved as {name}."]
    return save_runs(repo, result.config, [result.measurement], name, push=push)


def _make_job(given: Arguments, repo: Repo, output: Path, progress: Progress) -> tuple[Job, str]:
    """The job, and what its base is to its head."""
    commit = repo.commit(given.head) if given.head else checked_out(repo)
    dirty = given.head is None and _has_changes(repo, output)
    path = path_in(repo, given.config_file)
    config_commit = commit if given.head and not given.config_given else None
    config = config_of(repo, config_commit, given.config_file, progress.say)
    head = replace(make_recipe(repo, commit, config), working_tree=dirty)

    settings_differ = bool(given.experiment)
    if given.base:
        base, note = make_recipe(repo, repo.commit(given.base), config, path), "base"
    elif settings_differ:
        base, note = head, "the same commit"
    elif all(suite.baseline == "none" for suite in config.suites.values()):
        base, note = None, "base"
    else:
        base, note = (
            make_recipe(repo, merge_base(repo, commit, changed=dirty), config, path),
            "merge base",
        )

    head = replace(head.with_settings(given.experiment.head), prebuilt=given.head_input)
    base = base and replace(base.with_settings(given.experiment.base), prebuilt=given.base_input)
    wanted = check_filter(given.filter)
    job = given.choice.job(config, path, head, base)
    job.check_images()
    job = replace(job, filter=wanted, parallel=given.parallel)
    return replace(job, cache="rebuild" if given.rebuild else "use"), note


def _nothing_differs(job: Job) -> list[str]:
    """A warning if the base that was found is head itself, which no benchmark can fail."""
    if job.base is None or _source_of(job.base) != _source_of(job.head):
        return []
    return [f"base and head are both {job.head.commit[:7]}; `--base REF` names another base"]


def _source_of(recipe: Recipe) -> object:
    return recipe.commit, recipe.working_tree, recipe.overrides, recipe.image, recipe.prebuilt


def _has_changes(repo: Repo, output: Path) -> bool:
    """An earlier run's reports are no change to the code."""
    ours = Output(output).recorded() | {output / name for name in _REPORTS}
    return any(repo.path / path not in ours for path in changed_paths(repo))


def _write_runs(measurement: Measurement, output: Output) -> None:
    for name, side in (("base", measurement.base), ("head", measurement.head)):
        if side:
            output.file(f"runs/{name}.json").write_bytes(encode(side))
