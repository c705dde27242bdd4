"""What it costs to record one side's environment, beside `pip list` on the same packages.

The time is that of all the recorder's work in a real `benchbot run`, for a suite with a build.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from benchmarks.cost.processes import machine
from bot.commands.local import Choice
from bot.commands.run import Arguments, run
from bot.git import Repo
from bot.measure.explain.environment import Recorder
from bot.measure.progress import open_progress

PACKAGES, LIMIT_SECONDS = 300, 0.5
CONFIG = """\
suites:
  s:
    build: "true"
    env: {{PYTHONPATH: "{site}"}}
    benchmarks:
      b:
        run: echo '[{{"name":"n", "unit":"B", "value":1, "exact":true}}]'
"""


def make_project(folder: Path, packages: int) -> Repo:
    for number in range(packages):
        (info := folder / f"site/package_{number}-1.{number}.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text(f"Name: package-{number}\nVersion: 1.{number}\n")
    (folder / "project").mkdir()
    (folder / "project/benchbot.yml").write_text(CONFIG.format(site=folder / "site"))
    repo = Repo(folder / "project")
    repo.run("init", "--quiet")
    repo.run("add", "--all")
    repo.run("-c", "user.name=bench", "-c", "user.email=bench@example.com", "commit", "-m", "Add")
    return repo


def recording_seconds(repo: Repo, output: Path, packages: int) -> float:
    spent = []

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any) -> Any:
            started = time.perf_counter()
            result = method(*args)
            spent.append(time.perf_counter() - started)
            return result

        return call

    methods = {n: timed(getattr(Recorder, n)) for n in ("__init__", "note_packages", "completed")}
    arguments = Arguments(Choice(), repo.path / "benchbot.yml", base="HEAD")
    with patch.multiple(Recorder, **methods), open_progress() as progress:
        (recorded,) = run(arguments, repo, output, progress).measurement.head.environments
    if len(recorded.parts["package"]) < packages:
        raise SystemExit("Some packages were not recorded")
    return sum(spent) / 2


def pip_seconds(site: Path) -> float:
    command = sys.executable, "-m", "pip", "list", "--disable-pip-version-check", "--path", site
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks environment", description=__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="of each (default: 5)")
    repeats = range(parser.parse_args().repeats)
    print(f"On {machine()}. Medians of {len(repeats)}.\n")
    print("| Packages | Recording, a side | Peer: `pip list` |\n|--:|--:|--:|")
    with TemporaryDirectory() as name:
        os.environ["XDG_CACHE_HOME"] = f"{name}/cache"
        repo, folder = make_project(Path(name), PACKAGES), Path(name)
        own = median(recording_seconds(repo, folder / "out", PACKAGES) for _ in repeats)
        peer = median(pip_seconds(folder / "site") for _ in repeats)
    print(f"| {PACKAGES} | {own:.3f} s | {peer:.2f} s |")
    if own >= LIMIT_SECONDS:
        raise SystemExit(f"Recording takes {LIMIT_SECONDS} s or more")


if __name__ == "__main__":
    main()
