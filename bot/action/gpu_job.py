"""The work of the run stage, on the GPU's machine. It makes no API request."""

import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from bot.action import artifacts
from bot.action.plan import Plan
from bot.config import Selector
from bot.config.experiment import Settings
from bot.errors import BotError, InputError
from bot.execute import Executor, open_executor
from bot.git import Repo
from bot.github.clone import fetch_range, open_clone
from bot.github.workflow import Workflow
from bot.job import Job, Recipe, make_recipe
from bot.measure.explain import kept_files
from bot.measure.progress import open_progress
from bot.results import Measurement, SideName, Target
from bot.shards import Shard


@dataclass(frozen=True)
class GpuJob:
    """Each public method leaves its result in `artifact`, and is False if it was interrupted."""

    job: Job
    executor: Executor
    scratch: Path
    artifact: Path

    def measure_both(self) -> bool:
        return not self._measure(self.job).interrupted

    def measure_head_and_recheck(self) -> bool:
        """Head's own result is written first, so that it is stored even if the recheck fails."""
        from bot.blame.recheck import Recheck

        fresh = self._measure(replace(self.job, base=None))
        if fresh.interrupted:
            return False
        recheck = Recheck(self.job, self.executor, self.scratch / artifacts.STEPS)
        unfinished = f"The job {self.job.name} could not look into all of its suspects"
        try:
            recheck.run(fresh.head, fresh.build_seconds)
        except BotError as error:
            recheck.result.warnings.append(f"{unfinished}: {error}")
        except KeyboardInterrupt:
            recheck.result.warnings.append(f"{unfinished}: it was interrupted")
            return False
        finally:
            artifacts.write(self.artifact, recheck.result)
        return True

    def bisect(self, row: str | None, versions: Sequence[Settings]) -> bool:
        from bot.blame.bisect import bisect
        from bot.blame.candidates import of_commits, of_versions

        job, repo, steps = self.job, self.executor.repo, self.scratch / artifacts.STEPS
        if any(recipe.prebuilt for recipe in job.sides.values()):
            raise InputError("a bisection builds each commit itself, so it takes no prebuilt files")
        if versions:
            candidates = of_versions(job.head, versions)
        else:
            fetch_range(repo, job.sides["base"].commit, job.head.commit)
            candidates = of_commits(job, repo)
        result = bisect(job, candidates, self.executor, Selector(row=row), steps)
        artifacts.write(self.artifact, result)
        return not result.interrupted

    def _measure(self, job: Job) -> Measurement:
        measurement = self.executor.execute(job, self.scratch)
        artifacts.write(self.artifact, measurement)
        return measurement


@contextmanager
def open_gpu_job(
    workflow: Workflow, plan: Plan, shard: Shard, prebuilt: Mapping[SideName, Path | None]
) -> Iterator[GpuJob]:
    """However the job ends, its artifact gets the logs, and the reason for having no result."""
    folder = artifacts.folder_for(workflow, plan, shard)
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.glob("*.json"):
        stale.unlink()
    with tempfile.TemporaryDirectory(dir=workflow.temp, ignore_cleanup_errors=True) as scratch:
        try:
            inputs = {side: _folder(workflow, side, given) for side, given in prebuilt.items()}
            with (
                open_clone(workflow) as repo,
                open_progress() as progress,
                open_executor(repo, progress, many_jobs=not plan.subject.pull) as executor,
            ):
                yield GpuJob(_make_job(plan, shard, repo, inputs), executor, Path(scratch), folder)
        except (BotError, OSError) as error:
            (folder / artifacts.ERROR).write_text(str(error), encoding="utf-8", errors="replace")
            raise BotError(str(error)) from None
        finally:
            artifacts.copy_logs(Path(scratch), folder / "logs")
            _hand_over_files(Path(scratch), folder / kept_files.FOLDER)


def _hand_over_files(scratch: Path, target: Path) -> None:
    """Copy the job's kept files, and then those of its rechecks and probes."""
    steps = sorted(scratch.glob(f"{artifacts.STEPS}/*"))
    places = [(scratch, target), *((each, target / each.name) for each in steps)]
    kept_files.hand_over((source / kept_files.FOLDER, to) for source, to in places)


def _make_job(plan: Plan, shard: Shard, repo: Repo, inputs: Mapping[SideName, Path | None]) -> Job:
    def recipe(side: SideName, commit: str) -> Recipe:
        repo.fetch_commit(commit)
        # The plan has head's config, except in a bisection, where it has the default branch's.
        is_head = side == "head" or plan.kind == "experiment"
        path = None if is_head and plan.kind != "bisection" else plan.config_path
        made = make_recipe(repo, commit, plan.config, path)
        if plan.subject.pull:  # no runner is taken from a pull request's commits
            changed = plan.head_runners if is_head else {}
            made = replace(made, runners=plan.config.runners | changed)
        settings = plan.experiment.head if side == "head" else plan.experiment.base
        # An experiment's sides are one commit, and so have the same prebuilt files.
        prebuilt = inputs["head" if is_head else side]
        made = replace(made.with_settings(settings), prebuilt=prebuilt)
        return made if is_head else _with_borrowed(made, plan)

    return Job(
        **vars(shard),
        config=plan.config,
        config_path=plan.config_path,
        deadline=time.time() + (plan.seconds or plan.config.deadline),
        head=recipe("head", plan.head),
        base=recipe("base", plan.base) if plan.base else None,
        filter=plan.filter,
        scope=plan.scope,
        base_is_main=plan.base_is_main,
        cache="rebuild" if plan.rebuild else "use",
        scheduled_run=plan.id if plan.rebuild and plan.kind == "default_branch" else "",
    )


def _with_borrowed(recipe: Recipe, plan: Plan) -> Recipe:
    """Base with what its branch has added since, so that it is held to the same as head."""
    suites, checks = dict(recipe.suites), list(recipe.kernel_checks)
    targets = [t for t in recipe.targets if t.benchmark not in plan.borrowed.get(t.suite, ())]
    for suite, lent in plan.borrowed.items():
        benchmarks = suites[suite].benchmarks | lent
        suites[suite] = suites[suite].model_copy(update={"benchmarks": benchmarks})
        targets += (Target(suite, key, v.label) for key in lent for v in lent[key].variants())
        if not (benchmarks or recipe.has_suite(suite)):
            checks.append(suite)
    # Head's globs are read on both sides, so only a base that reads no kernels needs them.
    for suite in suites.keys() & plan.config.suites.keys() & set(plan.grown_kernels):
        if not suites[suite].reads_kernels:
            kernels = plan.config.suites[suite].kernels
            suites[suite] = suites[suite].model_copy(update={"kernels": kernels})
    return replace(recipe, suites=suites, targets=targets, kernel_checks=checks)


def _folder(workflow: Workflow, side: SideName, given: Path | None) -> Path | None:
    if given and not (workflow.workspace / given).is_dir():
        raise InputError(f"`{side}-input`: {given} is not a folder; download the files there first")
    return given and workflow.workspace / given
