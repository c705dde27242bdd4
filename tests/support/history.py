"""Runs to store, and clones of a remote to store them in."""

import math
import random
import subprocess
from dataclasses import replace
from datetime import datetime, timedelta, timezone

from bot.config import Config
from bot.git import Repo
from bot.history import open_history, publish, store
from bot.results import BenchmarkRun, Machine, Run, Series
from tests.support.project import Project

BRANCH = "benchbot-data"
START = datetime(2025, 1, 1, tzinfo=timezone.utc)
MI300 = Machine(gpu="MI300X", arch="gfx942", gpus=1, driver="6.10.5", rocm="7.0")


def commit_of(day):
    return f"{day + 1:07x}".ljust(40, "c")


def make_run(values, day=0, commit=None, runner="default", machine=MI300, **fields):
    """A run of suite `s` and benchmark `b`; `values` has seconds, or samples, by row name."""
    rows = [
        Series(name, "time", "s", "lower", value if isinstance(value, list) else [value])
        for name, value in values.items()
    ]
    return Run(
        runner,
        [BenchmarkRun("s", "b", rows=rows)],
        commit=commit or commit_of(day),
        date=START + timedelta(days=day),
        machine=machine,
        **fields,
    )


def save(project, runs, name="main", push=False):
    store(Repo(project.path), BRANCH, [(name, run) for run in runs])
    if push:
        publish(Repo(project.path), BRANCH)


def stored(project):
    """Every run that the project can read, and the warnings."""
    warnings = []
    with open_history(Repo(project.path), Config(), warnings.append) as history:
        return list(history.read(history.entries)), warnings


def add_origin(project):
    """Push main to a new bare repository, and return that."""
    origin = Project(project.path.with_name("origin.git"))
    project.git("init", "--quiet", "--bare", "--initial-branch=main", origin.path)
    project.git("remote", "add", "origin", origin.path)
    project.git("push", "--quiet", "origin", "main")
    return origin


def clone(origin, name="clone"):
    """One commit of main, as actions/checkout leaves it."""
    path = origin.path.with_name(name)
    subprocess.run(["git", "clone", "--quiet", "--depth=1", origin.path.as_uri(), path], check=True)
    return Project(path)


#: In `planted_runs`: the days of two standing regressions, one that is undone ten days later, a
#: new driver, a gain, and a step between two runs of one commit.
COSTLY, CHEAP, UNDONE, DRIVER, GAIN, RERUN = 120, 400, 60, 250, 450, 330


def planted_runs(runner="default", small=0):
    """500 days. `small` more commits each slow one row of their own by 5%."""
    steps = {
        **{f"gemm/{n}": [(COSTLY, 1.3 + 0.01 * n)] for n in range(8)},
        "gemm/8": [(UNDONE, 1.816), (UNDONE + 10, 1 / 1.816), (COSTLY, 1.497)],
        "scan": [(CHEAP, 1.9)],
        "sort": [(UNDONE, 47.78), (UNDONE + 10, 1 / 47.78)],
        "copy": [(DRIVER, 30)],
        "fft": [(GAIN, 0.05)],
        "fill": [(RERUN, 40)],
        **{f"small/{n}": [(130 + 3 * n + 1, 1.05)] for n in range(small)},
    }
    noise, runs = random.Random(runner), []
    for day in range(500):
        levels = {name: math.prod(f for at, f in own if day >= at) for name, own in steps.items()}
        values = {name: 1e-3 * level * noise.gauss(1, 0.003) for name, level in levels.items()}
        machine = replace(MI300, driver="6.12") if day >= DRIVER else MI300
        commit = commit_of(day - (day == RERUN))
        runs.append(make_run(values, day, commit, runner, machine))
    return runs
