"""`benchbot calibrate`: build one commit twice, and measure it against itself."""

from dataclasses import dataclass, replace
from pathlib import Path

from bot.commands.local import Choice, checked_out, path_in
from bot.config import Config, Rounds, load_config
from bot.execute import open_executor
from bot.git import Repo
from bot.job import Job, make_recipe
from bot.measure.progress import Progress
from bot.measure.sides.checkout import changed_paths
from bot.results import Measurement, by_target
from bot.stats.calibration import BenchmarkNoise, calibrate_benchmark


@dataclass(frozen=True)
class Calibration:
    config: Config
    measurement: Measurement
    benchmarks: list[BenchmarkNoise]

    @property
    def build_seconds(self) -> float:
        measuring = sum(each.seconds for each in self.measurement.head.benchmarks)
        return max(self.measurement.seconds - measuring, 0)


def calibration_job(config_file: Path, repo: Repo, choice: Choice, rounds: int) -> Job:
    """Both sides are the working tree, so that a config can be tried before it is committed."""
    commit, config = checked_out(repo), load_config(config_file)
    recipe = replace(make_recipe(repo, commit, config), working_tree=bool(changed_paths(repo)))
    job = choice.job(config, path_in(repo, config_file), recipe, recipe).of_rows_only()
    # Two builds can differ in speed, which is part of the noise, so neither is a kept one.
    # Rounds up to `min` are never narrowed, so every row is in all of them.
    return replace(job, baseline="measure", cache="ignore", rounds=Rounds(min=rounds, max=rounds))


def calibrate(job: Job, repo: Repo, output: Path, progress: Progress) -> Calibration:
    with open_executor(repo, progress) as executor:
        measurement = executor.execute(job, output)
    bases = by_target(measurement.base)
    benchmarks = []
    for head in measurement.head.benchmarks:
        if (base := bases.get(head.target)) and base.rounds and head.rounds:
            lookup = job.row_settings(head.target, measurement.head.machine)
            limits = job.config.rounds_of(head.suite, head.benchmark)
            share = measurement.share_of(head.target)
            benchmarks.append(calibrate_benchmark(base, head, lookup, share, limits))
    return Calibration(job.config, measurement, benchmarks)
