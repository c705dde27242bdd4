"""`benchbot calibrate`: build one commit twice, and measure it against itself."""

from dataclasses import dataclass
from pathlib import Path

from bot.config import Config, Rounds, load_config
from bot.flows.host import run_job
from bot.flows.local import Choice, checked_out, path_in
from bot.git import Repo
from bot.measure.checkout import changed_paths
from bot.measure.job import Job, Request
from bot.measure.progress import Progress
from bot.results import Measurement
from bot.verdict.calibration import BenchmarkNoise, calibrate_benchmark


@dataclass(frozen=True)
class Calibration:
    config: Config
    measurement: Measurement
    benchmarks: list[BenchmarkNoise]

    @property
    def build_seconds(self) -> float:
        measuring = sum(each.seconds for each in self.measurement.head.benchmarks)
        return max(self.measurement.seconds - measuring, 0)


def plan_calibration(config_file: Path, repo: Repo, choice: Choice) -> Job:
    """Both sides are the working tree, so that a config can be tried before it is committed."""
    commit, dirty = checked_out(repo), bool(changed_paths(repo))
    request = Request(
        config=load_config(config_file),
        config_path=path_in(repo, config_file),
        head=commit,
        base=commit,
        working_tree=dirty,
        base_working_tree=dirty,
    )
    return choice.job(request)


def calibrate(job: Job, rounds: int, repo: Repo, output: Path, progress: Progress) -> Calibration:
    config = job.request.config
    request = job.request.model_copy(update={"config": _with_fixed_rounds(config, rounds)})
    measurement = run_job(job.model_copy(update={"request": request}), repo, output, progress)
    bases = {run.identity: run for run in measurement.base.benchmarks} if measurement.base else {}
    benchmarks = []
    for head in measurement.head.benchmarks:
        base, place = bases.get(head.identity), (head.suite, head.benchmark)
        if base and base.rounds and head.rounds:
            lookup = config.row_settings(job.runner, *place, measurement.head.machine)
            limits = config.rounds_of(*place)
            benchmarks.append(calibrate_benchmark(base, head, lookup, job.share, limits))
    return Calibration(config, measurement, benchmarks)


def _with_fixed_rounds(config: Config, rounds: int) -> Config:
    """Rounds up to `min` are never narrowed, so every row is in all of them."""
    fixed, suites = Rounds(min=rounds, max=rounds), {}
    for name, suite in config.suites.items():
        benchmarks = {
            key: each.model_copy(update={"rounds": each.rounds.overridden_by(fixed)})
            for key, each in suite.benchmarks.items()
        }
        suites[name] = suite.model_copy(update={"benchmarks": benchmarks, "baseline": "measure"})
    return config.model_copy(update={"suites": suites})
