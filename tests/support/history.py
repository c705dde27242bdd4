"""Runs to store, and clones of a remote to store them in."""

import subprocess
from datetime import datetime, timedelta, timezone

from bot.config import Config
from bot.git import Repo
from bot.history import open_history, publish, store
from bot.results import BenchmarkRun, Machine, Run, Series
from tests.support.project import Project

BRANCH = "benchbot-data"
START = datetime(2025, 1, 1, tzinfo=timezone.utc)
MI300 = Machine(gpu="MI300X", arch="gfx942", gpus=1, driver="6.10.5", rocm="7.0")


def make_run(values, day=0, commit=None, runner="default", machine=MI300, **fields):
    """A run of suite `s` and benchmark `b`; `values` has seconds, or samples, by row name."""
    rows = [
        Series(name, "time", "s", "lower", value if isinstance(value, list) else [value])
        for name, value in values.items()
    ]
    return Run(
        runner,
        [BenchmarkRun("s", "b", rows=rows)],
        commit=commit or f"{day + 1:07x}".ljust(40, "c"),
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
