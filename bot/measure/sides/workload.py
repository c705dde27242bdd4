"""What a change did to the workload. Both sides get head's, so such an edit is not measured."""

import hashlib
import os
import re
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

from bot.config import Benchmark
from bot.git import Repo
from bot.job import Job
from bot.masking import mask, mask_settings
from bot.measure.sides.checkout import files_of
from bot.measure.sides.words import HEAD, heads_paths, relative_paths, script_paths
from bot.results import BenchmarkRun

_KEYS = ("run", "server", "env", "matrix", "results", "format")
_NAMES_OTHERS = re.compile(r"(\.(sh|bash|py)|requirements.*\.txt)$")
#: By suite, the project's files that its `setup` names, or was seen to open.
SetupFiles = dict[str, list[str]]


def digest(job: Job, repo: Repo) -> str:
    """A hash of head's workload: its benchmarks, and the folders of its scripts."""
    benchmarks = (
        each for suite in job.config.suites.values() for each in suite.benchmarks.values()
    )
    text = ascii([[_part(each, key) for key in _KEYS] for each in benchmarks])
    scripts: object = None
    with_env = text + ascii([job.head.env(job.runner, suite) for suite in job.config.suites])
    if mentions := re.findall(HEAD, with_env):
        paths = heads_paths(with_env)
        tops = {PurePosixPath(each).parts[:1] if "/" in each else () for each in paths}
        whole = len(paths) < len(mentions) or () in tops
        files = files_of(repo, job.head).items()
        scripts = [(k, v) for k, v in files if whole or (k.partition("/")[0],) in tops]
        if job.head.working_tree:  # uncommitted files have no hash, so never match
            scripts = os.urandom(8)
    return hashlib.sha256(ascii((text, scripts)).encode()).hexdigest()[:12]


def setup_files(job: Job, repo: Repo, base: Collection[str], head: Collection[str]) -> SetupFiles:
    """The files that each `setup` names. It may skip one this time, or head may have deleted it.

    `base` and `head` are the sides' files. Scripts and lists of requirements are followed.
    A folder that head has deleted stands for one of its files.
    """
    found, tracked = {}, {each: each for each in (*base, *head)}
    kept = {folder for each in head for folder in PurePosixPath(each).parents}
    for each in sorted(set(base).difference(head)):
        tracked |= {str(folder): each for folder in set(PurePosixPath(each).parents) - kept}
    for suite in job.suites:
        named = [each.rstrip("/") for each in relative_paths(job.head.suites[suite].setup or "")]
        paths = found[suite] = [tracked[each] for each in dict.fromkeys(named) if each in tracked]
        for path in filter(_NAMES_OTHERS.search, paths):  # it grows on the way
            text = (repo.read(job.head.commit, path) or b"").decode(errors="replace")
            named = script_paths(text, PurePosixPath(path).parent)
            paths += [tracked[e] for e in named if e in tracked and tracked[e] not in paths]
    return found


def still_holds(
    job: Job, stored: BenchmarkRun, changed: Collection[str], of_setups: SetupFiles
) -> bool:
    """Whether a stored run did the work that head asks for. The sides differ in `changed`."""
    base, target = job.sides["base"], stored.target
    old, new = base.benchmark(target), job.benchmark(target)
    if not old or any(_part(old, key) != _part(new, key) for key in _KEYS):
        return False
    texts = [_part(new, key) for key in _KEYS], job.head.env(job.runner, target.suite)
    scripts = map(PurePosixPath, heads_paths(ascii(texts)))
    if any(PurePosixPath(each).is_relative_to(path) for path in scripts for each in changed):
        return False
    if _setup_edit(job, target.suite, changed, of_setups):
        return False
    # The stored run may come from an older commit with a different config.
    variant = next((each.env for each in new.variants() if each.label == target.variant), None)
    levels = job.runner_of("base").env, base.suites[target.suite].env, new.env, variant or {}
    written = mask_settings({name: value for level in levels for name, value in level.items()}, {})
    same_env = written.items() <= stored.env.items() if variant is None else written == stored.env
    return same_env and stored.command == mask(new.run or "", {})


def edited_benchmarks(job: Job) -> Iterator[str]:
    """A warning for each suite."""
    edits: dict[str, dict[str, list[str]]] = {}
    for whole in dict.fromkeys(each.whole for each in job.targets):
        old, new = job.base and job.base.benchmark(whole), job.benchmark(whole)
        if not old:
            continue
        given = new.model_copy(update={"env": job.benchmark_env("base", whole)})
        if keys := [key for key in _KEYS if _part(old, key) != _part(given, key)]:
            edits.setdefault(whole.suite, {})[whole.benchmark] = keys
    for suite, benchmarks in edits.items():
        keys = [key for key in _KEYS if any(key in each for each in benchmarks.values())]
        first, *others = benchmarks
        which = f"{first} and {len(others)} more" if others else first
        yield (
            f"In {suite}, the sides' configs differ in {', '.join(f'`{key}`' for key in keys)} of "
            f"{which}. Both sides used the new workload, so that edit was not measured."
        )


def edited_setups(job: Job, changed: Collection[str], of_setups: SetupFiles) -> list[str]:
    """A set-up can install a dependency, so an edit of it can hide a slowdown.

    Suites with the same cause share one warning.
    """
    suites_of: dict[str, list[str]] = {}
    for suite in job.suites:
        compared = job.base and job.base.has_suite(suite) and job.baseline_of(suite) != "none"
        if not compared:
            continue
        if what := _setup_edit(job, suite, changed, of_setups):
            doubt = (
                f"this change edits {what}. Both sides used the new set-up, so what it "
                "changes, such as a dependency, was not measured. To measure it, use `build`."
            )
        elif job.head.suites[suite].setup and (what := _other_settings(job)):
            doubt = (
                f"the sides differ in {what}, but `setup` runs once for both. So any "
                "effect on its files was not measured. To measure it, make them in `build`."
            )
        else:
            continue
        suites_of.setdefault(doubt, []).append(suite)
    return [f"In {', '.join(suites)}, {doubt}" for doubt, suites in suites_of.items()]


def _other_settings(job: Job) -> str:
    """What differs around the code. A set-up's compiler or scripts may depend on any of it."""
    base, head = job.runner_of("base"), job.runner_of("head")
    differing = base.env.items() ^ head.env.items()
    differing |= job.sides["base"].overrides.items() ^ job.head.overrides.items()
    names = sorted({f"`{name}`" for name, _ in differing})
    return ", ".join(["the image"] * (base.image != head.image) + names)


def _setup_edit(
    job: Job, suite: str, changed: Collection[str], of_setups: SetupFiles
) -> str | None:
    old, new = job.sides["base"].suites[suite], job.head.suites[suite]
    if old.setup != new.setup:
        return "`setup`"
    used = ["the suite's `env`"] if new.setup and old.env != new.env else []
    used += [path for path in of_setups.get(suite, []) if path in changed]
    return f"{used[0]}, which `setup` uses" if used else None


def _part(benchmark: Benchmark, key: str) -> object:
    """One key of the workload. A server's `timeout` and `shared-by` do not count."""
    value = getattr(benchmark, key)
    return (value.start, value.ready) if key == "server" and value else value
