"""`benchbot run` on a made-up project of two commits."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.cost.processes import BENCHBOT

Files = Mapping[str, str]


class Result(NamedTuple):
    seconds: float
    verdicts: dict[str, str]

    def __str__(self) -> str:
        counts = sorted(Counter(self.verdicts.values()).items())
        return f"{self.seconds:.0f} s: {', '.join(f'{n} {verdict}' for verdict, n in counts)}"


def measure(config: str, base: Files, head: Files) -> Result:
    with TemporaryDirectory() as temporary:
        project, output = Path(temporary, "project"), Path(temporary, "output")
        create(project, config, base, head)
        env = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        started = time.perf_counter()
        run = [*BENCHBOT, "run", "--base", "HEAD~1", "--output", str(output)]
        subprocess.run(run, cwd=project, env=env, capture_output=True)
        seconds = time.perf_counter() - started
        report = json.loads((output / "report.json").read_text())
    if report["failures"]:
        raise SystemExit(f"The run failed: {report['failures']}")
    return Result(seconds, {row["name"]: row["verdict"] for row in report["rows"]})


def create(project: Path, config: str, base: Files, head: Files) -> None:
    subprocess.run(["git", "init", "--quiet", project], check=True)
    git = "git", "-C", str(project), "-c", "user.name=b", "-c", "user.email=b@example.com"
    for files in {**base, ".github/benchbot.yml": config}, head:
        for name, text in files.items():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_text(text)
        subprocess.run([*git, "add", "--all"], check=True)
        commit = "-c", "gc.auto=0", "commit", "--quiet", "--allow-empty", "--message=Change"
        subprocess.run([*git, *commit], check=True)
