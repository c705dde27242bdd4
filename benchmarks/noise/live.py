"""`benchbot run` on two builds of one Google Benchmark program, on a machine that is often busy."""

import json
import os
import random
import shutil
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.errors import InputError

RUN = '"$BENCHBOT_INPUT/kernels" --benchmark_format=json --benchmark_min_time=0.002'
CONFIG = {"suites": {"live": {"benchmarks": {"kernels": {"run": RUN}}}}}
# Memory as well as a core, so that the caches suffer too.
LOAD = """
import sys, time
end = time.monotonic() + float(sys.argv[1])
while time.monotonic() < end:
    bytes(bytearray(32 << 20))
"""


def live_verdicts(runs: int) -> list[Counter[str]]:
    """For each run, how many rows got each verdict."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        for side in ("base", "head"):
            _build(folder / side)
        _make_repository(folder / "repo")
        with _busy_at_times():
            return [_run(folder) for _ in range(runs)]


def _build(folder: Path) -> None:
    folder.mkdir()
    source = Path(__file__).with_name("kernels.cc")
    command = ["c++", "-O2", str(source), "-o", "kernels", "-lbenchmark", "-pthread"]
    if not shutil.which("c++") or subprocess.run(command, cwd=folder).returncode:
        raise InputError("--live needs a C++ compiler and Google Benchmark (libbenchmark-dev)")


def _make_repository(repo: Path) -> None:
    (repo / ".github").mkdir(parents=True)
    (repo / ".github/benchbot.yml").write_text(json.dumps(CONFIG))
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *step], cwd=repo, check=True)


def _run(folder: Path) -> Counter[str]:
    options = {"--base-input": "base", "--head-input": "head", "--output": "out"}
    command = [sys.executable, "-m", "bot", "run", "--base", "HEAD"]
    command += [f"{option}={folder / name}" for option, name in options.items()]
    env = {**os.environ, "XDG_CACHE_HOME": str(folder / "cache")}
    done = subprocess.run(command, cwd=folder / "repo", env=env, capture_output=True, text=True)
    file = folder / "out/report.json"
    if not file.exists() or (report := json.loads(file.read_text()))["failures"]:
        raise InputError(f"benchbot run failed:\n{done.stdout}{done.stderr}")
    file.unlink()
    return Counter(row["verdict"] for row in report["rows"])


@contextmanager
def _busy_at_times() -> Iterator[None]:
    """Another process works for up to 3 s, rests for up to 3 s, and so on."""
    over = threading.Event()

    def alternate() -> None:
        while not over.wait(random.uniform(0, 3)):
            subprocess.run([sys.executable, "-c", LOAD, str(random.uniform(0, 3))], check=True)

    thread = threading.Thread(target=alternate)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
